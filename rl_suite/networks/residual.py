"""IMPALA's residual torso (Espeholt et al. 2018)."""

import keras
import tensorflow as tf

from rl_suite.networks.products import convolve
from rl_suite.networks.torso import Torso, initializer
from rl_suite.schemas.networks import ResidualTorsoSettings, TorsoSettings

POOL = 3


class ResidualTorso(Torso):
    @staticmethod
    def make_encoder(settings: TorsoSettings) -> keras.Layer:
        assert isinstance(settings, ResidualTorsoSettings)
        return ResidualEncoder(settings)


class ResidualEncoder(keras.Layer):
    def __init__(self, settings: ResidualTorsoSettings) -> None:
        super().__init__()
        self.stages = [Stage(settings, *conv) for conv in settings.convs]
        self.activation = keras.activations.get(settings.activation)
        self.dense = keras.layers.Identity()
        if settings.dense:
            self.dense = keras.layers.Dense(
                settings.dense, self.activation, **initializer(settings)
            )

    def call(self, images: tf.Tensor) -> tf.Tensor:
        planes = tf.cast(images, tf.float32) / 255 if images.dtype == tf.uint8 else images
        for stage in self.stages:
            planes = convolve(stage, planes)
        features = tf.reshape(planes, [-1, planes.shape[1:].num_elements()])
        return self.dense(self.activation(features))


class Stage(keras.Layer):
    """A convolution and a max-pool, and then blocks that each add to their input."""

    def __init__(
        self, settings: ResidualTorsoSettings, filters: int, kernel: int, stride: int
    ) -> None:
        super().__init__()
        self.convs = [
            keras.layers.Conv2D(filters, kernel, padding="same", **initializer(settings))
            for _ in range(1 + 2 * settings.blocks)
        ]
        self.stride, self.activation = stride, keras.activations.get(settings.activation)

    def call(self, planes: tf.Tensor) -> tf.Tensor:
        planes = tf.nn.max_pool2d(self.convs[0](planes), POOL, self.stride, "SAME")
        for first, second in zip(self.convs[1::2], self.convs[2::2], strict=True):
            planes += second(self.activation(first(self.activation(planes))))
        return planes
