"""Experience replay."""

from typing import NamedTuple

import numpy as np

from rl_suite.specs import Arrays


class Transitions(NamedTuple):
    """A batch of steps. `next_observation` is where the action led, even at an episode's end."""

    observation: Arrays
    action: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    next_observation: Arrays


class Replay:
    """A ring of fixed size, allocated at the start, that overwrites its oldest transitions.

    Args:
        example: any batch, for the shapes and types.
    """

    def __init__(self, capacity: int, example: Transitions) -> None:
        self.capacity = capacity
        self._columns = {
            key: np.zeros((capacity, *array.shape[1:]), array.dtype)
            for key, array in _to_columns(example).items()
        }
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, batch: Transitions) -> int:
        """Returns how many were left out for holding NaN, which would spoil every later sample."""
        columns = _to_columns(batch)
        finite = np.ones(len(batch.reward), bool)
        for array in columns.values():
            if array.dtype.kind == "f":
                finite &= np.isfinite(array).reshape(len(array), -1).all(axis=1)
        self._write(columns if finite.all() else {k: a[finite] for k, a in columns.items()})
        return int((~finite).sum())

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Transitions:
        """Transitions drawn uniformly, in arrays whose leading axes are `shape`."""
        rows = rng.integers(len(self), size=shape)
        return _from_columns({key: array.take(rows, 0) for key, array in self._columns.items()})

    def state(self) -> Arrays:
        """The filled rows as they lie, without a copy, and the count that locates the oldest."""
        filled = {key: array[: len(self)] for key, array in self._columns.items()}
        return filled | {"added": np.array(self._added)}

    def load(self, state: Arrays) -> None:
        """Takes the state of a ring of any size, keeping the newest transitions that fit."""
        added, held = int(state["added"]), len(state["reward"])
        oldest = added % held if held else 0
        self._added = added - held if held == self.capacity else 0
        for part in (slice(oldest, None), slice(oldest)):
            self._write({key: state[key][part] for key in self._columns})

    def _write(self, columns: Arrays) -> None:
        count = len(columns["reward"])
        kept = min(count, self.capacity)
        self._added += count
        rows = np.arange(self._added - kept, self._added) % self.capacity
        for key, array in columns.items():
            self._columns[key][rows] = array[count - kept :]


def _to_columns(batch: Transitions) -> Arrays:
    columns: Arrays = {}
    for field, value in batch._asdict().items():
        parts = value.items() if isinstance(value, dict) else [(None, value)]
        columns |= {f"{field}/{name}" if name else field: array for name, array in parts}
    return columns


def _from_columns(columns: Arrays) -> Transitions:
    fields: dict = {}
    for key, array in columns.items():
        field, _, name = key.partition("/")
        fields[field] = fields.get(field, {}) | {name: array} if name else array
    return Transitions(**fields)
