"""Which rows of a replay are drawn."""

from typing import Protocol

import numpy as np


class Selector(Protocol):
    def added(self, rows: np.ndarray) -> None:
        """These rows hold new steps."""

    def draw(
        self, shape: tuple[int, ...], held: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows among the first `held`, and the probability of each."""

    def update(self, rows: np.ndarray, priorities: np.ndarray) -> None: ...

    def priorities(self, held: int) -> np.ndarray | None:
        """What `update` would take to restore the first `held` rows, if they have any."""


class Uniform:
    """Every row is as likely as any other, whatever its priority."""

    def added(self, rows: np.ndarray) -> None:
        pass

    def draw(
        self, shape: tuple[int, ...], held: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        return rng.integers(held, size=shape), np.full(shape, 1 / held)

    def update(self, rows: np.ndarray, priorities: np.ndarray) -> None:
        pass

    def priorities(self, held: int) -> None:
        return None


class Prioritized:
    """Rows are drawn in proportion to their priorities (Schaul et al. 2016), from a sum tree.

    A new row has the highest priority yet seen, so that it is soon drawn once.
    """

    def __init__(self, capacity: int) -> None:
        self._depth = (capacity - 1).bit_length()
        self._leaves = 1 << self._depth
        self._sums = np.zeros(2 * self._leaves)
        """Node n is the sum of nodes 2n and 2n + 1. Row r is node `leaves + r`."""
        self.highest = 1.0

    def added(self, rows: np.ndarray) -> None:
        self.update(rows, np.full(len(rows), self.highest))

    def draw(
        self, shape: tuple[int, ...], held: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        sums = self._sums
        mass, nodes = sums[1] * rng.random(shape), np.ones(shape, int)
        for _ in range(self._depth):
            left = sums[2 * nodes]
            goes_right = (mass >= left) & (sums[2 * nodes + 1] > 0)  # whatever the rounding
            mass, nodes = mass - goes_right * left, 2 * nodes + goes_right
        return nodes - self._leaves, sums[nodes] / sums[1]

    def update(self, rows: np.ndarray, priorities: np.ndarray) -> None:
        if not (np.isfinite(priorities) & (priorities > 0)).all():
            raise ValueError("Priorities must be positive and finite.")
        self.highest = float(priorities.max(initial=self.highest))
        nodes = rows + self._leaves
        self._sums[nodes] = priorities
        for _ in range(self._depth):
            nodes = nodes // 2
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

    def priorities(self, held: int) -> np.ndarray:
        return self._sums[self._leaves : self._leaves + held]
