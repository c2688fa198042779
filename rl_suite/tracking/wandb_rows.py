"""Chooses the rows of `metrics.jsonl` that W&B gets."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from rl_suite.runs.merging import TokenBucket, is_frequent, merge
from rl_suite.runs.metrics import Row, Tail

POSITION = "_record_bytes"
"""In each row: how much of the file W&B has once it has that row."""

BURST_ROWS, ROWS_PER_SECOND = 200, 5
"""Of episodes, by the run's clock. All rows together then stay under W&B's 1,000 a minute."""


class OncePerStep:
    """W&B cannot take rows back, so after a rollback it gets none for steps that it already has."""

    def __init__(self) -> None:
        self._furthest = self._known = -1
        self._evaluated: set[tuple[int, bool]] = set()

    def __call__(self, row: Row) -> bool:
        step = row["env_steps"]
        if row.get("event") == "rollback":
            self._known = self._furthest
            return True
        if "eval/return" in row or "media/video" in row:
            is_new = (key := (step, "eval/return" in row)) not in self._evaluated
            self._evaluated.add(key)
            return is_new
        self._furthest = max(self._furthest, step)
        return step > self._known


class Outbox:
    """Follows a metrics file from the byte `offset`."""

    def __init__(self, path: Path, offset: int) -> None:
        self._tail, self._is_news = Tail(path), OncePerStep()
        self._allowance = TokenBucket(BURST_ROWS, ROWS_PER_SECOND)
        for row in self._tail.read(until=offset):
            self._is_news(row)

    @property
    def offset(self) -> int:
        return self._tail.offset

    def take(self) -> Iterator[Row]:
        """What is new. Episodes that come too fast are merged, over all workers."""
        before = self.offset
        news = (row | {POSITION: self.offset} for row in self._tail.read() if self._is_news(row))
        for seconds, written_together in itertools.groupby(news, lambda row: row.get("seconds", 0)):
            rows = list(written_together)
            frequent, end = list(filter(is_frequent, rows)), rows[-1][POSITION]
            if frequent and not self._allowance.admits(len(frequent), seconds):
                merged = merge(frequent, ignoring=("worker", "process", POSITION))
                *rest, last = merged + [row for row in rows if not is_frequent(row)]
                rows = [*(row | {POSITION: before} for row in rest), last | {POSITION: end}]
            yield from rows
            before = end
