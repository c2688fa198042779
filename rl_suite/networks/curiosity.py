"""The intrinsic curiosity module of Pathak et al. (2017)."""

import keras
import tensorflow as tf

from rl_suite.networks.heads import PolicyHead
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import ActionPart, Call, Continuous, Discrete, EnvSpec, Move


class Curiosity(keras.Layer):
    """An encoder phi, an inverse model that trains it, and a forward model in its space.

    The forward loss does not reach phi, which could otherwise shrink it by collapsing.
    """

    def __init__(self, settings: TrunkSettings, spec: EnvSpec, hidden: int) -> None:
        super().__init__()
        self.action_parts = tuple(spec.action.items())
        self.encoder = make_torso(settings, spec)
        blank = tf.nest.map_structure(tf.constant, spec.zeros(2))
        self.inverse_hidden = keras.layers.Dense(hidden, activation="relu")
        self.inverse_head = PolicyHead(spec.action)
        self.forward_hidden = keras.layers.Dense(hidden, activation="relu")
        self.forward_head = keras.layers.Dense(self.encoder(blank).shape[-1])

        idle = {
            name: tf.zeros([2, len(part.low)])
            if isinstance(part, Continuous)
            else tf.zeros([2, len(part.sizes)], tf.int32)
            for name, part in self.action_parts
            if not isinstance(part, Move)
        }
        self(blank, idle, blank)

    def call(self, s_tm1: Tensors, a_tm1: Tensors, s_t: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """L_I = -log p(a | phi(s), phi(s')) and L_F = |f(phi(s), a) - phi(s')|^2 / 2, each [B]."""
        phi_tm1, phi_t = self.encoder(s_tm1), self.encoder(s_t)
        both = self.inverse_hidden(tf.concat([phi_tm1, phi_t], axis=1))
        inverse_loss = -self.inverse_head.distribution(both).log_prob(a_tm1)

        actions = [_embed(part, a_tm1[name]) for name, part in self.action_parts]
        cause = tf.concat([tf.stop_gradient(phi_tm1), *actions], axis=1)
        error = self.forward_head(self.forward_hidden(cause)) - tf.stop_gradient(phi_t)
        return inverse_loss, 0.5 * tf.reduce_sum(error**2, axis=1)


def _embed(part: ActionPart, action: tf.Tensor) -> tf.Tensor:
    if isinstance(part, Call):  # an unused argument becomes -1, whose one-hot vector is empty
        action = tf.where(tf.gather(part.usage(), action[:, 0]), action, -1)
    if isinstance(part, Discrete | Call):
        return tf.concat([tf.one_hot(action[:, i], n) for i, n in enumerate(part.sizes)], axis=1)
    assert isinstance(part, Continuous)
    return tf.clip_by_value(action, part.low, part.high)
