"""A policy and a value function over any torso, with or without a memory."""

import keras
import tensorflow as tf

from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.networks.distributions import Joint
from rl_suite.networks.heads import PolicyHead
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import Percept, Trunk
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import MASK, EnvSpec


class ActorCritic(keras.Layer):
    """Acting is `unroll` over one step, so acting and training cannot disagree."""

    acts_in_numpy = True

    def __init__(
        self, settings: TrunkSettings, spec: EnvSpec, auxiliary: AuxiliaryHead | None = None
    ) -> None:
        super().__init__()
        self.shown = spec.shown
        separate = settings.separate_value
        if separate is None:
            separate = not spec.images or bool(spec.for_critic)
        specs = [spec.for_policy, spec][: 1 + separate]
        self.trunks = [Trunk(settings, own) for own in specs]
        self.policy = PolicyHead(spec.action, self.trunks[0].is_spatial, 1, self.trunks[0].salience)
        self.value = keras.layers.Dense(
            1, kernel_initializer=keras.initializers.VarianceScaling(1e-4)
        )
        self.state_size = sum(trunk.state_size for trunk in self.trunks)

        blank = tf.nest.map_structure(tf.constant, spec.zeros(1, 2))
        step = (blank, tf.ones([1, 2], tf.bool), tf.zeros([2, self.state_size]))
        self.unroll(*step)
        if auxiliary:
            self.auxiliary = auxiliary.build_on(self.perceive(*step)[0][0].features[0])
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
        percepts, state = self.perceive(observation, first, state)
        return *self.read_out(percepts, observation), state

    def perceive(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[tuple[Percept, ...], tf.Tensor]:
        """The first half of `unroll`: each trunk's output, the policy's first."""
        seen = [self.shown(observation), observation][: len(self.trunks)]
        parts = zip(self.trunks, seen, tf.split(state, len(self.trunks), axis=1), strict=True)
        percepts, states = zip(
            *(trunk.unroll(shown, first, own) for trunk, shown, own in parts), strict=True
        )
        return percepts, tf.concat(states, axis=1)

    def read_out(
        self, percepts: tuple[Percept, ...], observation: Tensors
    ) -> tuple[Joint, tf.Tensor]:
        features, planes = percepts[0]
        policy = self.policy.distribution(
            features, observation.get(MASK), planes, None, observation
        )
        return policy, self.value(percepts[-1].features)[..., 0]
