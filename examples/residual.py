"""A network of your own: a Keras layer from a batch of observations to [batch, features]."""

import keras
import tensorflow as tf

from rl_suite.schemas.base import Count
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import VECTOR, EnvSpec


class ResidualSettings(TrunkSettings):
    width: Count
    blocks: Count

    def objection(self, spec: EnvSpec) -> str | None:
        return "reads no images" if spec.images else None


class Residual(keras.Layer):
    def __init__(self, settings: ResidualSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.first = keras.layers.Dense(settings.width)
        self.blocks = [keras.layers.Dense(settings.width, "relu") for _ in range(settings.blocks)]
        self.built = True  # its layers build as they are first called

    def call(self, observation: dict[str, tf.Tensor], action: tf.Tensor | None = None) -> tf.Tensor:
        """The critics of DDPG, TD3 and SAC pass an action too."""
        inputs = [observation[VECTOR]] if action is None else [observation[VECTOR], action]
        features = self.first(tf.concat(inputs, axis=1))
        for block in self.blocks:
            features += block(features)
        return features
