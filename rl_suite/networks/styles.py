"""Several painters in one network, after SPIRAL++ (Mellor et al. 2019).

A discriminator pays for whatever it has seen too little of. One policy follows that pay from one
kind of picture to the next, whereas many styles share the kinds out among them.
"""

import keras
import tensorflow as tf

STAGES = 32
"""In a longer episode, strokes that follow one another share their habits."""

GAIN = 150.0
"""How much faster habits learn than the layers that all styles share. Those move every painting
at once, and if they are quick they swing to and fro with the discriminator."""

FIRST_SPREAD = 0.15


class Styles(keras.Layer):
    """A table of habits: some numbers for each style, at each stage of an episode."""

    def __init__(self, count: int, habits: int) -> None:
        super().__init__()
        self.count = count
        first = keras.initializers.RandomNormal(stddev=FIRST_SPREAD / GAIN)
        self.table = self.add_weight((count, STAGES * habits), first)

    def call(self, lots: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        """The habits [T x N, habits].

        Args:
            lots: [N, count], random numbers. An episode has the style of its largest.
            left: [T, N], the share of the episode's strokes that are still to come.
        """
        own = tf.one_hot(tf.argmax(lots, axis=1), self.count) @ self.table
        own = tf.reshape(own, [lots.shape[0], STAGES, -1])
        stage = tf.one_hot(tf.cast((1 - left) * STAGES + 1e-3, tf.int32), STAGES)
        habits = tf.transpose(tf.transpose(stage, [1, 0, 2]) @ own, [1, 0, 2])
        return GAIN * tf.reshape(habits, [-1, own.shape[2]])
