"""SAC's policy and its temperature."""

import math

import keras
import tensorflow as tf

from rl_suite.networks.deterministic import last_layer, middle_and_radius
from rl_suite.networks.distributions import Gaussian, bounded
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Continuous, EnvSpec


class SquashedActor(keras.Layer):
    """The tanh of a Gaussian, stretched over the bounds of the actions."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec, bounds: Continuous) -> None:
        super().__init__()
        self.middle, self.radius = middle_and_radius(bounds)
        self.torso = make_torso(settings, spec)
        self.head = last_layer(2 * len(bounds.low))
        self(tf.nest.map_structure(tf.constant, spec.zeros(2)), tf.zeros([2, len(bounds.low)]))

    def call(self, observation: Tensors, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The action that standard normal noise gives, and its log-density before stretching."""
        mean, raw = tf.split(self.head(self.torso(observation)), 2, axis=1)
        log_std = bounded(raw)
        drawn = mean + tf.exp(log_std) * noise
        log_slope = 2 * (math.log(2) - drawn - tf.nn.softplus(-2 * drawn))  # log(1 - tanh^2)
        log_prob = Gaussian(mean, log_std).log_prob(drawn) - tf.reduce_sum(log_slope, axis=1)
        return self.middle + self.radius * tf.tanh(drawn), log_prob


class Temperature(keras.Layer):
    """Its one weight is the logarithm of how far it has grown."""

    def __init__(self) -> None:
        super().__init__()
        self.growth = self.add_weight(shape=(), initializer="zeros", name="log_growth")
        self.built = True

    def call(self, initial: tf.Tensor) -> tf.Tensor:
        return initial * tf.exp(self.growth)
