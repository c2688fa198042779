"""TD-Leaf's replay, of the leaves that searches ended in."""

import numpy as np

from rl_suite.specs import Arrays


class LeafReplay:
    """A ring of leaves and their targets."""

    def __init__(self, capacity: int, position_size: int) -> None:
        self.capacity = capacity
        self._leaves = np.zeros((capacity, position_size), np.int8)
        self._targets, self._added = np.zeros(capacity, np.float32), 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, leaves: np.ndarray, targets: np.ndarray) -> None:
        kept = slice(-self.capacity, None)
        rows = (self._added + np.arange(len(targets)))[kept] % self.capacity
        self._leaves[rows], self._targets[rows] = leaves[kept], targets[kept]
        self._added += len(targets)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.integers(len(self), size=count)
        return self._leaves.take(rows, axis=0), self._targets[rows]

    def state(self) -> Arrays:
        columns: Arrays = {"leaf": self._leaves[: len(self)], "target": self._targets[: len(self)]}
        return columns | {"added": np.array(self._added)}

    def load(self, state: Arrays) -> None:
        """From a ring of any size. It keeps the newest leaves that fit."""
        added, held = int(state["added"]), len(state["target"])
        self._added = added - held if held == self.capacity else 0
        self.add(*(np.roll(state[key], -added, axis=0) for key in ("leaf", "target")))
