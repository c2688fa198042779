"""The goal-following terms of FeUdal Networks. Arrays are [T, N, ...] unless they say otherwise."""

import tensorflow as tf

from rl_suite.losses.shapes import require_same_shape

EPSILON = 1e-8


def cosine(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Over the last axis. It is 0, with a finite gradient, where either has no length."""
    lengths = tf.reduce_sum(a * a, axis=-1) * tf.reduce_sum(b * b, axis=-1)
    return tf.reduce_sum(a * b, axis=-1) * tf.math.rsqrt(lengths + EPSILON)


def intrinsic_reward(s_t: tf.Tensor, s_past: tf.Tensor, g_past: tf.Tensor) -> tf.Tensor:
    """(1 / c) sum over i of cos(s_t - s_(t-i), g_(t-i)), from `s_t` [N, d] and pasts [N, c, d].

    A goal from before the episode's start is 0, and so adds nothing.
    """
    return tf.reduce_mean(cosine(s_t[:, None] - s_past, g_past), axis=1)


def manager_loss(
    s_t: tf.Tensor,
    g_t: tf.Tensor,
    advantage_t: tf.Tensor,
    first_t: tf.Tensor,
    own_t: tf.Tensor,
    horizon: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The means of -A cos(s_(t+c) - s_t, g_t) and of the cosine. Only the goals get a gradient.

    Left out are the last c steps, spans that cross a reset, and goals that were not the
    manager's `own_t`.
    """
    require_same_shape(advantage_t=advantage_t, first_t=first_t, own_t=own_t)
    episode = tf.cumsum(tf.cast(first_t, tf.int32))
    counts = tf.cast((episode[horizon:] == episode[:-horizon]) & own_t[:-horizon], tf.float32)
    weights = counts / tf.maximum(tf.reduce_sum(counts), 1)
    cosines = weights * cosine(tf.stop_gradient(s_t[horizon:] - s_t[:-horizon]), g_t[:-horizon])
    loss = -tf.reduce_sum(tf.stop_gradient(advantage_t[:-horizon]) * cosines)
    return loss, tf.reduce_sum(cosines)
