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

VARIATION = 0.2
"""What a variation is worth beside its style's own habits."""

EVENNESS = 0.15
"""The weight of the draw's entropy, beside pay with a deviation of 1."""


class Styles(keras.Layer):
    """A table of habits: some numbers for each style, at each stage of an episode.

    With `variations`, a style also has that many directions in which noise moves its habits, and a
    learned chance of being drawn, so that one which is stuck on a scribble becomes rare.
    """

    def __init__(self, count: int, habits: int, variations: int) -> None:
        super().__init__()
        self.count, self.variations = count, variations
        first = keras.initializers.RandomNormal(stddev=FIRST_SPREAD / GAIN)
        self.table = self.add_weight((count, (1 + variations) * STAGES * habits), first)
        self.favour = self.add_weight((count,), "zeros") if variations else tf.zeros(count)

    def call(self, noise: tf.Tensor, lots: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        """The habits [T x N, habits].

        Args:
            noise: [N, at least `variations`], and `lots`: [N, count], from the standard normal.
            left: [T, N], the share of the episode's strokes that are still to come.
        """
        own = tf.one_hot(self.drawn(lots), self.count) @ self.table
        moves = tf.pad(VARIATION * noise[:, : self.variations], [(0, 0), (1, 0)], constant_values=1)
        own = moves[:, None] @ tf.reshape(own, [*moves.shape, -1])
        own = tf.reshape(own, [lots.shape[0], STAGES, -1])
        stage = tf.one_hot(tf.cast((1 - left) * STAGES + 1e-3, tf.int32), STAGES)
        habits = tf.transpose(tf.transpose(stage, [1, 0, 2]) @ own, [1, 0, 2])
        return GAIN * tf.reshape(habits, [-1, own.shape[2]])

    def drawn(self, lots: tf.Tensor) -> tf.Tensor:
        """[N]: each episode's style, by Gumbel's trick."""
        shares = (1 + tf.math.erf(lots / 2**0.5)) / 2
        return tf.argmax(GAIN * self.favour - tf.math.log(-tf.math.log(shares)), axis=1)

    def loss(self, lots: tf.Tensor, pay: tf.Tensor) -> tf.Tensor:
        """The policy gradient's, of drawing each episode's style. `pay` is [N]."""
        log_prob = tf.gather(tf.nn.log_softmax(GAIN * self.favour), self.drawn(lots))
        advantage = pay / (tf.math.reduce_std(pay) + 1e-8) - EVENNESS * log_prob
        return -tf.reduce_mean(log_prob * tf.stop_gradient(advantage - tf.reduce_mean(advantage)))
