"""A worker's side of synchronous updates. The servers' side is in `shard`."""

import math
import time
from collections.abc import Generator

from rl_suite.algorithms.shared import STALE, UPDATES
from rl_suite.runtime.store import Store
from rl_suite.specs import Arrays

MIN_PATIENCE_SECONDS = 0.05


class Aggregator:
    """Offers gradients towards the quorum of the weights `name`.

    What a worker computes while another completes the quorum is stale. So once it has given its
    `share` it waits, but only for as long as that share took: then it makes up for whoever is
    slow, finished or dead.

    Args:
        in_process: no worker can fail alone, so there is no deadline, and no clock decides.
    """

    def __init__(self, store: Store, name: str, share: int, in_process: bool) -> None:
        self._store, self._name, self._share, self._in_process = store, name, share, in_process
        self._values: Arrays = {}
        self._owed: float = share
        self._began = time.monotonic()

    def take(self, values: Arrays) -> Arrays:
        """Notes the weights that the next gradients will be computed at."""
        if not self._values or values[UPDATES] != self._values[UPDATES]:
            self._owed = self._share
        self._values = values
        self._store.post({"totals": {"stale_gradients": int(values[STALE])}})
        return values

    def offer(self, inputs: Arrays, count: int) -> Generator[None, None, Arrays]:
        version = self._values[UPDATES]
        newer = self._store.offer(self._name, version, inputs, count)
        self._owed -= count
        if not newer and self._owed <= 0:
            now = time.monotonic()
            deadline = now + max(now - self._began, MIN_PATIENCE_SECONDS)
            while not newer and (self._in_process or time.monotonic() < deadline):
                yield
                newer = self._store.newer(self._name, version)
            self._owed = math.inf
        if not newer:
            return self._values
        self._began = time.monotonic()  # not at a pull: work done before one is part of the share
        return self.take(newer)
