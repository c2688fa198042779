"""The manager and the worker of FeUdal Networks (Vezhnevets et al. 2017), on any torso."""

from typing import NamedTuple

import keras
import tensorflow as tf

from rl_suite.networks.distributions import Joint
from rl_suite.networks.heads import PolicyHead
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import Percept, Trunk, lstm_step, recur
from rl_suite.schemas.algos import FeUdalSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import MASK, EnvSpec


class Levels(NamedTuple):
    """What the two levels make of [T, N] observations, before the goals reach the worker."""

    percept: Percept
    """With the worker's output as its features."""
    latent: tf.Tensor
    goal: tf.Tensor
    manager_value: tf.Tensor
    worker_value: tf.Tensor


class FeUdalNetwork(keras.Layer):
    def __init__(self, settings: FeUdalSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.trunk = Trunk(network, spec)
        self.units, self.dilation = settings.units, settings.dilation
        self.horizon = settings.horizon
        self.to_latent = keras.layers.Dense(settings.goal_size, "relu")
        self.manager = keras.layers.LSTMCell(self.units)
        # The bias gives early goals a part in common, on which the worker can start to learn.
        spread = keras.initializers.RandomNormal(stddev=1.0)
        self.to_goal = keras.layers.Dense(settings.goal_size, bias_initializer=spread)
        self.worker = keras.layers.LSTMCell(self.units)
        self.phi = keras.layers.Dense(settings.embedding, use_bias=False)
        self.head = PolicyHead(
            spec.action, self.trunk.is_spatial, settings.embedding, self.trunk.salience
        )
        near_zero = keras.initializers.VarianceScaling(1e-4)
        self.values = [keras.layers.Dense(1, kernel_initializer=near_zero) for _ in range(2)]
        self.state_sizes = (self.trunk.state_size, 2 * self.units * self.dilation, 2 * self.units)

        blank = tf.nest.map_structure(tf.constant, spec.zeros(1, 2))
        state = tf.zeros([2, sum(self.state_sizes)])
        levels, _ = self.unroll(blank, tf.ones([1, 2], tf.bool), state)
        self.policy(levels, levels.goal, blank)
        self.built = True

    def unroll(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[Levels, tf.Tensor]:
        """Takes what `ActorCritic.unroll` does. Also returns the state after the last step."""
        seen, slots, own = tf.split(state, self.state_sizes, axis=1)
        percept, seen = self.trunk.unroll(observation, first, seen)
        latent = self.to_latent(percept.features)
        slots = recur(self._dilated_step, latent, first, slots)
        outputs = tf.reshape(slots, [*first.shape, self.dilation, -1])[..., : self.units]
        pooled = tf.reduce_mean(outputs, axis=2)
        own = recur(lambda x, s: lstm_step(self.worker, x, s), percept.features, first, own)
        output = own[..., : self.units]
        levels = Levels(
            percept=percept._replace(features=output),
            latent=latent,
            goal=tf.math.l2_normalize(self.to_goal(pooled), axis=-1),
            manager_value=self.values[0](tf.concat([pooled, latent], axis=-1))[..., 0],
            worker_value=self.values[1](output)[..., 0],
        )
        return levels, tf.concat([seen, slots[-1], own[-1]], axis=1)

    def policy(self, levels: Levels, goals: tf.Tensor, observation: Tensors) -> Joint:
        """softmax(U w), with w = phi(`goals`), the sum of the last few. They get no gradient."""
        features, planes = levels.percept
        direction = self.phi(tf.stop_gradient(goals)) / self.horizon  # so any horizon takes one lr
        return self.head.distribution(
            features, observation.get(MASK), planes, direction, observation
        )

    def _dilated_step(self, latent: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
        """The slots are a queue, so that each is updated at every `dilation`th step."""
        due, others = slots[:, : 2 * self.units], slots[:, 2 * self.units :]
        return tf.concat([others, lstm_step(self.manager, latent, due)], axis=1)
