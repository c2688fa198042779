"""The memory that a run's processes hold on one host."""

import time
from contextlib import suppress

import psutil

LEAST_PAUSE_SECONDS = 10
MOST_SHARE = 0.005
"""Of the time, that measuring may take. The kernel walks every page for it."""


class MemoryGauge:
    def __init__(self, *roots: psutil.Process) -> None:
        self._roots, self._due = roots, 0.0

    def read_if_due(self) -> float | None:
        """Gigabytes. On Linux, a page that several processes share counts once."""
        if (began := time.monotonic()) < self._due:
            return None
        total = 0
        for process in {p for root in self._roots for p in (root, *root.children(recursive=True))}:
            with suppress(psutil.Error):  # it has ended since
                total += (
                    process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
                )
        self._due = began + max(LEAST_PAUSE_SECONDS, (time.monotonic() - began) / MOST_SHARE)
        return round(total / 1e9, 3)
