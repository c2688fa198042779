"""Torsos: from an observation to a vector of features."""

import keras
import tensorflow as tf

from rl_suite.networks.activations import remembered
from rl_suite.plugins.importing import locate
from rl_suite.schemas.networks import TorsoSettings, TrunkSettings
from rl_suite.specs import VECTOR, EnvSpec

Tensors = dict[str, tf.Tensor]

NORM_EPSILON = 1e-5


def make_torso(settings: TrunkSettings, spec: EnvSpec) -> keras.Layer:
    """A new torso of the class that the `network` group names."""
    return locate(settings.target, keras.Layer)(settings, spec)


class Torso(keras.Layer):
    """Convolutions over each image, then hidden layers if there is a vector to join them with."""

    keeps_activations = acts_in_numpy = True

    def __init__(self, settings: TorsoSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.image_names = tuple(spec.images)
        self.encoders = [self.make_encoder(settings) for _ in self.image_names]
        self.hidden = [HiddenLayer(settings, units) for units in settings.hidden]
        self.images_suffice = bool(settings.convs) and VECTOR not in spec.observation
        self.action_layer = settings.action_layer
        units = settings.vector_layer
        self.vector_layer = keras.layers.Dense(units, "tanh") if units else keras.layers.Identity()

    @staticmethod
    def make_encoder(settings: TorsoSettings) -> keras.Layer:
        """From one batch of images to [B, features]."""
        return ImageEncoder(settings)

    def build(self, observation_shape: object) -> None:
        """Layers build as they are first called. The hidden ones may never be."""

    def call(self, observation: Tensors, action: tf.Tensor | None = None) -> tf.Tensor:
        """[B, features] from a batch of observations and, for a critic, of actions."""
        pairs = zip(self.image_names, self.encoders, strict=True)
        parts = [encoder(observation[name]) for name, encoder in pairs]
        if VECTOR in observation:
            parts.append(self.vector_layer(observation[VECTOR]))
        features = tf.concat(parts, axis=1)
        if self.images_suffice and action is None:
            return features
        for index, layer in enumerate(self.hidden):
            if action is not None and index == self.action_layer:
                features = tf.concat([features, action], axis=1)
            features = layer(features)
        return features


class ImageEncoder(keras.Layer):
    def __init__(self, settings: TorsoSettings) -> None:
        super().__init__()
        shared = {"activation": settings.activation}
        self.convs = [
            keras.layers.Conv2D(*conv, padding=settings.padding, **shared, **initializer(settings))
            for conv in settings.convs
        ]
        self.spread = settings.dense_norm
        self.activation = keras.activations.get(settings.activation)
        self.dense = settings.dense and keras.layers.Dense(
            settings.dense, **({} if self.spread else shared), **initializer(settings)
        )

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for conv in self.convs:
            images = remembered(conv, images)
        features = tf.reshape(images, [-1, images.shape[1:].num_elements()])
        if self.spread:
            sums = remembered(self.dense, features)
            sums -= tf.reduce_mean(sums, 1, keepdims=True)
            variance = tf.reduce_mean(sums**2, 1, keepdims=True)
            return self.activation(sums * (self.spread * tf.math.rsqrt(variance + NORM_EPSILON)))
        if self.dense:
            return remembered(self.dense, features)
        return tf.cast(features, tf.float32) * (1 / 255) if features.dtype == tf.uint8 else features


class HiddenLayer(keras.Layer):
    def __init__(self, settings: TorsoSettings, units: int) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(units, **initializer(settings))
        self.norm = (
            keras.layers.LayerNormalization(epsilon=NORM_EPSILON) if settings.layer_norm else None
        )
        self.activation = keras.activations.get(settings.vector_activation)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = self.dense(features)
        return self.activation(self.norm(features) if self.norm else features)


def initializer(settings: TorsoSettings) -> dict[str, keras.Initializer]:
    scale, distribution = (2, "truncated_normal") if settings.init == "he" else (1 / 3, "uniform")
    return {"kernel_initializer": keras.initializers.VarianceScaling(scale, "fan_in", distribution)}
