"""Optimisers whose state is a few flat variables, wherever those live.

Keras's optimisers own their state. These are given it, so that one update rule serves the
parameter servers' graph and a worker's `tf.function` alike.
"""

from collections.abc import Mapping

import tensorflow as tf

from rl_suite.schemas.algos import OptimizerSettings


def slots_of(settings: OptimizerSettings) -> tuple[str, ...]:
    """The running averages that the optimiser keeps."""
    return {"rmsprop": ("square",), "sgd": ()}.get(settings.name, ("mean", "square"))


def apply_gradient(
    settings: OptimizerSettings,
    weights: tf.Variable,
    slots: Mapping[str, tf.Variable],
    gradient: tf.Tensor,
    lr: tf.Tensor,
    count: tf.Tensor,
) -> tf.Operation:
    """Takes step number `count`, counted from 1, down the gradient."""
    shrunk = []
    if settings.shrinkage:
        shrunk = [weights.assign_sub(lr * settings.shrinkage * weights, read_value=False)]
    with tf.control_dependencies(shrunk):
        return _descend(settings, weights, slots, gradient, lr, tf.cast(count, tf.float32))


def _descend(
    settings: OptimizerSettings,
    weights: tf.Variable,
    slots: Mapping[str, tf.Variable],
    gradient: tf.Tensor,
    lr: tf.Tensor,
    step: tf.Tensor,
) -> tf.Operation:
    if settings.name in ("adam", "adamw"):
        return tf.raw_ops.ResourceApplyAdam(
            var=weights.handle,
            m=slots["mean"].handle,
            v=slots["square"].handle,
            beta1_power=settings.momentum**step,
            beta2_power=settings.decay**step,
            lr=lr,
            beta1=settings.momentum,
            beta2=settings.decay,
            epsilon=settings.epsilon,
            grad=gradient,
        )
    if settings.name == "rmsprop":
        square = slots["square"]
        average = settings.decay * square + (1 - settings.decay) * gradient**2
        gradient /= tf.sqrt(square.assign(average)) + settings.epsilon
    return weights.assign_sub(lr * gradient, read_value=False)
