"""A deterministic policy, and the action-value function that trains it."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.networks.parts import side_by_side
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Continuous, EnvSpec

LEAST_SLOPE = 0.1


def last_layer(units: int) -> keras.Layer:
    return keras.layers.Dense(
        units, kernel_initializer=keras.initializers.RandomUniform(-3e-3, 3e-3)
    )


def middle_and_radius(bounds: Continuous) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.array([bounds.low, bounds.high], np.float32)
    return (high + low) / 2, (high - low) / 2


@tf.custom_gradient
def unsticking_tanh(raw: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """A tanh whose slope counts as at least `LEAST_SLOPE` where descent leads away from a bound.

    The true slope vanishes there, so an action that once reached its bound would stay for ever.
    """
    squashed = tf.tanh(raw)

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        return gradient * tf.maximum(1 - squashed**2, tf.where(gradient * raw > 0, LEAST_SLOPE, 0))

    return squashed, backward


class Actor(keras.Layer):
    """mu(s): a tanh, stretched over the bounds of the actions."""

    def __init__(
        self,
        settings: TrunkSettings,
        spec: EnvSpec,
        bounds: Continuous,
        auxiliary: AuxiliaryHead | None = None,
    ) -> None:
        super().__init__()
        self.bounds = bounds
        self.middle, self.radius = middle_and_radius(bounds)
        self.torso, self.shown = make_torso(settings, spec.for_policy), spec.shown
        self.head = last_layer(len(bounds.low))
        blank = tf.nest.map_structure(tf.constant, spec.zeros(2))
        if auxiliary:
            self.auxiliary = auxiliary.build_on(self.torso(spec.shown(blank)))
        self(blank)

    def call(self, observation: Tensors, training: bool | None = None) -> tf.Tensor:
        raw = self.head(side_by_side(self.torso, self.shown(observation)))
        return self.middle + self.radius * (unsticking_tanh if training else tf.tanh)(raw)

    def shifted(self, action: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        """Within the bounds. A noise of 1 is half of the range."""
        return tf.clip_by_value(action + self.radius * noise, self.bounds.low, self.bounds.high)


class Critic(keras.Layer):
    """Q(s, a), of shape [B]."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec, bounds: Continuous) -> None:
        super().__init__()
        self.torso = make_torso(settings, spec)
        self.head = last_layer(1)
        self(tf.nest.map_structure(tf.constant, spec.zeros(2)), tf.zeros([2, len(bounds.low)]))

    def call(self, observation: Tensors, action: tf.Tensor) -> tf.Tensor:
        return side_by_side(
            lambda s, a: self.head(self.torso(s, action=a))[:, 0], observation, action
        )


class Critics(keras.Layer):
    """Critics that share nothing. It gives [critics, B]."""

    def __init__(
        self, settings: TrunkSettings, spec: EnvSpec, bounds: Continuous, count: int
    ) -> None:
        super().__init__()
        self.critics = [Critic(settings, spec, bounds) for _ in range(count)]
        self.built = True

    def call(self, observation: Tensors, action: tf.Tensor, only_first: bool = False) -> tf.Tensor:
        asked = self.critics[:1] if only_first else self.critics
        return tf.stack([critic(observation, action) for critic in asked])
