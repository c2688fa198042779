"""A client's `MonitoredTrainingSession` with one shard."""

import functools
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.compat import v1

from rl_suite.runs import stopwatch
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.shard import Shard

CALL_TIMEOUT_SECONDS = 45
CONNECT_TIMEOUT_SECONDS = 600

_MISTAKEN_FOR_A_REPEAT = "The same RunGraph (Worker) request was received twice"
"""A server draws an id for each call from a 32-bit seed, and refuses one that matches any of its
last 100,000. That befalls one call in 43,000, before any of it has run. A call that really did
arrive twice is refused as `RunStep (Master)`."""

Riders: TypeAlias = Mapping[tuple[Op, str], Mapping[str, Any]]
"""Further operations in the same call, each with its inputs. They run in no particular order."""


class ServerLost(Exception):
    """A parameter server stopped answering."""


class Connection:
    """Opens a session and runs the shard's operations in it.

    Args:
        address: the server's, or None for state that lives in this process.
        initial_feed: given by the chief alone. It is called only if the shard is uninitialised,
            so a restarted chief leaves a healthy server as it is. Other clients wait for it.
        timeout: the seconds after which a call counts as lost.
    """

    def __init__(
        self,
        shard: Shard,
        address: str | None,
        hooks: Sequence[v1.train.SessionRunHook],
        initial_feed: Callable[[], Mapping[tf.Tensor, Any]] | None,
        timeout: float,
    ) -> None:
        def initialize(_: v1.train.Scaffold, session: v1.Session) -> None:
            if initial_feed and session.run(shard.uninitialized).size:
                session.run(shard.initializer, initial_feed())

        self._shard, self.shared_memory = shard, shard.shared_memory
        self._once = _ConnectOnce()
        deadline = time.monotonic() + CONNECT_TIMEOUT_SECONDS
        with shard.graph.as_default():
            scaffold = v1.train.Scaffold(
                init_op=tf.no_op(),
                init_fn=initialize,
                ready_op=shard.uninitialized,
                ready_for_local_init_op=shard.uninitialized,
                local_init_op=tf.no_op(),
                saver=v1.train.Saver([], allow_empty=True),
            )
            while True:
                try:
                    self._session = v1.train.MonitoredTrainingSession(
                        master=f"grpc://{address}" if address else "",
                        is_chief=initial_feed is not None,
                        scaffold=scaffold,
                        hooks=[self._once, *hooks],
                        config=_session_config(timeout),
                        max_wait_secs=0,  # its own wait polls only every 30 s
                    )
                    break
                except tf.errors.DeadlineExceededError:
                    if time.monotonic() > deadline:
                        raise ServerLost(f"Nobody initialised the server at {address}.") from None
                    time.sleep(0.2)

    @stopwatch.own.on("exchange")
    def call(
        self, op: Op, name: str, inputs: Mapping[str, Any], hooked: bool, riders: Riders
    ) -> dict[str, Any]:
        """Runs an operation. Hooks see it unless one of them is the caller, or has said stop."""
        call, shared_memory = self._shard.call, self.shared_memory
        feed = {
            placeholder: given[key]
            for which, given in {(op, name): inputs, **riders}.items()
            for key, placeholder in call(*which).inputs.items()
        }
        if shared_memory:
            feed = shared_memory.send(feed)
        fetches = call(op, name).outputs
        if riders:
            fetches = fetches | {"riders": {n: call(o, n).outputs["values"] for o, n in riders}}
        session = self._session if hooked and not self.should_stop() else self._once.session
        assert session is not None
        try:
            with self._shard.graph.as_default():
                results = session.run(fetches, feed)
        except (
            tf.errors.AbortedError,
            tf.errors.DeadlineExceededError,
            tf.errors.UnavailableError,
        ) as error:
            raise ServerLost(error.message) from error
        if shared_memory:
            shared_memory.receive(fetches["values"], results["values"])
        return results

    def should_stop(self) -> bool:
        return self._session.should_stop()

    def close(self) -> None:
        """Runs the hooks' `end`, then ends the session."""
        with self._shard.graph.as_default():
            self._session.close()


class _ConnectOnce(v1.train.SessionRunHook):
    """Turns off the session's own recovery, which would send a push to the server twice.

    Only a call that is known not to have run is sent again.
    """

    def __init__(self) -> None:
        self.session: v1.Session | None = None
        self._cause = ""

    def after_create_session(self, session: v1.Session, coord: tf.train.Coordinator) -> None:
        if self.session is not None:
            raise ServerLost(f"The connection to a parameter server was lost. {self._cause}")
        # This is below the hooks and the recovery, so they see a repeated call as one.
        session.run = functools.partial(self._run, session.run)
        self.session = session

    def _run(self, run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        while True:
            try:
                return run(*args, **kwargs)
            except tf.errors.OpError as error:
                if _MISTAKEN_FOR_A_REPEAT not in error.message:
                    self._cause = textwrap.shorten(error.message, 200)
                    raise


def _session_config(timeout: float) -> v1.ConfigProto:
    config = v1.ConfigProto(
        device_count={"GPU": 0},
        intra_op_parallelism_threads=1,
        inter_op_parallelism_threads=1,
        operation_timeout_in_ms=round(1000 * timeout),
    )
    # These graphs are small and already as they should run; optimising only delays the start.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config
