"""The graph of one shard: a slice of the shared state, and every operation on it.

Each client builds the same graph, and the server matches their variables by name. The first
shard also holds the counters, the trainers' states, the messages and whatever is not sliced.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.data.moments import Moments
from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.calls import Call, Ledger, Op, Variables, after, one_step, read
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.queues import UNBOUNDED, add_queue
from rl_suite.runtime.ps.quorum import add_quorum
from rl_suite.runtime.ps.shared_memory import ClientMemory
from rl_suite.runtime.ps.signals import EVERYONE
from rl_suite.runtime.ps.weights import add_mean, add_publication, add_reading, add_updates
from rl_suite.specs import Arrays
from rl_suite.training.shared import (
    SharedCounter,
    SharedMoments,
    SharedPart,
    SharedPeaks,
    SharedQueue,
    SharedState,
    SharedWeights,
)


def slice_of(part: SharedPart, arrays: Arrays, index: int, count: int) -> Arrays:
    """Shard `index`'s piece of each vector of weights. Every shard gets the whole of a scalar."""
    if not isinstance(part, SharedWeights) or count == 1:
        return arrays

    def piece(key: str, vector: np.ndarray) -> np.ndarray:
        if key in part.whole_keys:
            return vector[: 0 if index else None]
        return vector[len(vector) * index // count : len(vector) * (index + 1) // count]

    return {key: piece(key, array) if array.ndim else array for key, array in arrays.items()}


class Shard:
    """Shard `index` of `count`. `values` gives the shapes and types of the whole state."""

    def __init__(
        self,
        declared: SharedState,
        values: dict[str, Arrays],
        index: int,
        count: int,
        trainers: int,
        shared_memory: ClientMemory | None,
        signals: str | None,
    ) -> None:
        self.is_first, self.shared_memory, self._signals = index == 0, shared_memory, signals
        self.graph = tf.Graph()
        self._recipes: dict[tuple[Op, str], Callable[[Call], None]] = {}
        self._calls: dict[tuple[Op, str], Call] = {}
        self._initial_feeds: dict[str, Tensors] = {}
        self._variables: dict[str, Variables] = {}
        self._ledger: Ledger | None = None
        with self.graph.as_default():
            self._lock = tf.CriticalSection(shared_name="lock")
            if self.is_first:
                self._add_controls(trainers)
            for name, part in declared.items():
                if self.is_first or isinstance(part, SharedWeights):
                    self._add_variables(name, slice_of(part, values[name], index, count))
                    self._add_calls(name, part, values[name], trainers)
            self._add(Op.SNAPSHOT, "", lambda: {n: read(v) for n, v in self._variables.items()})
            self.initializer = tf.group([v.initializer for v in v1.global_variables()])
            self.uninitialized = v1.report_uninitialized_variables()

    def call(self, op: Op, name: str) -> Call:
        """It joins the graph when it is first wanted: a role makes few of them, and a server's
        work on each new one grows with the graph."""
        if (op, name) not in self._calls:
            is_rider = op in (Op.OBSERVE, Op.MOMENTS)
            means = (
                (None, None, None)
                if is_rider
                else (self._ledger, self.shared_memory, self._signals)
            )
            self.graph._unsafe_unfinalize()  # a monitored session has closed it
            with self.graph.as_default():
                self._recipes[op, name](call := Call(self._lock, *means))
            self._calls[op, name] = call
        return self._calls[op, name]

    def initial_feed(self, values: dict[str, Arrays], counters: Counters) -> dict[tf.Tensor, Any]:
        """Initial values are fed, since a large constant in the graph would leak on the server."""
        feed: dict[tf.Tensor, Any] = {
            placeholder: values[name][key]
            for name, placeholders in self._initial_feeds.items()
            for key, placeholder in placeholders.items()
        }
        return feed | ({self._initial_counters: counters} if self.is_first else {})

    def _add_variables(self, name: str, values: Arrays) -> None:
        feeds = {key: v1.placeholder(array.dtype, array.shape) for key, array in values.items()}
        self._initial_feeds[name] = feeds
        self._variables[name] = {
            key: v1.Variable(feed, name=f"{name}/{key}") for key, feed in feeds.items()
        }

    def _add_calls(self, name: str, part: SharedPart, whole: Arrays, trainers: int) -> None:
        variables, define = self._variables[name], partial(self._define, name=name)
        self._add(Op.PULL, name, lambda: read(variables))
        if isinstance(part, SharedWeights):
            add_reading(define, name, part, variables)
            if not part.is_averaged:
                add_updates(define, part, variables)
            elif self.is_first:
                add_quorum(define, name, part, variables, whole, part.quorum_of(trainers))
            else:
                define(Op.APPLY_MEAN)(partial(add_mean, part, variables))
        elif isinstance(part, SharedQueue):
            add_queue(define, name, variables)
        elif isinstance(part, SharedMoments):
            define(Op.MOMENTS)(one_step(lambda: read(variables)))
            define(Op.OBSERVE)(partial(_add_observe, variables))
        elif isinstance(part, SharedCounter):
            define(Op.ADVANCE)(partial(_add_advance, variables["count"]))
        elif isinstance(part, SharedPeaks):
            define(Op.RAISE)(partial(_add_raise, variables["peaks"]))
        else:
            define(Op.PUBLISH)(partial(add_publication, variables))

    def _add_controls(self, trainers: int) -> None:
        self._initial_counters = v1.placeholder(tf.int64, [len(Counters._fields)])
        messages = tf.queue.FIFOQueue(
            UNBOUNDED, [tf.int64, tf.string], [[], []], shared_name="messages"
        )
        self._ledger = Ledger(v1.Variable(self._initial_counters, name="counters"), messages)
        states = v1.Variable(tf.zeros([trainers], tf.int64), name="states")

        def drain() -> Tensors:
            # One consumer taking what is there never times out, and so never loses an item.
            steps, texts = messages.dequeue_many(messages.size())
            return {"steps": steps, "messages": texts}

        self._add(Op.SYNC, "", dict)
        self._add(Op.TRAINER_STATES, "", lambda: {"states": states.read_value()})
        self._add(Op.MESSAGES, "", drain)

        @self._define(Op.SET_TRAINER_STATE, "")
        def set_state(call: Call) -> None:
            state = tf.IndexedSlices(
                *(call.given(key, tf.int64, [1]) for key in ("state", "trainer"))
            )
            call.locked(lambda: {"stored": tf.identity(states.scatter_update(state))})
            call.notify(
                EVERYONE, tf.zeros([], tf.int64)
            )  # they may be waiting for one that is done
            call.answer({})

    def _define(self, op: Op, name: str) -> Callable[[Callable[[Call], None]], None]:
        return partial(self._recipes.__setitem__, (op, name))

    def _add(self, op: Op, name: str, step: Callable[[], dict[str, Any]]) -> None:
        self._define(op, name)(one_step(step))


def _add_advance(count: tf.Variable, call: Call) -> None:
    amount = call.given("amount")
    call.answer(call.locked(lambda: {"count": tf.identity(count.assign_add(amount))}))


def _add_raise(peaks: tf.Variable, call: Call) -> None:
    seen = call.given("peaks", peaks.dtype, peaks.shape)
    call.answer(call.locked(lambda: {"peaks": tf.identity(peaks.assign(tf.maximum(peaks, seen)))}))


def _add_observe(variables: Variables, call: Call) -> None:
    batch = call.given_like(variables)

    def observe() -> Tensors:
        merged = Moments(**read(variables)).merged(Moments(**batch))._asdict()
        stores = after([*merged.values()], lambda: [variables[k].assign(merged[k]) for k in merged])
        return after(stores, lambda: {key: tf.identity(merged[key]) for key in merged})

    call.answer(call.locked(observe))
