"""Tells a sensor's spikes and error codes from lasting changes of scale, and from rare prizes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rl_suite.data.moments import MOST_AT_ONCE
from rl_suite.specs import Arrays

FAR, GROWTH = 20, 4
"""An outlier is this many times as far out as usual values, and evidence widens those by this."""

ORDINARY = 100
"""No reward up to this size is an outlier, nor such a move of a number that seldom varies."""

COMMON, HORIZON, REPEATS = 0.01, 5000, 30
"""Values that make up this share of about so many latest rows are usual. An error code or a stuck
sensor repeats one value, so it takes this many repeats to count as one."""

EARLY_ROWS = 100
"""Until there have been so many, their median and quartile say what is usual."""

WILD, TAMED = 300, 10
"""Against the largest usual number of any column: what no network can take, and what it can."""

LARGEST_FIRST = 5000
"""See `RewardOutliers`."""

Pool: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""From this process's figures, the largest of all processes'."""


class ObservationOutliers:
    """Of each column of the vectors that one process sees."""

    def __init__(self) -> None:
        self._seen, self._early = 0, list[np.ndarray]()
        self._centre = self._reach = self._share = self._latest = np.zeros(0)

    def without(self, rows: np.ndarray) -> np.ndarray:
        """Rows of [N, size] for running statistics, with a usual value in each outlier's place."""
        if rows.size > MOST_AT_ONCE and (half := len(rows) // 2):
            halves = rows[:half], rows[half:]
            first, second = map(self.without, halves)
            return (
                rows if first is halves[0] and second is halves[1] else np.vstack([first, second])
            )
        if self._seen < EARLY_ROWS:
            self._early.append(rows)
            early = np.vstack(self._early)
            self._centre = np.median(early, axis=0).astype(float)
            self._reach = np.quantile(np.abs(early - self._centre), 0.75, axis=0, method="lower")
            self._share, self._latest = np.zeros((2, rows.shape[1]))
        else:
            self._early.clear()
        distance = np.abs(rows - self._centre)
        self._widen(distance)
        believed = distance <= np.where(self._reach, FAR * self._reach, ORDINARY)
        return rows if believed.all() else np.where(believed, rows, self._centre).astype(rows.dtype)

    def tamed(self, vectors: np.ndarray) -> np.ndarray:
        """The same array, unless it has wild values. Those are then only large."""
        largest = (np.abs(self._centre) + self._reach).max(initial=1)
        if max(vectors.max(), -vectors.min()) <= WILD * largest:
            return vectors
        large = (TAMED * largest * np.sign(vectors)).astype(vectors.dtype)
        return np.where(np.abs(vectors) > WILD * largest, large, vectors)

    def state(self) -> Arrays:
        columns = np.array([self._centre, self._reach, self._share, self._latest])
        return {"seen": np.array(self._seen), "columns": columns}

    def load(self, state: Arrays) -> None:
        if state:
            self._seen = int(state["seen"])
            self._centre, self._reach, self._share, self._latest = state["columns"].copy()

    def _widen(self, distance: np.ndarray) -> None:
        """Each column's reach grows until no more than a `COMMON` share lies beyond it."""
        count, furthest = len(distance), distance.max(axis=0)
        rows = count + min(max(self._seen, HORIZON / 5), HORIZON)
        self._seen += count
        self._share *= 1 - count / rows
        if not (is_beyond := furthest > self._reach).any():
            return
        beyond = (distance > self._reach).sum(axis=0)
        alike = np.minimum((distance > 0.9 * furthest).sum(axis=0), beyond)
        is_new = is_beyond & (np.abs(furthest - self._latest) > 0.1 * furthest)
        self._share += (beyond - alike + alike / REPEATS + is_new) / rows
        self._latest = np.where(is_beyond, furthest, self._latest)
        if len(due := np.flatnonzero(self._share >= COMMON)):
            reach, times = self._reach[due], self._share[due] // COMMON
            middle = np.sort(distance[:, due], axis=0)[-1 - beyond[due] // 2, range(len(due))]
            wider = np.where(reach, reach, ORDINARY / FAR) * GROWTH**times
            self._reach[due], self._share[due] = np.clip(middle, reach, wider), 0


class RewardOutliers:
    """A glitch happens once, and a prize recurs, so each outlier makes the next more believable.

    An outlier is learned from as `FAR` times the largest believed reward. That then grows by
    `GROWTH`, and at each recurrence by more. A lone first reward has nothing to be compared with,
    and is believed up to `LARGEST_FIRST`.
    """

    def __init__(self) -> None:
        self._believed, self._outliers = 0.0, 0

    def __call__(self, reward: np.ndarray, pool: Pool = lambda own: own) -> np.ndarray:
        """The same array of [T, N], unless it has outliers. Those are then smaller.

        Args:
            pool: is asked around each outlier, so that it recurs whichever worker meets it next.
        """
        sizes = np.fmax(np.abs(reward), 0)  # a step that is left out has NaN
        if not self._believed and len(paid := np.sort(sizes[sizes > 0])):
            middle = float(paid[(len(paid) - 1) // 2])
            self._believed = middle if len(paid) > 2 or middle <= LARGEST_FIRST else 1.0
        if (top := float(sizes.max())) <= max(FAR * self._believed, ORDINARY):
            self._believed = max(self._believed, top)
            return reward
        limited = reward.copy()
        self._agree(pool)
        for now in np.atleast_2d(limited):
            sizes, believed = np.abs(now), self._believed
            odd = sizes > max(FAR * believed, ORDINARY)
            self._believed = float(np.fmax.reduce(sizes[~odd], initial=believed))
            if odd.any():  # in however many environments, one step is one occurrence
                now[odd] = FAR * believed * np.sign(now[odd])
                self._outliers += 1
                self._believed = min(believed * GROWTH**self._outliers, float(sizes[odd].max()))
        self._agree(pool)
        return limited

    def _agree(self, pool: Pool) -> None:
        believed, outliers = pool(np.array([self._believed, self._outliers], float))
        self._believed, self._outliers = float(believed), int(outliers)

    def state(self) -> Arrays:
        return {"believed": np.array(self._believed), "outliers": np.array(self._outliers)}

    def load(self, state: Arrays) -> None:
        if state:
            self._believed, self._outliers = float(state["believed"]), int(state["outliers"])
