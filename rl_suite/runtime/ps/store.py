"""A process's access to the shared state, which it sees whole however many shards hold it."""

import functools
import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.shared import UPDATES, SharedState, SharedWeights
from rl_suite.runtime.ps.connection import CALL_TIMEOUT_SECONDS, Connection
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.shard import Shard, slice_of
from rl_suite.runtime.ps.shared_memory import ClientMemory, MemoryHandle
from rl_suite.specs import Arrays

Restore = Callable[[dict[str, Arrays]], tuple[dict[str, Arrays], Counters]]

LAGGARD_SECONDS = 1.0
"""How long a reader waits for all shards to have a synchronous update. Its sender may be dead."""


class Store:
    """Connects to every shard.

    Args:
        addresses: one per shard; None for a shard in this process.
        hooks: for the first shard's session, which holds the counters.
        restore: the chief's. From a new run's values, those to give servers that have none.
        hang_seconds: a silent server is given up before this process would count as stuck.
        handles: by address, of the servers on this host.
    """

    def __init__(
        self,
        declared: SharedState,
        addresses: Sequence[str | None],
        trainers: int,
        hooks: Sequence[tf.compat.v1.train.SessionRunHook] = (),
        restore: Restore | None = None,
        hang_seconds: float | None = None,
        handles: Mapping[str | None, MemoryHandle] | None = None,
    ) -> None:
        self.counters = Counters()
        """As of the last call."""
        self.declared = declared
        self._count = len(addresses)
        self._tally = np.zeros(len(Counters._fields), np.int64)
        self._post: list[str] = []
        fresh = {name: part.initial_values() for name, part in declared.items()}
        restore_once = functools.cache(lambda: restore(fresh)) if restore else None
        longest = max((a.size for arrays in fresh.values() for a in arrays.values()), default=0)

        def connect(index: int) -> Connection:
            shared_memory = ClientMemory.if_useful((handles or {}).get(addresses[index]), longest)
            shard = Shard(declared, fresh, index, self._count, trainers, shared_memory)

            def feed() -> dict[tf.Tensor, Any]:
                assert restore_once
                values, counters = restore_once()
                own = {name: self._slice(name, arrays, index) for name, arrays in values.items()}
                return shard.initial_feed(own, counters)

            own_hooks = hooks if shard.is_first else ()
            patience = max(CALL_TIMEOUT_SECONDS, 0.75 * (hang_seconds or 3600))
            own_feed = feed if restore else None
            return Connection(shard, addresses[index], own_hooks, own_feed, patience)

        self._connections = [connect(index) for index in range(self._count)]
        self.control("sync")

    @property
    def has_news(self) -> bool:
        """Whether counts are waiting for the next call."""
        return bool(self._tally.any())

    def count(self, amounts: Counters) -> None:
        """Adds to the counters with the next call."""
        self._tally += amounts

    def post(self, message: Mapping[str, Any]) -> None:
        """Sends the chief a message with the next call."""
        self._post.append(json.dumps(message))

    def control(self, operation: str, hooked: bool = True, **inputs: Any) -> dict[str, Any]:
        """Runs an operation on the first shard, taking along the counts and messages."""
        inputs |= {"tally": self._tally, "post": np.array(self._post, object)}
        self._tally, self._post = np.zeros_like(self._tally), []
        outputs = self._connections[0].call(operation, inputs, hooked)
        # x
        self.counters = Counters(*map(max, outputs["counters"].tolist(), self.counters))
        return outputs["values"]

    def exchange(self, verb: str, name: str, inputs: Arrays | None = None) -> Arrays:
        """Runs an operation on shared state: one call to each shard that holds some of it."""
        operation, inputs = f"{verb} {name}", inputs or {}
        pieces = [self.control(operation, True, **self._slice(name, inputs, 0))]
        if isinstance(part := self.declared[name], SharedWeights):
            if part.is_averaged:
                return self._complete(operation, pieces[0])
            pieces += [
                connection.call(operation, self._slice(name, inputs, index))["values"]
                for index, connection in enumerate(self._connections[1:], 1)
            ]
        return _join(pieces)

    def offer(self, name: str, version: np.ndarray, inputs: Arrays, count: int) -> Arrays | None:
        """Adds gradients of update `version` to a quorum. Returns the weights, if they are newer.

        The first shard sums whole gradients, so that all shards apply the mean of the same ones.
        """
        answer = self.control(f"offer {name}", True, **inputs, version=version, count=count)
        means = answer.pop("means")
        if answer.pop("completed"):
            for index, connection in enumerate(self._connections[1:], 1):
                own = self._slice(name, inputs | means, index)
                connection.call(f"follow {name}", own | {"version": answer[UPDATES] - 1})
        return None if answer[UPDATES] == version else self._complete(f"weights {name}", answer)

    def newer(self, name: str, version: np.ndarray) -> Arrays | None:
        """The weights under a quorum, if they are past update `version`."""
        answer = self.control(f"newer {name}", version=version)
        return None if answer[UPDATES] == version else self._complete(f"weights {name}", answer)

    def snapshot(self) -> dict[str, Arrays]:
        """All shared arrays, with `counters` left as of that moment. Safe to call from a hook."""
        shards = [self.control("snapshot", hooked=False)]
        shards += [other.call("snapshot", {})["values"] for other in self._connections[1:]]
        return {name: _join([s[name] for s in shards if name in s]) for name in self.declared}

    def should_stop(self) -> bool:
        return self._connections[0].should_stop()

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _complete(self, operation: str, first: Arrays) -> Arrays:
        """Joins the first shard's piece with the others', once they have caught up with it."""
        pieces, deadline = [first], time.monotonic() + LAGGARD_SECONDS
        for connection in self._connections[1:]:
            piece = connection.call(operation, {})["values"]
            while piece[UPDATES] < first[UPDATES] and time.monotonic() < deadline:
                time.sleep(0.001)
                piece = connection.call(operation, {})["values"]
            pieces.append(piece)
        return _join(pieces)

    def _slice(self, name: str, arrays: Arrays, index: int) -> Arrays:
        if not isinstance(self.declared[name], SharedWeights):
            return arrays
        return {key: slice_of(array, index, self._count) for key, array in arrays.items()}


def _join(pieces: Sequence[Arrays]) -> Arrays:
    if len(pieces) == 1:
        return pieces[0]
    return {
        key: first if first.ndim == 0 else np.concatenate([piece[key] for piece in pieces])
        for key, first in pieces[0].items()
    }
