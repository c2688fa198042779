"""A worker's side of updates that average several gradients. The servers' is in `quorum`."""

import math
import time
from collections.abc import Generator, Mapping

from rl_suite.runtime.ps.store import Store
from rl_suite.specs import Arrays
from rl_suite.training.shared import STALE, UPDATES
from rl_suite.training.timeouts import StragglerTimeout


class Aggregator:
    """Offers gradients towards the quorum of the weights `name`.

    What a worker computes while another completes the quorum is stale. So once it has given its
    `share` it waits. When that wait runs out, it makes up for whoever is finished or dead.
    With an infinite share it never waits.

    Args:
        in_process: no worker can fail alone, so no clock decides until the run is stopping.
    """

    def __init__(self, store: Store, name: str, share: float, in_process: bool) -> None:
        self._store, self._name, self._share, self._in_process = store, name, share, in_process
        self._values: Arrays = {}
        self._owed: float = share
        self._began, self._timeout = time.monotonic(), StragglerTimeout()

    def take(self, values: Arrays) -> Arrays:
        """Notes the weights that the next gradients will be computed at."""
        if not self._values or values[UPDATES] != self._values[UPDATES]:
            self._owed = self._share
        before, self._values = self._values, values
        if STALE in values:
            if before and values[STALE] > before[STALE]:  # whoever was missing is only slow
                self._timeout.ran_out = False
            self._store.post({"totals": {"stale_gradients": int(values[STALE])}})
        return values

    def refresh(self) -> Arrays:
        """The same object as before, unless there has been an update."""
        newer = self._store.newer(self._name, int(self._values.get(UPDATES, -1)))
        return self.take(newer) if newer else self._values

    def offer(
        self, gradients: Arrays, rates: Mapping[str, float], count: int
    ) -> Generator[None, None, Arrays]:
        version = int(self._values[UPDATES])
        self._owed -= count
        deadline = self._timeout.deadline(time.monotonic() - self._began) * (self._owed <= 0)

        def patience() -> float:
            return max(deadline - time.monotonic(), 0)

        newer = self._store.offer(self._name, gradients, rates, version, count, patience())
        if self._owed <= 0:
            while not newer and (self._all_will_come() or patience()):
                yield
                newer = self._store.newer(self._name, version, patience())
            self._owed, self._timeout.ran_out = math.inf, not newer
        if not newer:
            return self._values
        self._began = time.monotonic()  # not at a pull: work done before one is part of the share
        return self.take(newer)

    def _all_will_come(self) -> bool:
        return self._in_process and not self._store.should_stop()
