"""The terms of an actor-critic's loss. Each is a mean over arrays of one shape."""

from collections.abc import Sequence

import tensorflow as tf

from rl_suite.losses.shapes import require_same_shape


def policy_gradient_loss(log_prob: tf.Tensor, advantage: tf.Tensor) -> tf.Tensor:
    """-A log pi(a), with A held constant."""
    require_same_shape(log_prob=log_prob, advantage=advantage)
    return -tf.reduce_mean(log_prob * tf.stop_gradient(advantage))


def importance_weight(log_prob: tf.Tensor, acting_log_prob: tf.Tensor) -> tf.Tensor:
    """min(pi(a) / mu(a), 2), for a step that an older policy mu took.

    A limit of 1 would leave a pull towards mu whenever the advantages are positive on average.
    """
    return tf.stop_gradient(tf.minimum(tf.exp(log_prob - acting_log_prob), 2))


def clipped_surrogate_loss(log_ratio: tf.Tensor, advantage: tf.Tensor, clip: float) -> tf.Tensor:
    """PPO's -min(r A, clip(r, 1 - clip, 1 + clip) A), for the ratio r of new pi(a) to old."""
    require_same_shape(log_ratio=log_ratio, advantage=advantage)
    ratio, advantage = tf.exp(log_ratio), tf.stop_gradient(advantage)
    clipped = tf.clip_by_value(ratio, 1 - clip, 1 + clip)
    return -tf.reduce_mean(tf.minimum(ratio * advantage, clipped * advantage))


def value_loss(value: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """(R - V)^2, with R held constant."""
    require_same_shape(value=value, target=target)
    return tf.reduce_mean((tf.stop_gradient(target) - value) ** 2)


def bounds_loss(mean: tf.Tensor, low: Sequence[float], high: Sequence[float]) -> tf.Tensor:
    """The squared distance from a Gaussian's mean to the box of actions, which is 0 inside it.

    Far outside, every sample is clipped to the same action, so no advantage can bring it back.
    """
    outside = tf.nn.relu(mean - high) + tf.nn.relu(low - mean)
    return tf.reduce_mean(tf.reduce_sum(outside**2, axis=-1))


def entropy_loss(entropy: tf.Tensor) -> tf.Tensor:
    """-H: descending it spreads the policy out."""
    return -tf.reduce_mean(entropy)


def barrier_weight(weight: tf.Tensor, entropy: tf.Tensor) -> tf.Tensor:
    """For `entropy_loss`, whose gradient is then that of -weight log(H + 0.01)."""
    return weight / tf.stop_gradient(tf.reduce_mean(entropy) + 0.01)
