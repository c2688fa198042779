"""Gathers the steps of agents that do not all act at once, into rows with no gaps."""

import numpy as np

from rl_suite.specs import Arrays

SEAT = "seat"
OUTCOME = ("reward", "terminated", "truncated")
"""The parts of a `TimeStep` that are written when a step closes."""


class Streams:
    """A row is `length` consecutive steps of one seat, and may span its episodes.

    A seat that acts more often fills more rows, and one that is empty fills none.
    """

    def __init__(self, seats: int, length: int) -> None:
        self._seats, self._length = seats, length
        self._filled = np.zeros(seats, int)
        self._open: Arrays = {}
        self._full: list[Arrays] = []
        self._waiting = 0

    @property
    def at_last(self) -> np.ndarray:
        """The seats whose present step will end their row."""
        return self._filled == self._length - 1

    def write(self, where: np.ndarray, columns: Arrays) -> None:
        """Notes arrays of [seats, ...] as part of the present step of some seats."""
        seats = where.nonzero()[0]
        for key, array in columns.items():
            if key not in self._open:
                shape = (self._seats, self._length, *array.shape[1:])
                self._open[key] = np.zeros(shape, array.dtype)
            self._open[key][seats, self._filled[seats]] = array[seats]

    def close(self, where: np.ndarray) -> None:
        """Ends the present step of those seats."""
        self._filled += where
        if len(seats := (self._filled == self._length).nonzero()[0]):
            self._full.append({key: a[seats] for key, a in self._open.items()} | {SEAT: seats})
            self._waiting += len(seats)
            self._filled[seats] = 0

    def take(self) -> Arrays | None:
        """The oldest rows as [seats, length, ...], with their `SEAT`, once there are so many."""
        if self._waiting < (count := self._seats):
            return None
        rows = {key: np.concatenate([part[key] for part in self._full]) for key in self._full[0]}
        self._waiting -= count
        self._full = [{key: a[count:] for key, a in rows.items()}] if self._waiting else []
        return {key: array[:count] for key, array in rows.items()}
