"""The graph of one shard: a slice of the shared state, and every operation on it.

Each client builds the same graph, and the server matches their variables by name. The first
shard also holds the counters, the trainers' states, the messages and whatever is not sliced.
"""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.data.moments import Moments
from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.quorum import Quorum, weights_if_newer
from rl_suite.runtime.ps.shared_memory import ClientMemory
from rl_suite.specs import Arrays
from rl_suite.training.shared import (
    UPDATES,
    SharedCounter,
    SharedLayerState,
    SharedQueue,
    SharedState,
    SharedWeights,
)

UNBOUNDED = -1
"""Each queue's own capacity. A full queue would block its writer, which holds the lock."""

Variables: TypeAlias = dict[str, tf.Variable]


class Op(Enum):
    """What a shard can do. `Store` has a method for each, which gives its inputs and result."""

    SYNC, TRAINER_STATES, SET_TRAINER_STATE, MESSAGES, SNAPSHOT = range(5)  # on the whole run
    PULL, WEIGHTS, POLICY, PUSH, PUBLISH = range(5, 10)  # on weights
    OFFER, NEWER, APPLY_MEAN = range(10, 13)  # on weights whose updates are means
    OBSERVE, ADVANCE, PUT, TAKE = range(13, 17)  # on moments, counters and queues


class Endpoints(NamedTuple):
    """Of one operation in the graph."""

    inputs: Tensors
    outputs: dict[str, Any]


def slice_of(array: np.ndarray, index: int, count: int) -> np.ndarray:
    """Shard `index`'s piece of a vector. Every shard gets the whole of a scalar."""
    if array.ndim == 0:
        return array
    return array[len(array) * index // count : len(array) * (index + 1) // count]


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
    ) -> None:
        self.is_first, self.shared_memory = index == 0, shared_memory
        self.graph = tf.Graph()
        self.operations: dict[tuple[Op, str], Endpoints] = {}
        self._initial_feeds: dict[str, Tensors] = {}
        self._variables: dict[str, Variables] = {}
        with self.graph.as_default():
            self._lock = tf.CriticalSection(shared_name="lock")
            if self.is_first:
                self._add_controls(trainers)
            for name, part in declared.items():
                if isinstance(part, SharedWeights):
                    own = {key: slice_of(a, index, count) for key, a in values[name].items()}
                    variables = self._add_variables(name, own)
                    acting = {
                        key: variables[key] for key in (*(part.acting or part.networks), UPDATES)
                    }
                    self._add(Op.POLICY, name, {}, functools.partial(_read, acting))
                    if self.is_first and part.is_averaged:
                        self._add_quorum(name, part, variables, values[name], trainers)
                    else:
                        self._add_weights(name, part, variables)
                elif self.is_first and isinstance(part, SharedQueue):
                    self._add_queue(name, self._add_variables(name, values[name]))
                elif self.is_first and isinstance(part, SharedCounter):
                    self._add_counter(name, self._add_variables(name, values[name])["count"])
                elif self.is_first and isinstance(part, SharedLayerState):
                    self._add_publish(name, self._add_variables(name, values[name]))
                elif self.is_first:
                    self._add_moments(name, self._add_variables(name, values[name]))
            self._add(
                Op.SNAPSHOT, "", {}, lambda: {n: _read(v) for n, v in self._variables.items()}
            )
            self.initializer = tf.group([v.initializer for v in v1.global_variables()])
            self.uninitialized = v1.report_uninitialized_variables()

    def initial_feed(self, values: dict[str, Arrays], counters: Counters) -> dict[tf.Tensor, Any]:
        """Initial values are fed, since a large constant in the graph would leak on the server."""
        feed: dict[tf.Tensor, Any] = {
            placeholder: values[name][key]
            for name, placeholders in self._initial_feeds.items()
            for key, placeholder in placeholders.items()
        }
        return feed | ({self._initial_counters: counters} if self.is_first else {})

    def _add_variables(self, name: str, values: Arrays) -> Variables:
        feeds = {key: v1.placeholder(array.dtype, array.shape) for key, array in values.items()}
        self._initial_feeds[name] = feeds
        self._variables[name] = {
            key: v1.Variable(feed, name=f"{name}/{key}") for key, feed in feeds.items()
        }
        self._add(Op.PULL, name, {}, functools.partial(_read, self._variables[name]))
        return self._variables[name]

    def _add_controls(self, trainers: int) -> None:
        self._initial_counters = v1.placeholder(tf.int64, [len(Counters._fields)])
        self._counters = v1.Variable(self._initial_counters, name="counters")
        self._queue = tf.queue.FIFOQueue(
            UNBOUNDED, [tf.int64, tf.string], [[], []], shared_name="messages"
        )
        states = v1.Variable(tf.zeros([trainers], tf.int64), name="states")
        trainer, state = v1.placeholder(tf.int32, [1]), v1.placeholder(tf.int64, [1])

        def drain() -> Tensors:
            # One consumer taking what is there never times out, and so never loses an item.
            steps, messages = self._queue.dequeue_many(self._queue.size())
            return {"steps": steps, "messages": messages}

        self._add(Op.SYNC, "", {}, dict)
        self._add(Op.TRAINER_STATES, "", {}, lambda: {"states": states.read_value()})
        self._add(Op.MESSAGES, "", {}, drain)
        self._add(
            Op.SET_TRAINER_STATE,
            "",
            {"trainer": trainer, "state": state},
            lambda: {
                "stored": tf.identity(states.scatter_update(tf.IndexedSlices(state, trainer)))
            },
        )

    def _add_weights(self, name: str, part: SharedWeights, variables: Variables) -> None:
        gradients = {key: self._input_like(key, variables[key]) for key in part.networks}
        rates = {key: v1.placeholder(tf.float32, []) for key in part.networks}
        step = gradients | {f"{key}.lr": rate for key, rate in rates.items()}
        version = v1.placeholder(tf.int64, [])

        current = {key: variables[key] for key in part.current_keys}

        def push() -> Tensors:
            with tf.control_dependencies([part.update(variables, gradients, rates)]):
                return _read(current)

        def apply_mean() -> Tensors:
            # A shard that missed an update takes the first one's count. A late one rewinds nothing.
            count = tf.maximum(version, variables[UPDATES].read_value() - 1)
            with (
                tf.control_dependencies([variables[UPDATES].assign(count)]),
                tf.control_dependencies([part.update(variables, gradients, rates)]),
            ):
                return _read({UPDATES: variables[UPDATES]})

        self._add(Op.WEIGHTS, name, {}, lambda: _read(current))
        if part.is_averaged:
            self._add(Op.APPLY_MEAN, name, step | {"version": version}, apply_mean)
        else:
            self._add(Op.PUSH, name, step, push)
            self._add_publish(name, variables)

    def _add_publish(self, name: str, variables: Variables) -> None:
        given = {key: self._input_like(key, v) for key, v in variables.items()}

        def publish() -> Tensors:
            # An input may lie in memory that its sender will write again.
            copies = {key: tf.raw_ops.DeepCopy(x=tensor) for key, tensor in given.items()}
            stores = [v.assign(copies[key], read_value=False) for key, v in variables.items()]
            with tf.control_dependencies(stores):
                return {"done": tf.identity(0)}

        self._add(Op.PUBLISH, name, given, publish)

    def _add_quorum(
        self, name: str, part: SharedWeights, variables: Variables, whole: Arrays, trainers: int
    ) -> None:
        gradients = {key: self._input_like(key, whole[key]) for key in part.networks}
        rates = {key: v1.placeholder(tf.float32, []) for key in part.networks}
        version, count = v1.placeholder(tf.int64, []), v1.placeholder(tf.int64, [])
        quorum = Quorum(name, part, variables, whole, part.quorum_of(trainers) or part.batch or 1)
        inputs = gradients | {f"{key}.lr": rate for key, rate in rates.items()}

        self._add(
            Op.NEWER,
            name,
            {"version": version},
            lambda: weights_if_newer(part, variables, version),
        )
        self._add(
            Op.OFFER,
            name,
            inputs | {"version": version, "count": count},
            lambda: quorum.offer(gradients, rates, version, count),
        )

    def _add_moments(self, name: str, variables: Variables) -> None:
        batch = {key: v1.placeholder(v.dtype, v.shape) for key, v in variables.items()}

        def observe() -> Tensors:
            merged = Moments(**_read(variables)).merged(Moments(**batch))._asdict()
            with tf.control_dependencies(merged.values()):
                return {key: tf.identity(variables[key].assign(merged[key])) for key in merged}

        self._add(Op.OBSERVE, name, batch, observe)

    def _add_counter(self, name: str, counter: tf.Variable) -> None:
        amount = v1.placeholder(tf.int64, [])
        self._add(
            Op.ADVANCE,
            name,
            {"amount": amount},
            lambda: {"count": tf.identity(counter.assign_add(amount))},
        )

    def _add_queue(self, name: str, totals: Variables) -> None:
        """Neither end ever blocks or times out, so no item can be lost on the server."""
        queue = tf.queue.FIFOQueue(UNBOUNDED, [tf.string], [[]], shared_name=f"{name}.queue")
        items = v1.placeholder(tf.string, [None])
        capacity, least, most = (v1.placeholder(tf.int32, []) for _ in range(3))

        def put() -> Tensors:
            room = tf.maximum(capacity - queue.size(), 0)
            accepted = tf.minimum(room, tf.size(items))
            total = totals["put"].assign_add(tf.cast(accepted, tf.int64))
            with tf.control_dependencies([queue.enqueue_many([items[:accepted]]), total]):
                return {"accepted": tf.identity(accepted), "room": room - accepted}

        def take() -> Tensors:
            waiting = queue.size()
            taken = tf.where(waiting >= least, tf.minimum(waiting, most), 0)
            with tf.control_dependencies([totals["taken"].assign_add(tf.cast(taken, tf.int64))]):
                return {"items": queue.dequeue_many(taken), "waiting": waiting}

        self._add(Op.PUT, name, {"items": items, "capacity": capacity}, put)
        self._add(Op.TAKE, name, {"least": least, "most": most}, take)

    def _add(self, op: Op, name: str, inputs: Tensors, body: Callable[[], dict[str, Any]]) -> None:
        """Adds an operation that holds the shard's lock, so no snapshot sees it half done.

        On the first shard it also adds to the counters and posts messages: counting costs no
        call of its own, and the counters always agree with the weights.
        """
        if self.is_first:
            inputs = inputs | {
                "tally": v1.placeholder(tf.int64, self._counters.shape),
                "post": v1.placeholder(tf.string, [None]),
            }

        def locked() -> dict[str, Any]:
            outputs: dict[str, Any] = {"values": body()}
            if self.is_first:
                counters = tf.identity(self._counters.assign_add(inputs["tally"]))
                stamps = tf.fill(tf.shape(inputs["post"]), counters[0])
                with tf.control_dependencies([self._queue.enqueue_many([stamps, inputs["post"]])]):
                    outputs["counters"] = tf.identity(counters)
            return outputs

        outputs = self._lock.execute(locked)
        for key, value in outputs["values"].items():
            if self.shared_memory and _is_weights(value):
                outputs["values"][key] = self.shared_memory.outbound(key, value)
        self.operations[op, name] = Endpoints(inputs, outputs)

    def _input_like(self, key: str, like: np.ndarray | tf.Variable) -> tf.Tensor:
        if self.shared_memory and _is_weights(like):
            return self.shared_memory.inbound(key, like.shape[0])
        return v1.placeholder(like.dtype, like.shape)


def _is_weights(value: Any) -> bool:
    """Or a vector of the same kind, such as a gradient."""
    return not isinstance(value, dict) and value.dtype == np.float32


def _read(variables: Variables) -> Tensors:
    return {key: variable.read_value() for key, variable in variables.items()}
