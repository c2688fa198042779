"""The first shard's graph for synchronous updates: a sum of fresh gradients, and their number."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.algorithms.shared import STALE, UPDATES, SharedWeights
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays


class Quorum:
    """The sum is not checkpointed: a restored server starts a round afresh.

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
        variables = self._variables
        fresh = count * tf.cast(tf.equal(version, variables[UPDATES].read_value()), tf.int64)
        weight = tf.cast(fresh, tf.float32)
        before = self._count.read_value()
        total = before + fresh
        completed = total >= self._size

        # The first gradient of a round replaces the old sum, which saves a pass to clear it.
        new = {key: weight * gradient for key, gradient in gradients.items()}
        sums = tf.cond(before > 0, lambda: {k: new[k] + self._sums[k] for k in new}, lambda: new)

        def keep() -> Tensors:
            with tf.control_dependencies([v.assign(sums[key]) for key, v in self._sums.items()]):
                return {key: tf.identity(tf.zeros([0])) for key in sums}

        def update() -> Tensors:
            means = {key: each / tf.cast(total, tf.float32) for key, each in sums.items()}
            own = {key: mean[: variables[key].shape[0]] for key, mean in means.items()}
            with tf.control_dependencies([self._part.update(variables, own, rates)]):
                return {
                    key: tf.identity(mean[: 0 if mean.shape == own[key].shape else None])
                    for key, mean in means.items()
                }

        means = tf.cond(completed, update, keep)
        stores = [
            variables[STALE].assign_add(count - fresh),
            self._count.assign(tf.where(completed, tf.zeros_like(total), total)),
        ]
        with tf.control_dependencies([*means.values(), *stores]):
            answer = weights_if_newer(self._part, variables, version)
        return answer | {"completed": completed, "means": means}


def weights_if_newer(
    part: SharedWeights, variables: Mapping[str, tf.Variable], version: tf.Tensor
) -> dict[str, Any]:
    """The counts, and the weights and targets. Those are empty if `version` is still current."""
    counts = {key: variables[key].read_value() for key in (UPDATES, STALE)}
    is_newer = tf.cast(tf.not_equal(counts[UPDATES], version), tf.int32)
    return counts | {
        key: variables[key].read_value()[: is_newer * variables[key].shape[0]]
        for key in part.weight_keys
    }
