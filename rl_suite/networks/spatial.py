"""FullyConv (Vinyals et al. 2017): a torso that keeps the resolution of its images."""

import keras
import tensorflow as tf

from rl_suite.networks.activations import remembered
from rl_suite.networks.products import convolve
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.networks import FullyConvSettings
from rl_suite.specs import VECTOR, EnvSpec

COARSE_SIDE = 4
"""Pixels to a side of the squares on which `coarse_convs` work."""


class FullyConv(keras.Layer):
    """Gives planes, from which a policy chooses points, and features for all else.

    Departures from the paper: the dense layer reads the planes after a max-pool. Whole, they would
    take 20 million weights at 32x32. And `coarse_convs` can add planes that see further, since the
    paper's see only 3 pixels each way, and cannot tell which of two distant things is nearer.
    """

    keeps_activations = True

    def __init__(self, settings: FullyConvSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.image_names = tuple(spec.images)
        self.grid = max(image.shape[:2] for image in spec.images.values())
        layer = {"activation": "relu", "kernel_initializer": "he_normal"}
        self.encoders = [
            [keras.layers.Conv2D(*conv, padding="same", **layer) for conv in settings.convs]
            for _ in self.image_names
        ]
        self.coarse = [
            keras.layers.Conv2D(*conv, padding="same", **layer) for conv in settings.coarse_convs
        ]
        self.pool = settings.pool
        self.dense = keras.layers.Dense(settings.dense, **layer)

    def build(self, observation_shape: object) -> None:
        """Layers build as they are first called."""

    def call(self, observation: Tensors) -> tf.Tensor:
        return self.features(self.planes(observation))

    def planes(self, observation: Tensors) -> tf.Tensor:
        """[B, height, width, channels]: each image's, and the vector at every point."""
        parts = []
        for name, convs in zip(self.image_names, self.encoders, strict=True):
            image = observation[name]
            part = tf.cast(image, tf.float32) / 255 if image.dtype == tf.uint8 else image
            for conv in convs:
                part = remembered(conv, part)
            parts.append(resized(part, self.grid))
        if self.coarse:
            part = tf.nn.max_pool2d(tf.concat(parts, axis=-1), COARSE_SIDE, COARSE_SIDE, "SAME")
            for conv in self.coarse:
                part = remembered(conv, part)
            parts.append(resized(part, self.grid))
        if VECTOR in observation:
            parts.append(tf.tile(observation[VECTOR][:, None, None], [1, *self.grid, 1]))
        return tf.concat(parts, axis=-1)

    def features(self, planes: tf.Tensor) -> tf.Tensor:
        pooled = tf.nn.max_pool2d(planes, self.pool, self.pool, "SAME")
        return remembered(self.dense, tf.reshape(pooled, [-1, pooled.shape[1:].num_elements()]))


class ConvLSTM(keras.Layer):
    """One step of an LSTM at every point. Its gates see the neighbours' last outputs."""

    def __init__(self, filters: int, grid: tuple[int, ...]) -> None:
        super().__init__()
        self.state_shape = (*grid, 2 * filters)
        self.project = keras.layers.Dense(4 * filters)
        self.recurrent = keras.layers.Conv2D(4 * filters, 3, padding="same", use_bias=False)

    def call(self, projected: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """The next flat state. Inputs go through `project` first, all steps at once."""
        output, memory = tf.split(tf.reshape(state, [-1, *self.state_shape]), 2, axis=-1)
        keep, write, show, new = tf.split(projected + convolve(self.recurrent, output), 4, axis=-1)
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(write) * tf.tanh(new)
        return tf.reshape(tf.concat([tf.sigmoid(show) * tf.tanh(memory), memory], -1), state.shape)


def resized(planes: tf.Tensor, grid: tuple[int, ...]) -> tf.Tensor:
    return planes if tuple(planes.shape[1:3]) == grid else tf.image.resize(planes, grid)
