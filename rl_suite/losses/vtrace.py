"""V-trace (Espeholt et al. 2018): targets from the episodes of an older policy."""

import tensorflow as tf

from rl_suite.losses.shapes import require_same_shape


def vtrace(
    v_tm1: tf.Tensor,
    r_t: tf.Tensor,
    v_t: tf.Tensor,
    discount_t: tf.Tensor,
    log_rho_tm1: tf.Tensor,
    lambda_: float = 1.0,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The value's targets and the policy's advantages, without gradients. All are [T, ...].

    With rho = min(1, pi(a) / mu(a)), for the learner's policy pi and the actor's mu:

        error = rho (r_t + discount_t v_t - v_tm1) + discount_t lambda rho error_next
        target = v_tm1 + error
        advantage = rho (r_t + discount_t target_next - v_tm1)
    """
    require_same_shape(
        v_tm1=v_tm1, r_t=r_t, v_t=v_t, discount_t=discount_t, log_rho_tm1=log_rho_tm1
    )
    v_tm1, r_t, v_t, log_rho_tm1 = map(tf.stop_gradient, (v_tm1, r_t, v_t, log_rho_tm1))
    rho = tf.exp(tf.minimum(log_rho_tm1, 0))
    delta = rho * (r_t + discount_t * v_t - v_tm1)
    none = tf.zeros_like(delta[0])
    carry = discount_t * lambda_ * rho
    error = tf.scan(lambda later, now: now[0] + now[1] * later, (delta, carry), none, reverse=True)
    error_next = tf.concat([error[1:], none[None]], axis=0)
    return v_tm1 + error, delta + rho * discount_t * error_next
