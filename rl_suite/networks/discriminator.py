"""SPIRAL's discriminator."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from rl_suite.networks.products import convolve, join_channels, shrunk


class Discriminator(keras.Layer):
    """Strided 5x5 convolutions, dense layers and a linear output. Pictures are in [-1, 1]."""

    def __init__(
        self,
        filters: list[int],
        shape: tuple[int, ...],
        conditional: bool,
        dense: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.conditional = conditional
        self.convs = [
            keras.layers.Conv2D(count, 5, 2, "same", kernel_initializer="he_normal")
            for count in filters
        ]
        self.hidden = [keras.layers.Dense(units, kernel_initializer="he_normal") for units in dense]
        self.last = keras.layers.Dense(1, use_bias=False)
        self(tf.zeros([2, *shape]), tf.zeros([2, *shape]))

    def call(self, canvases: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """[B] scores. A target comes in as its difference from the canvas."""
        planes = join_channels(canvases, canvases - targets) if self.conditional else canvases
        for conv in self.convs:
            planes = tf.nn.leaky_relu(convolve(conv, planes))
        features = tf.reshape(planes, [planes.shape[0], -1])
        for layer in self.hidden:
            features = tf.nn.leaky_relu(layer(features))
        return self.last(features)[:, 0]


def signed(pictures: tf.Tensor, downscale: int = 1) -> tf.Tensor:
    """From bytes to [-1, 1]."""
    return 2 * shrunk(pictures, downscale) - 1
