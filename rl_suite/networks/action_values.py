"""A value for every discrete action, from one pass."""

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.deterministic import last_layer
from rl_suite.networks.distributions import MASKED_LOGIT
from rl_suite.networks.parts import side_by_side
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import MASK, EnvSpec


class JointActions:
    """Numbers every combination of several choices, so that each can have a value."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.choices = np.indices(sizes, np.int32).reshape(len(sizes), -1).T
        """[actions, len(sizes)]."""
        self._flags = self.choices + np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        self._strides = np.cumprod([1, *sizes[:0:-1]], dtype=np.int32)[::-1].copy()

    def __len__(self) -> int:
        return len(self.choices)

    def number(self, choices: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(choices * self._strides, axis=-1)

    def masked(self, values: tf.Tensor, observation: Tensors) -> tf.Tensor:
        """[B, actions], far below any other where the mask forbids one of the choices."""
        if MASK not in observation:
            return values
        allowed = tf.reduce_all(tf.gather(observation[MASK], self._flags, axis=1), axis=-1)
        return tf.where(allowed, values, MASKED_LOGIT)


class ActionValues(keras.Layer):
    """Quantiles of each action's return, as [B, actions, quantiles]. Their mean is Q.

    With `dueling`, they are a state's value plus advantages whose mean is 0 (Wang et al. 2016).
    """

    def __init__(
        self, settings: TrunkSettings, spec: EnvSpec, actions: int, quantiles: int, dueling: bool
    ) -> None:
        super().__init__()
        self.torso = make_torso(settings, spec)
        # Where images suffice, the torso has none of the hidden layers that it would normalise.
        is_left = getattr(self.torso, "images_suffice", False) and getattr(
            settings, "layer_norm", False
        )
        self.norm = keras.layers.LayerNormalization() if is_left else keras.layers.Identity()
        self.head = last_layer((dueling + actions) * quantiles)
        self._shape, self._dueling = (-1, dueling + actions, quantiles), dueling
        self(tf.nest.map_structure(tf.constant, spec.zeros(2)))

    def call(self, observation: Tensors) -> tf.Tensor:
        outputs = tf.reshape(
            self.head(self.norm(side_by_side(self.torso, observation))), self._shape
        )
        if not self._dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - tf.reduce_mean(advantages, axis=1, keepdims=True)
