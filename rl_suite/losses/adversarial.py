"""The critic's loss of WGAN-GP (Gulrajani et al. 2017)."""

from collections.abc import Callable

import tensorflow as tf

from rl_suite.losses.shapes import require_same_shape


def gradient_penalty(
    critic: Callable[[tf.Tensor], tf.Tensor], real: tf.Tensor, fake: tf.Tensor, mix: tf.Tensor
) -> tf.Tensor:
    """The mean of (|grad D(x)| - 1)^2 at x = mix real + (1 - mix) fake. `mix` is [B]."""
    require_same_shape(real=real, fake=fake)
    between = fake + tf.reshape(mix, [-1] + [1] * (len(real.shape) - 1)) * (real - fake)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(between)
        scores = critic(between)
    slopes = tf.reshape(tape.gradient(scores, between), [real.shape[0], -1])
    return tf.reduce_mean((tf.sqrt(tf.reduce_sum(slopes**2, axis=1) + 1e-12) - 1) ** 2)
