"""The loss of an action-value function."""

import tensorflow as tf

from rl_suite.losses.actor_critic import value_loss
from rl_suite.losses.shapes import require_same_shape


def td_loss(
    q_tm1: tf.Tensor, r_t: tf.Tensor, terminated_t: tf.Tensor, q_t: tf.Tensor, gamma: float
) -> tf.Tensor:
    """The mean of (r_t + gamma (1 - terminated_t) q_t - q_tm1)^2, with the target held constant.

    A time limit is no termination, so it has no part here.
    """
    require_same_shape(q_tm1=q_tm1, r_t=r_t, terminated_t=terminated_t, q_t=q_t)
    return value_loss(q_tm1, r_t + gamma * tf.where(terminated_t, 0.0, q_t))
