"""The first shard's graph for updates that average gradients: their sum, and their number."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays
from rl_suite.training.shared import STALE, UPDATES, SharedWeights


class Quorum:
    """The sum is not checkpointed: a restored server starts a round afresh.

    A quorum drops gradients of older weights. A batch takes them, and when one is overfilled the
    next is that much smaller, so that the number of updates does not depend on who sent what.

    Args:
        variables: this shard's slices, which are the start of the vectors in `whole`.
    """

    def __init__(
        self,
        name: str,
        part: SharedWeights,
        variables: Mapping[str, tf.Variable],
        whole: Arrays,
        size: int,
    ) -> None:
        self._part, self._variables, self._size = part, variables, size
        self._count = v1.Variable(tf.zeros([], tf.int64), name=f"{name}.quorum/count")
        self._surplus = v1.Variable(tf.zeros([], tf.int64), name=f"{name}.quorum/surplus")
        self._sums = {
            key: v1.Variable(tf.fill(whole[key].shape, 0.0), name=f"{name}.quorum/{key}.sum")
            for key in part.networks
        }

    def offer(
        self, gradients: Tensors, rates: Tensors, version: tf.Tensor, count: tf.Tensor
    ) -> dict[str, Any]:
        """Adds the mean of `count` gradients if they are fresh, and updates if that is enough.

        If it `completed` the quorum, `means` has what other shards need for the same update.
        """
        part, variables = self._part, self._variables
        fresh = count
        if part.quorum:
            fresh *= tf.cast(tf.equal(version, variables[UPDATES].read_value()), tf.int64)
        before, surplus = self._count.read_value(), self._surplus.read_value()
        total = before + fresh
        completed = total + surplus >= self._size
        added = self._add(gradients, tf.cast(fresh, tf.float32), before > 0)

        def update() -> Tensors:
            means = {key: self._mean(key, tf.cast(total, tf.float32)) for key in gradients}
            own = {key: mean[: variables[key].shape[0]] for key, mean in means.items()}
            with tf.control_dependencies([part.update(variables, own, rates)]):
                return {
                    key: tf.identity(mean[: 0 if mean.shape == own[key].shape else None])
                    for key, mean in means.items()
                }

        with tf.control_dependencies([added]):
            means = tf.cond(completed, update, lambda: dict.fromkeys(gradients, tf.zeros([0])))
        stores = [self._count.assign(tf.where(completed, tf.zeros_like(total), total))]
        if part.quorum:
            stores.append(variables[STALE].assign_add(count - fresh))
        else:
            left = tf.where(completed, (total + surplus) % self._size, surplus)
            stores.append(self._surplus.assign(left))
        with tf.control_dependencies([*means.values(), *stores]):
            answer = weights_if_newer(part, variables, version)
        return answer | {"completed": completed, "means": means}

    def _add(self, gradients: Tensors, weight: tf.Tensor, has_begun: tf.Tensor) -> tf.Tensor:
        """One pass over each sum. A round's first gradient replaces it, which saves clearing it."""

        def after(steps: list[tf.Operation]) -> tf.Tensor:
            with tf.control_dependencies(steps):
                return tf.identity(weight)

        def grow(key: str) -> tf.Operation:
            return tf.raw_ops.ResourceApplyGradientDescent(
                var=self._sums[key].handle, alpha=-weight, delta=gradients[key]
            )

        def begin(key: str) -> tf.Operation:
            return self._sums[key].assign(weight * gradients[key], read_value=False)

        return tf.cond(
            has_begun,
            lambda: after([*map(grow, gradients)]),
            lambda: after([*map(begin, gradients)]),
        )

    def _mean(self, key: str, total: tf.Tensor) -> tf.Tensor:
        whole = self._sums[key].read_value()
        if limit := self._part.max_norm:
            total = tf.maximum(total, tf.sqrt(2 * tf.nn.l2_loss(whole)) / limit)
        return whole * (1 / total)


def weights_if_newer(
    part: SharedWeights, variables: Mapping[str, tf.Variable], version: tf.Tensor
) -> dict[str, Any]:
    """The counts, and the weights and targets. Those are empty if `version` is still current."""
    counts = {key: variables[key].read_value() for key in (UPDATES, STALE) if key in variables}
    is_newer = tf.cast(tf.not_equal(counts[UPDATES], version), tf.int32)
    return counts | {
        key: variables[key].read_value()[: is_newer * variables[key].shape[0]]
        for key in part.weight_keys
    }
