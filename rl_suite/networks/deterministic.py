"""A deterministic policy, and the action-value function that trains it."""

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Continuous, EnvSpec


def _last_layer(units: int) -> keras.Layer:
    return keras.layers.Dense(
        units, kernel_initializer=keras.initializers.RandomUniform(-3e-3, 3e-3)
    )


class Actor(keras.Layer):
    """mu(s): a tanh, stretched over the bounds of the actions."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec, bounds: Continuous) -> None:
        super().__init__()
        low, high = np.array([bounds.low, bounds.high], np.float32)
        self.middle, self.radius = (high + low) / 2, (high - low) / 2
        self.torso = make_torso(settings, spec)
        self.head = _last_layer(len(bounds.low))
        self(tf.nest.map_structure(tf.constant, spec.zeros(2)))

    def call(self, observation: Tensors) -> tf.Tensor:
        return self.middle + self.radius * tf.tanh(self.head(self.torso(observation)))


class Critic(keras.Layer):
    """Q(s, a), of shape [B]."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec, bounds: Continuous) -> None:
        super().__init__()
        self.torso = make_torso(settings, spec)
        self.head = _last_layer(1)
        self(tf.nest.map_structure(tf.constant, spec.zeros(2)), tf.zeros([2, len(bounds.low)]))

    def call(self, observation: Tensors, action: tf.Tensor) -> tf.Tensor:
        return self.head(self.torso(observation, action=action))[:, 0]
