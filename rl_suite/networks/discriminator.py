"""SPIRAL's discriminator."""

import keras
import tensorflow as tf

from rl_suite.networks.products import convolve


class Discriminator(keras.Layer):
    """Strided 5x5 convolutions and a linear output. Pictures are in [-1, 1]."""

    def __init__(self, filters: list[int], shape: tuple[int, ...], conditional: bool) -> None:
        super().__init__()
        self.conditional = conditional
        self.convs = [
            keras.layers.Conv2D(count, 5, 2, "same", kernel_initializer="he_normal")
            for count in filters
        ]
        self.last = keras.layers.Dense(1, use_bias=False)
        self(tf.zeros([2, *shape]), tf.zeros([2, *shape]))

    def call(self, canvases: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """[B] scores. A target comes in as its difference from the canvas."""
        planes = tf.concat([canvases, canvases - targets], -1) if self.conditional else canvases
        for conv in self.convs:
            planes = tf.nn.leaky_relu(convolve(conv, planes))
        return self.last(tf.reshape(planes, [planes.shape[0], -1]))[:, 0]


def signed(pictures: tf.Tensor) -> tf.Tensor:
    """From bytes to [-1, 1]."""
    return tf.cast(pictures, tf.float32) / 127.5 - 1
