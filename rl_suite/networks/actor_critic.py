"""A policy and a value function over any torso, with or without an LSTM."""

import keras
import tensorflow as tf

from rl_suite.networks.distributions import Joint
from rl_suite.networks.heads import PolicyHead
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import Trunk
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import MASK, EnvSpec


class ActorCritic(keras.Layer):
    """Acting is `unroll` over one step, so acting and training cannot disagree."""

    acts_in_numpy = True

    def __init__(self, settings: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__()
        separate = settings.separate_value
        if separate is None:
            separate = not spec.images
        self.trunks = [Trunk(settings, spec) for _ in range(2 if separate else 1)]
        self.policy = PolicyHead(spec.action, self.trunks[0].is_spatial)
        self.value = keras.layers.Dense(
            1, kernel_initializer=keras.initializers.VarianceScaling(1e-4)
        )
        self.state_size = sum(trunk.state_size for trunk in self.trunks)

        blank = tf.nest.map_structure(tf.constant, spec.zeros(1, 2))
        self.unroll(blank, tf.ones([1, 2], tf.bool), tf.zeros([2, self.state_size]))
        self.built = True

    def unroll(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[Joint, tf.Tensor, tf.Tensor]:
        """The policy [T, N], the values [T, N] and the state [N, S] after the last step.

        Args:
            observation: arrays of [T, N, ...].
            first: [T, N], true where the observation starts an episode.
            state: [N, S], from before the first step.
        """
        pairs = zip(self.trunks, tf.split(state, len(self.trunks), axis=1), strict=True)
        percepts, states = zip(
            *(trunk.unroll(observation, first, own) for trunk, own in pairs), strict=True
        )
        features, planes = percepts[0]
        policy = self.policy.distribution(features, observation.get(MASK), planes)
        return policy, self.value(percepts[-1].features)[..., 0], tf.concat(states, axis=1)
