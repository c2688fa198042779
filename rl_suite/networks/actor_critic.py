"""A policy and a value function over any torso, with or without an LSTM."""

import keras
import tensorflow as tf

from rl_suite.networks.distributions import Joint, PolicyHead
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import MASK, EnvSpec


class Trunk(keras.Layer):
    """A torso and, if the network has one, an LSTM that is reset where episodes start."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.torso = make_torso(settings, spec)
        self.cell = keras.layers.LSTMCell(settings.lstm) if settings.lstm else None

    def call(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        steps, batch = first.shape
        features = self.torso(merge_time(observation))
        features = tf.reshape(features, [steps, batch, features.shape[-1]])
        if self.cell is None:
            return features, state
        if steps == 1:
            states = self._recur(state, (features[0], first[0]))[None]
        else:
            states = tf.scan(self._recur, (features, first), state)
        return states[..., : self.cell.units], states[-1]

    def _recur(self, state: tf.Tensor, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        assert self.cell is not None
        features, first = inputs
        state = tf.where(first[:, None], 0.0, state)
        _, output_and_memory = self.cell(features, tf.split(state, 2, axis=1))
        return tf.concat(output_and_memory, axis=1)


class ActorCritic(keras.Layer):
    """Acting is `unroll` over one step, so acting and training cannot disagree."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__()
        separate = settings.separate_value
        if separate is None:
            separate = not spec.images
        self.trunks = [Trunk(settings, spec) for _ in range(2 if separate else 1)]
        self.policy = PolicyHead(spec.action)
        self.value = keras.layers.Dense(
            1, kernel_initializer=keras.initializers.VarianceScaling(1e-4)
        )
        self.state_size = 2 * settings.lstm * len(self.trunks)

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
        features, states = zip(
            *(trunk(observation, first, own) for trunk, own in pairs), strict=True
        )
        policy = self.policy.distribution(features[0], observation.get(MASK))
        return policy, self.value(features[-1])[..., 0], tf.concat(states, axis=1)


def merge_time(tensors: Tensors) -> Tensors:
    """[T * N, ...] from [T, N, ...]."""
    return {name: tf.reshape(x, [-1, *x.shape[2:]]) for name, x in tensors.items()}
