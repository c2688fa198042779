"""A process's access to the shared state, which it sees whole however many shards hold it."""

import functools
import json
import math
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from rl_suite.data.moments import Moments
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.connection import CALL_TIMEOUT_SECONDS, Connection
from rl_suite.runtime.ps.counters import Counters, TrainerState
from rl_suite.runtime.ps.queues import pack_in_parts, unpack
from rl_suite.runtime.ps.shard import Shard, slice_of
from rl_suite.runtime.ps.shared_memory import SHORTEST, ClientMemory, MemoryHandle
from rl_suite.runtime.ps.statistics import Statistics
from rl_suite.specs import Arrays
from rl_suite.training.shared import ROUND, UPDATES, SharedState, SharedWeights, layer_states

Restore = Callable[[dict[str, Arrays]], tuple[dict[str, Arrays], Counters]]

LAGGARD_SECONDS = 1.0
"""How long a reader waits for all shards to have a synchronous update. Its sender may be dead."""

PATIENCE_SECONDS = 1.0
"""The longest that a call waits on the server. Its caller then looks after its other duties."""


class Store:
    """Connects to every shard.

    Args:
        addresses: one per shard; None for a shard in this process.
        hooks: for the first shard's session, which holds the counters.
        restore: the chief's. From a new run's values, those to give servers that have none.
        hang_seconds: a silent server is given up before this process would count as stuck.
        handles: by address, of the servers on this host.
        signals: the token of the first server's `ServerSignals`. Without it, no call waits.
    """

    def __init__(
        self,
        declared: SharedState,
        addresses: Sequence[str | None],
        trainers: int,
        hooks: Sequence[tf.compat.v1.train.SessionRunHook] = (),
        restore: Restore | None = None,
        hang_seconds: float | None = None,
        handles: Mapping[Any, MemoryHandle | None] = {},
        signals: str | None = None,
    ) -> None:
        self.counters = Counters()
        """As of the last call."""
        self.declared = declared = {**declared, **layer_states(declared)}
        self._count = len(addresses)
        self._tally: list[Counters] = []
        self._post: list[str] = []
        self._statistics = Statistics(declared, defers=addresses[0] is not None)
        self._patience = min(PATIENCE_SECONDS, (hang_seconds or math.inf) / 4)
        fresh = {name: part.initial_values() for name, part in declared.items()}
        restore_once = functools.cache(lambda: restore(fresh)) if restore else None
        longest = max((a.size for arrays in fresh.values() for a in arrays.values()), default=0)

        def connect(index: int) -> Connection:
            shared_memory = ClientMemory.if_possible(handles.get(addresses[index]), longest)
            token = None if index else signals
            shard = Shard(declared, fresh, index, self._count, trainers, shared_memory, token)

            def feed() -> dict[tf.Tensor, Any]:
                assert restore_once
                values, counters = restore_once()
                own = {name: self._slice(name, arrays, index) for name, arrays in values.items()}
                return shard.initial_feed(own, counters)

            own_hooks = hooks if shard.is_first else ()
            timeout = max(CALL_TIMEOUT_SECONDS, 0.75 * (hang_seconds or 3600))
            own_feed = feed if restore else None
            return Connection(shard, addresses[index], own_hooks, own_feed, timeout)

        self._connections = [connect(index) for index in range(self._count)]
        self._call(Op.SYNC, statistics=[*self._statistics.names])
        self._statistics.fresh.clear()

    @property
    def has_news(self) -> bool:
        """Whether counts are waiting for the next call."""
        return any(map(any, self._tally))

    def count(self, amounts: Counters) -> None:
        """Adds to the counters with the next call."""
        self._tally.append(amounts)

    def post(self, message: Mapping[str, Any]) -> None:
        """Sends the chief a message with the next call."""
        self._post.append(json.dumps(message))

    def sync(self) -> None:
        """Only does what every call does: it sends counts and messages, and gets `counters`."""
        self._call(Op.SYNC)

    def trainer_states(self) -> list[TrainerState]:
        return [*map(TrainerState, self._call(Op.TRAINER_STATES)["states"])]

    def set_trainer_state(self, trainer: int, state: TrainerState) -> None:
        self._call(Op.SET_TRAINER_STATE, "", {"trainer": [trainer], "state": [state.value]})

    def messages(self) -> list[tuple[int, dict[str, Any]]]:
        """Takes those that were posted, each with the step at which it reached the server."""
        found = self._call(Op.MESSAGES, hooked=False)
        return list(zip(found["steps"].tolist(), map(json.loads, found["messages"]), strict=True))

    def snapshot(self) -> dict[str, Arrays]:
        """All shared arrays, with `counters` left as of that moment. Safe to call from a hook."""
        shards = [self._call(Op.SNAPSHOT, shard=n, hooked=False) for n in range(self._count)]
        return {name: _join([s[name] for s in shards if name in s]) for name in self.declared}

    def read(self, name: str, what: Literal[Op.PULL, Op.WEIGHTS, Op.POLICY] = Op.PULL) -> Arrays:
        """See the methods of these names in `training.roles.Context`."""
        if name in self._statistics.names:
            if name not in self._statistics.fresh:
                self._call(Op.SYNC, statistics=[name])
            self._statistics.fresh.remove(name)
            return self._statistics.known[name]._asdict()
        if isinstance(part := self.declared[name], SharedWeights) and part.is_averaged:
            return self._with_other_shards(what, name, self._call(what, name))
        statistics = self._statistics.of_the_policy * (what is Op.POLICY)
        return self._on_every_shard(what, name, {}, statistics)

    def next_round(self, name: str, known: int) -> Arrays | None:
        """The acting weights of a round other than that one, if it is called soon enough."""
        inputs, statistics = {"known": known, "patience": math.inf}, self._statistics.of_the_policy
        first = self._call(Op.POLICY, name, inputs, statistics=statistics)
        if first[ROUND] == known:
            return None
        others = (self._call(Op.POLICY, name, {"known": -1}, n) for n in range(1, self._count))
        return _join([first, *others])

    def call_round(self, name: str, renews: bool, amount: int) -> int:
        """Adds to the count of rounds, which it returns. If it `renews`, their weights are new."""
        inputs = {"renews": renews, "amount": amount}
        for shard in range(1, self._count):  # the actors are waiting at the first
            self._call(Op.CALL_ROUND, name, inputs, shard)
        statistics = self._statistics.of_the_policy
        return int(self._call(Op.CALL_ROUND, name, inputs, statistics=statistics)[ROUND])

    def push(self, name: str, gradients: Arrays, rates: Mapping[str, float]) -> Arrays:
        return self._on_every_shard(Op.PUSH, name, gradients | _as_inputs(rates))

    def publish(self, name: str, values: Arrays) -> None:
        is_policy = values.keys() == set(getattr(self.declared[name], "policy_keys", ()))
        self._on_every_shard(Op.PUBLISH_POLICY if is_policy else Op.PUBLISH, name, values)

    def offer(
        self,
        name: str,
        gradients: Arrays,
        rates: Mapping[str, float],
        version: int,
        count: int,
        patience: float = 0,
    ) -> Arrays | None:
        """Adds gradients of update `version` to a quorum. Then it is `newer`.

        The first shard sums whole gradients, so that all shards apply the mean of the same ones.
        """
        inputs = gradients | _as_inputs(rates)
        terms = {"version": version, "count": count, "patience": patience}
        answer = self._call(Op.OFFER, name, inputs | terms)
        means = answer.pop("means")
        for shard in range(1, self._count) if answer.pop("completed") else ():
            own = self._slice(name, inputs | means, shard) | {"version": answer[UPDATES] - 1}
            self._call(Op.APPLY_MEAN, name, own, shard)
        return self._if_newer(name, version, answer)

    def newer(self, name: str, version: int, patience: float = 0) -> Arrays | None:
        """The weights under a quorum, if they are past update `version` within so many seconds."""
        answer = self._call(Op.NEWER, name, {"version": version, "patience": patience})
        return self._if_newer(name, version, answer)

    def observe(self, name: str, batch: Moments) -> Moments:
        if not self._statistics.add(name, batch):
            self.sync()
        return self._statistics.known[name]

    def raise_peaks(self, name: str, values: np.ndarray) -> np.ndarray:
        return self._call(Op.RAISE, name, {"peaks": values})["peaks"]

    def advance(self, name: str, amount: int) -> int:
        return int(self._call(Op.ADVANCE, name, {"amount": amount})["count"])

    def put(self, name: str, items: Arrays, capacity: int) -> Generator[None, None, None]:
        """Adds each row to a queue, and yields until all are within its capacity."""
        memory = self._connections[0].shared_memory
        for packed in pack_in_parts(items):
            inputs = {"capacity": capacity, "patience": math.inf, "size": packed.shape[1]}
            if is_shared := memory and packed.size >= 4 * SHORTEST:
                memory.rows(*packed.shape)[:] = packed
            rows = np.array([] if is_shared else [row.tobytes() for row in packed], object)
            answer = self._call(
                Op.PUT, name, inputs | {"items": rows, "rows": len(packed) - len(rows)}
            )
            while answer["taken"] < answer["due"]:
                yield
                answer |= self._call(Op.ROOM, name, {"due": answer["due"], "patience": math.inf})

    def take(self, name: str, least: int, most: int, patience: float = 0) -> tuple[Arrays, int]:
        """A queue's oldest items, or none if it has too few for so long, and how many it had."""
        inputs = {"least": least, "most": most, "patience": patience}
        statistics = self._statistics.of_the_policy * (least > 1)  # a whole batch is learned from
        answer = self._call(Op.TAKE, name, inputs, statistics=statistics)
        if (memory := self._connections[0].shared_memory) and answer["rows"]:
            packed = memory.rows(answer["rows"], answer["size"])
        else:
            items = answer["items"]
            packed = np.frombuffer(b"".join(items), np.uint8).reshape(len(items), -bool(len(items)))
        return unpack(packed), int(answer["waiting"])

    def should_stop(self) -> bool:
        return self._connections[0].should_stop()

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _call(
        self,
        op: Op,
        name: str = "",
        inputs: Mapping[str, Any] = {},
        shard: int = 0,
        hooked: bool = True,
        statistics: Sequence[str] = (),
    ) -> dict[str, Any]:
        """A call to the first shard also brings back these `statistics`."""
        if shard:
            return self._connections[shard].call(op, name, inputs, hooked, {})["values"]
        inputs = {
            **inputs,
            "tally": np.sum([*self._tally, Counters(calls=1)], axis=0),
            "post": np.array(self._post, object),
        }
        if "patience" in inputs:
            inputs["patience"] = min(inputs["patience"], self._patience) * (not self.should_stop())
        self._tally, self._post = [], []
        outputs = self._connections[0].call(
            op, name, inputs, hooked, self._statistics.send(statistics)
        )
        self._statistics.receive(outputs.get("riders", {}))
        # A hook may have made a later call meanwhile, and counters only rise.
        self.counters = Counters(*map(max, outputs["counters"].tolist(), self.counters))
        return outputs["values"]

    def _on_every_shard(
        self, op: Op, name: str, inputs: Arrays, statistics: Sequence[str] = ()
    ) -> Arrays:
        shards = range(self._count if isinstance(self.declared[name], SharedWeights) else 1)
        own = (self._slice(name, inputs, n) for n in shards)
        return _join(
            [self._call(op, name, each, n, True, statistics) for n, each in enumerate(own)]
        )

    def _if_newer(self, name: str, version: int, first: Arrays) -> Arrays | None:
        is_newer = first[UPDATES] != version
        return self._with_other_shards(Op.WEIGHTS, name, first) if is_newer else None

    def _with_other_shards(self, op: Op, name: str, first: Arrays) -> Arrays:
        """Joins the first shard's piece with the others', once they have caught up with it."""
        pieces, deadline = [first], time.monotonic() + LAGGARD_SECONDS
        for shard in range(1, self._count):
            piece = self._call(op, name, shard=shard)
            while piece[UPDATES] < first[UPDATES] and time.monotonic() < deadline:
                time.sleep(0.001)
                piece = self._call(op, name, shard=shard)
            pieces.append(piece)
        return _join(pieces)

    def _slice(self, name: str, arrays: Arrays, index: int) -> Arrays:
        return slice_of(self.declared[name], arrays, index, self._count)


def _as_inputs(rates: Mapping[str, float]) -> Arrays:
    return {f"{network}.lr": np.array(rate, np.float32) for network, rate in rates.items()}


def _join(pieces: Sequence[Arrays]) -> Arrays:
    if len(pieces) == 1:
        return pieces[0]
    return {
        key: first if first.ndim == 0 else np.concatenate([piece[key] for piece in pieces])
        for key, first in pieces[0].items()
    }
