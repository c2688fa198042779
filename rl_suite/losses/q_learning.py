"""The losses and targets of action-value functions."""

import tensorflow as tf

from rl_suite.losses.shapes import require_same_shape


def td_error(q_tm1: tf.Tensor, r_t: tf.Tensor, discount_t: tf.Tensor, q_t: tf.Tensor) -> tf.Tensor:
    """r_t + discount_t q_t - q_tm1 for each element, with the target held constant."""
    require_same_shape(q_tm1=q_tm1, r_t=r_t, discount_t=discount_t, q_t=q_t)
    return tf.stop_gradient(r_t + discount_t * q_t) - q_tm1


def quantile_loss(z_tm1: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B] from the N quantiles [B, N] and N samples of their target, which is held constant.

    It is the mean over all pairs of 2 |tau_i - [u < 0]| huber(u), where u = target_j - z_i and
    tau_i = (i + 1/2) / N (Dabney et al. 2018). With one quantile that is DQN's Huber loss.
    """
    require_same_shape(z_tm1=z_tm1, target=target)
    count = z_tm1.shape[1]
    tau = (tf.range(count, dtype=tf.float32)[:, None] + 0.5) / count
    u = tf.stop_gradient(target)[:, None, :] - z_tm1[:, :, None]
    slope = tf.stop_gradient(tf.clip_by_value(u, -1, 1))
    huber = slope * (u - slope / 2)
    return 2 * tf.reduce_mean(tf.where(u < 0, 1 - tau, tau) * huber, axis=[1, 2])


def soft_value(z: tf.Tensor, q: tf.Tensor, temperature: float) -> tf.Tensor:
    """sum_a pi_a (z_a - temperature log pi_a), with pi = softmax(q / temperature).

    It is [B, N], from quantiles z of [B, A, N] and values q of [B, A].
    """
    log_pi = tf.nn.log_softmax(q / temperature)[..., None]
    return tf.reduce_sum(tf.exp(log_pi) * (z - temperature * log_pi), axis=1)


def munchausen_bonus(q: tf.Tensor, temperature: float, floor: float) -> tf.Tensor:
    """max(temperature log pi, floor) for each action, with that pi (Vieillard et al. 2020)."""
    return tf.maximum(temperature * tf.nn.log_softmax(q / temperature), floor)
