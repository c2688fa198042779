"""The calls that a shard answers, and the means by which each is built from steps."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.shared_memory import ClientMemory
from rl_suite.runtime.ps.signals import signal

Variables: TypeAlias = dict[str, tf.Variable]


class Op(Enum):
    """What a shard can do. `Store` has a method for each, which gives its inputs and result."""

    SYNC, TRAINER_STATES, SET_TRAINER_STATE, MESSAGES, SNAPSHOT = range(5)  # on the whole run
    PULL, WEIGHTS, POLICY, PUSH, PUBLISH, PUBLISH_POLICY, CALL_ROUND = range(5, 12)  # on weights
    OFFER, NEWER, APPLY_MEAN = range(12, 15)  # on weights whose updates are means
    RAISE, ADVANCE, PUT, ROOM, TAKE = range(15, 20)  # on peaks, counters and queues
    OBSERVE, MOMENTS = range(20, 22)  # on moments. These only ever join another call


class Ledger(NamedTuple):
    """What the first shard keeps of the whole run."""

    counters: tf.Variable
    messages: tf.queue.FIFOQueue


class Call:
    """An operation in a shard's graph. Its steps run in the order in which they are added.

    With a `ledger`, its first locked step also adds to the counters and posts messages: counting
    costs no call of its own, and the counters always agree with the weights.

    Args:
        signals: the token of the server's `ServerSignals`. Without one, nothing waits.
    """

    def __init__(
        self,
        lock: tf.CriticalSection,
        ledger: Ledger | None,
        memory: ClientMemory | None,
        signals: str | None,
    ) -> None:
        self.inputs: Tensors = {}
        self.outputs: dict[str, Any] = {"values": {}}
        self.memory = memory
        self._lock, self._ledger, self._signals = lock, ledger, signals
        self._before: list[tf.Tensor] = []

    def given(self, key: str, dtype: Any = tf.int64, shape: Any = ()) -> tf.Tensor:
        """One of its inputs."""
        if self.memory and self.memory.carries(dtype, shape):
            self.inputs[key] = self.memory.inbound(key, shape[0])
        else:
            self.inputs[key] = v1.placeholder(dtype, shape)
        return self.inputs[key]

    def given_like(self, values: Any, keys: Any = None) -> Tensors:
        return {
            key: self.given(key, values[key].dtype, values[key].shape) for key in keys or values
        }

    def then(self, step: Callable[[], Any]) -> Any:
        with tf.control_dependencies(self._before):
            result = step()
        self._before = tf.nest.flatten(result) or self._before
        return result

    def locked(self, step: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """A step that holds the shard's lock, so that no snapshot sees it half done."""
        ledger, news = self._ledger, None
        if ledger and "counters" not in self.outputs:
            tally = self.given("tally", tf.int64, ledger.counters.shape)
            news = tally, self.given("post", tf.string, [None])

        def with_counters() -> dict[str, Any]:
            outputs: dict[str, Any] = {"values": step()}
            if ledger and news:
                counters = tf.identity(ledger.counters.assign_add(news[0]))
                stamps = tf.fill(tf.shape(news[1]), counters[0])
                with tf.control_dependencies([ledger.messages.enqueue_many([stamps, news[1]])]):
                    outputs["counters"] = tf.identity(counters)
            elif ledger:
                outputs["counters"] = ledger.counters.read_value()
            return outputs

        outputs = self.then(lambda: self._lock.execute(with_counters))
        self.outputs |= {key: outputs[key] for key in outputs.keys() & {"counters"}}
        return outputs["values"]

    def wait(self, topic: str, count: tf.Variable, wanted: tf.Tensor) -> None:
        """Until another call notifies that `count` is as `wanted`, or for the input `patience`."""
        if token := self._signals:
            if not self._before:  # its news must not wait too
                self.locked(dict)
            seconds = self.given("patience", tf.float32)
            self._if(
                lambda: (count.read_value() < wanted) & (seconds > 0),
                lambda: signal(token, topic, wanted, seconds),
            )

    def notify(self, topic: str, level: tf.Tensor, has_risen: tf.Tensor | bool = True) -> None:
        if token := self._signals:
            self._if(lambda: tf.identity(has_risen), lambda: signal(token, topic, level, 0.0))

    def answer(self, values: dict[str, Any]) -> None:
        """The last step."""
        for key, value in values.items():
            if (
                self.memory
                and tf.is_tensor(value)
                and self.memory.carries(value.dtype, value.shape)
            ):
                value = self.memory.outbound(key, value)
            self.outputs["values"][key] = value
        self.outputs["done"] = tf.group(self._before)

    def _if(self, condition: Callable[[], tf.Tensor], step: Callable[[], tf.Tensor]) -> None:
        self.then(lambda: tf.cond(condition(), step, lambda: tf.constant(False)))


Define: TypeAlias = Callable[[Op], Callable[[Callable[[Call], None]], None]]
"""Gives a decorator for the function that adds a call's steps, once that call is first made."""


def one_step(step: Callable[[], dict[str, Any]]) -> Callable[[Call], None]:
    """A call that has no inputs."""
    return lambda call: call.answer(call.locked(step))


def read(variables: Variables, keys: Any = None) -> Tensors:
    return {key: variables[key].read_value() for key in keys or variables}


def after(steps: list[Any], step: Callable[[], Any]) -> Any:
    with tf.control_dependencies(steps):
        return step()
