"""Start positions from a file of any size, drawn from a pool that drifts through it."""

import itertools
import logging
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from rl_suite.errors import Refusal
from rl_suite.games.chess import Chess
from rl_suite.games.records import positions_of, read_records

log = logging.getLogger(__name__)

POOL = 2000
"""The records that a worker holds, and that are checked before a run starts."""

STRIDE = 256
"""On its way through the file the pool takes about one record in half this many."""

POSITIONS_PER_DRAW = 8
"""A record is replaced after about one draw for each this many of its positions."""

FIRST_SHARE, WHOLE_AT = 0.2, 0.5
"""Draws are from this last share of a game at first, and from all of it at this progress."""


def check_starts(path: Path) -> None:
    """Refuses a file with nothing usable, and warns once of what its first records lack."""
    game, faults = Chess(), Counter[str]()
    seen = usable = 0
    with closing(read_records(path, faults)) as records:
        for record in records:
            seen += 1
            usable += len(positions_of(record, game, faults)) > 0
            if usable and seen >= POOL:
                break
        extent = f"its first {seen:,}" if next(records, None) else f"its {seen:,}"
    counts = ", ".join(f"{count:,} {fault}" for fault, count in faults.items())
    if not usable:
        raise Refusal(
            f"env.positions: {path} has no usable game or position ({counts or 'it is empty'}). "
            "It should be PGN or EPD, plain or gzipped."
        )
    if faults:
        log.warning("%s, of %s games or positions: %s.", path, extent, counts)


class Starts:
    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self._path, self._rng, self._game = path, rng, Chess()
        self._records = self._endless()
        self._is_whole = False
        self._pool: list[str | np.ndarray] = []
        for record in itertools.islice(self._records, POOL + 1):
            if self._is_whole:
                break
            self._pool.append(record)

    def draw(self, progress: float) -> np.ndarray:
        """A position from late in a game at first, and from anywhere as `progress` nears 1."""
        rng, positions = self._rng, np.empty(0)
        while not len(positions):
            slot = rng.integers(len(self._pool))
            if isinstance(entry := self._pool[slot], str):
                entry = self._pool[slot] = positions_of(entry, self._game, Counter())
            positions = entry
            if not self._is_whole and rng.random() * len(positions) < POSITIONS_PER_DRAW:
                skipped = int(rng.integers(STRIDE))
                self._pool[slot] = next(itertools.islice(self._records, skipped, None))
        share = min(FIRST_SHARE + (1 - FIRST_SHARE) * progress / WHOLE_AT, 1)
        return positions[-1 - int(rng.random() * share * len(positions))]

    def close(self) -> None:
        self._records.close()

    def _endless(self) -> Generator[str, None, None]:
        while True:
            count = 0
            with closing(read_records(self._path, Counter())) as records:
                for record in records:
                    count += 1
                    yield record
            if not count:
                raise Refusal(f"env.positions: {self._path} is now empty.")
            self._is_whole = count <= POOL
