"""SAC's policy and its temperature."""

import math

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.networks.deterministic import last_layer, middle_and_radius
from rl_suite.networks.distributions import Gaussian, bounded
from rl_suite.networks.parts import side_by_side
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Continuous, EnvSpec


class SquashedActor(keras.Layer):
    """The tanh of a Gaussian, stretched over the bounds of the actions."""

    def __init__(
        self,
        settings: TrunkSettings,
        spec: EnvSpec,
        bounds: Continuous,
        auxiliary: AuxiliaryHead | None = None,
    ) -> None:
        super().__init__()
        self.middle, self.radius = middle_and_radius(bounds)
        self.torso, self.shown = make_torso(settings, spec.for_policy), spec.shown
        self.head = last_layer(2 * len(bounds.low))
        blank = tf.nest.map_structure(tf.constant, spec.zeros(2))
        if auxiliary:
            self.auxiliary = auxiliary.build_on(self.torso(spec.shown(blank)))
        self(blank, tf.zeros([2, len(bounds.low)]))

    def call(self, observation: Tensors, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The action that standard normal noise gives, and its log-density before stretching."""
        gaussian = self.gaussian(observation)
        drawn = gaussian.mean + tf.exp(gaussian.log_std) * noise
        return self.middle + self.radius * tf.tanh(drawn), _squashed_log_prob(gaussian, drawn)

    def gaussian(self, observation: Tensors) -> Gaussian:
        mean, raw = tf.split(
            self.head(side_by_side(self.torso, self.shown(observation))), 2, axis=1
        )
        return Gaussian(mean, bounded(raw))

    def log_prob(self, observation: Tensors, action: tf.Tensor) -> tf.Tensor:
        """The log-density of a given action, after stretching."""
        inside = tf.clip_by_value((action - self.middle) / self.radius, -1 + 1e-6, 1 - 1e-6)
        log_prob = _squashed_log_prob(self.gaussian(observation), tf.atanh(inside))
        return log_prob - np.log(self.radius).sum()


def _squashed_log_prob(gaussian: Gaussian, drawn: tf.Tensor) -> tf.Tensor:
    log_slope = 2 * (math.log(2) - drawn - tf.nn.softplus(-2 * drawn))  # log(1 - tanh^2)
    return gaussian.log_prob(drawn) - tf.reduce_sum(log_slope, axis=1)


class Temperature(keras.Layer):
    """Its one weight is the logarithm of how far it has grown."""

    def __init__(self) -> None:
        super().__init__()
        self.growth = self.add_weight(shape=(), initializer="zeros", name="log_growth")
        self.built = True

    def call(self, initial: tf.Tensor) -> tf.Tensor:
        return initial * tf.exp(self.growth)
