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
"""The records that a worker holds, and the fewest that are checked before a run starts."""

SMALL_FILE = 10_000
"""The most records of a file that is checked whole. A game takes about a millisecond."""

STRIDE = 256
"""On its way through the file the pool takes about one record in half this many."""

POSITIONS_PER_DRAW = 8
"""A record is replaced after about one draw for each this many of its positions."""

FIRST_SHARE, WHOLE_AT = 0.2, 0.5
"""Draws are from this last share of a game at first, and from all of it at this progress."""


def check_starts(path: Path) -> None:
    """Refuses a file with nothing usable, and warns once of the faults that it checks for."""
    game, faults = Chess(), Counter[str]()
    seen, usable, enough = 0, 0, _checked(path)
    with closing(read_records(path, faults)) as records:
        for record in records:
            seen += 1
            usable += len(positions_of(record, game, faults)) > 0
            if usable and seen >= enough:
                break
        extent = f"its first {seen:,}" if next(records, None) else f"its {seen:,}"
    counts = _listed(faults)
    if not usable:
        raise Refusal(
            f"env.positions: {path} has no usable game or position ({counts or 'it is empty'}). "
            "It should be PGN or EPD, plain or gzipped."
        )
    if faults:
        log.warning("%s, of %s games or positions: %s.", path, extent, counts)


def _checked(path: Path) -> int:
    with closing(read_records(path, Counter())) as records:
        return POOL if next(itertools.islice(records, SMALL_FILE, None), None) else SMALL_FILE


def _listed(faults: Counter[str]) -> str:
    return ", ".join(f"{count:,} {fault}" for fault, count in faults.items())


class Starts:
    """It counts the faults that it meets in the records that `check_starts` leaves out."""

    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self._path, self._rng, self._game = path, rng, Chess()
        self._checked, self._faults, self._told = _checked(path), set[tuple[int, str]](), 0
        self._records = self._endless()
        self._is_whole = False
        self._pool: list[tuple[int, str] | np.ndarray] = []
        for record in itertools.islice(self._records, POOL + 1):
            if self._is_whole:
                break
            self._pool.append(record)

    def draw(self, progress: float) -> np.ndarray:
        """A position from late in a game at first, and from anywhere as `progress` nears 1."""
        rng, positions = self._rng, np.empty(0)
        while not len(positions):
            slot = rng.integers(len(self._pool))
            if isinstance(entry := self._pool[slot], tuple):
                (number, record), faults = entry, Counter[str]()
                entry = self._pool[slot] = positions_of(record, self._game, faults)
                self._note(number, faults)
            positions = entry
            if not self._is_whole and rng.random() * len(positions) < POSITIONS_PER_DRAW:
                skipped = int(rng.integers(STRIDE))
                self._pool[slot] = next(itertools.islice(self._records, skipped, None))
        share = min(FIRST_SHARE + (1 - FIRST_SHARE) * progress / WHOLE_AT, 1)
        return positions[-1 - int(rng.random() * share * len(positions))]

    def close(self) -> None:
        self._records.close()
        if len(self._faults) > self._told:
            self._tell()

    def _note(self, number: int, faults: Counter[str]) -> None:
        """Warns at the first fault, and whenever there are ten times as many."""
        if faults and number >= self._checked:
            self._faults.update((number, fault) for fault in faults)
            if len(self._faults) >= 10 * self._told:
                self._tell()
        faults.clear()

    def _tell(self) -> None:
        self._told, counts = len(self._faults), Counter(fault for _, fault in sorted(self._faults))
        extent = f"that a worker has read past its first {self._checked:,}"
        log.warning("%s, of the games or positions %s: %s.", self._path, extent, _listed(counts))

    def _endless(self) -> Generator[tuple[int, str], None, None]:
        while True:
            count, faults = 0, Counter[str]()
            with closing(read_records(self._path, faults)) as records:
                for record in records:
                    self._note(count, faults)
                    yield count, record
                    count += 1
            self._note(count, faults)
            if not count:
                raise Refusal(f"env.positions: {self._path} is now empty.")
            self._is_whole = count <= POOL
