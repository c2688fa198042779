"""The first shard's calls for updates that average gradients: their sum, and their number."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.calls import Call, Define, Op, Variables, after, read
from rl_suite.runtime.ps.weights import given_rates, unless_known
from rl_suite.specs import Arrays
from rl_suite.training.shared import STALE, UPDATES, SharedWeights


def add_quorum(
    define: Define,
    name: str,
    part: SharedWeights,
    variables: Variables,
    whole: Arrays,
    quorum: int,
) -> None:
    """Both calls answer with the counts, and with the weights if they are past `version`.

    If an offer `completed` an update, `means` has what other shards need for the same one.

    Args:
        variables: this shard's slices, which are the start of the vectors in `whole`.
    """
    total = _Sum(name, part, variables, whole, quorum or part.batch or 1)
    keys = [*part.current_keys, *[STALE] * bool(quorum)]

    def newer(call: Call, version: tf.Tensor) -> Tensors:
        call.wait(name, variables[UPDATES], version + 1)
        values = call.locked(lambda: read(variables, keys))
        return unless_known(values, values[UPDATES], version)

    @define(Op.NEWER)
    def ask(call: Call) -> None:
        call.answer(newer(call, call.given("version")))

    @define(Op.OFFER)
    def offer(call: Call) -> None:
        gradients, rates = call.given_like(whole, part.networks), given_rates(call, part)
        version, count = call.given("version"), call.given("count")
        if quorum:  # nobody else has work until the update is made
            done = call.locked(
                lambda: total.apply(total.close(total.add(gradients, count, version)), rates)
            )
            call.notify(name, version + 1, done["completed"])
        else:  # others go on adding, and reading the weights, while the mean is whitened
            lock = tf.CriticalSection(shared_name=f"{name}.quorum/lock")
            added = lock.execute(lambda: total.add(gradients, count, version))
            closed = total.close(added)
            done = call.locked(lambda: total.apply(closed, rates))
        call.answer(newer(call, version) | done)


class _Sum:
    """It is not checkpointed: a restored server starts a round afresh.

    A quorum drops gradients of older weights. A batch takes them, and when one is overfilled the
    next is that much smaller, so that the number of updates does not depend on who sent what.
    """

    def __init__(
        self, name: str, part: SharedWeights, variables: Variables, whole: Arrays, size: int
    ) -> None:
        self._part, self._variables, self._size = part, variables, size
        self._count = v1.Variable(tf.zeros([], tf.int64), name=f"{name}.quorum/count")
        self._surplus = v1.Variable(tf.zeros([], tf.int64), name=f"{name}.quorum/surplus")
        self._sums = {
            key: v1.Variable(tf.fill(whole[key].shape, 0.0), name=f"{name}.quorum/{key}.sum")
            for key in part.networks
        }

    def add(self, gradients: Tensors, count: tf.Tensor, version: tf.Tensor) -> dict[str, Any]:
        """Adds the mean of `count` gradients, if they are fresh. Any `sums` are then complete."""
        variables, fresh = self._variables, count
        if self._part.quorum:
            fresh *= tf.cast(tf.equal(version, variables[UPDATES].read_value()), tf.int64)
        before, surplus = self._count.read_value(), self._surplus.read_value()
        total = before + fresh
        completed = total + surplus >= self._size
        added = self._grow(gradients, tf.cast(fresh, tf.float32), before > 0)
        stores = [self._count.assign(tf.where(completed, tf.zeros_like(total), total))]
        if self._part.quorum:
            stores.append(variables[STALE].assign_add(count - fresh))
        else:
            left = tf.where(completed, (total + surplus) % self._size, surplus)
            stores.append(self._surplus.assign(left))
        completed = after([added, *stores], lambda: tf.identity(completed))
        sums = self._if(completed, lambda: read(self._sums))
        return {"completed": completed, "total": tf.cast(total, tf.float32), "sums": sums}

    def close(self, added: dict[str, Any]) -> dict[str, Any]:
        """Turns complete sums into the `means` that an update follows."""

        def means() -> Tensors:
            found = {key: self._mean(key, added) for key in self._sums}
            return self._part.whitened(self._variables, found)

        return {"completed": added["completed"], "means": self._if(added["completed"], means)}

    def apply(self, closed: dict[str, Any], rates: Tensors) -> dict[str, Any]:
        variables, means = self._variables, closed["means"]

        def update() -> Tensors:
            own = {key: mean[: variables[key].shape[0]] for key, mean in means.items()}
            is_alone = {key: variables[key].shape == self._sums[key].shape for key in means}
            with tf.control_dependencies([self._part.update(variables, own, rates)]):
                return {k: tf.identity(means[k][: 0 if is_alone[k] else None]) for k in means}

        return closed | {"means": self._if(closed["completed"], update)}

    def _if(self, completed: tf.Tensor, vectors: Callable[[], Tensors]) -> Tensors:
        return tf.cond(completed, vectors, lambda: dict.fromkeys(self._sums, tf.zeros([0])))

    def _grow(self, gradients: Tensors, weight: tf.Tensor, has_begun: tf.Tensor) -> tf.Tensor:
        """One pass over each sum. A round's first gradient replaces it, which saves clearing it."""

        def grow(key: str) -> tf.Operation:
            return tf.raw_ops.ResourceApplyGradientDescent(
                var=self._sums[key].handle, alpha=-weight, delta=gradients[key]
            )

        def begin(key: str) -> tf.Operation:
            return self._sums[key].assign(weight * gradients[key], read_value=False)

        return tf.cond(
            has_begun,
            lambda: after([*map(grow, gradients)], lambda: tf.identity(weight)),
            lambda: after([*map(begin, gradients)], lambda: tf.identity(weight)),
        )

    def _mean(self, key: str, added: dict[str, Any]) -> tf.Tensor:
        whole, total = tf.ensure_shape(added["sums"][key], self._sums[key].shape), added["total"]
        if limit := self._part.max_norm:
            total = tf.maximum(total, tf.sqrt(2 * tf.nn.l2_loss(whole)) / limit)
        return whole * (1 / total)
