"""Tells a sensor's spikes and error codes from lasting changes of scale, and from rare prizes."""

import numpy as np

FAR = 20
"""A value is an outlier if it is this many times as far out as any that was believed before."""

FIRST_MOVE = 1000
"""How far a number that has never varied may move and be believed."""

LASTING, HORIZON = 0.05, 5000
"""Outliers that make up this share of about so many latest rows are the new scale."""

WILD, TAMED = 100, 10
"""Against the largest believed number of any column: what no network can take, and what it can."""

LARGEST_STEP, GROWTH, LARGEST_FIRST = 1000, 4, 1e6
"""See `RewardOutliers`."""


class ObservationOutliers:
    """Of each column of the vectors that one process sees."""

    def __init__(self) -> None:
        self._seen = 0
        self._centre = self._reach = self._share = np.zeros(0)

    def without(self, rows: np.ndarray) -> np.ndarray:
        """Rows of [N, size] for running statistics, with a usual value in each outlier's place."""
        if not self._seen:
            self._centre = np.median(rows[:HORIZON], axis=0).astype(float)
            self._reach = _quantile(np.abs(rows[:HORIZON] - self._centre), 0.75)
            self._share = np.zeros_like(self._reach)
        weight = len(rows) / (len(rows) + np.clip(self._seen, HORIZON / 5, HORIZON))
        self._seen += len(rows)
        self._share *= 1 - weight
        furthest = np.maximum(rows.max(axis=0) - self._centre, self._centre - rows.min(axis=0))
        if len(odd := np.flatnonzero(furthest > FAR * self._reach)):
            distance, reach = np.abs(rows[:, odd] - self._centre[odd]), self._reach[odd]
            self._share[odd] += weight * (distance > FAR * reach).mean(axis=0)
            lasts = self._share[odd] > LASTING
            reach = np.maximum(reach, lasts * _quantile(distance, 1 - LASTING))
            self._share[odd[lasts]] = 0
            believed = distance <= np.where(reach, FAR * reach, FIRST_MOVE)
            furthest[odd] = (distance * believed).max(axis=0)
            if not believed.all():
                rows = rows.copy()
                rows[:, odd] = np.where(believed, rows[:, odd], self._centre[odd])
        np.maximum(self._reach, furthest, out=self._reach)
        return rows

    def tamed(self, vectors: np.ndarray) -> np.ndarray:
        """The same array, unless it has wild values. Those are then only large."""
        largest = (np.abs(self._centre) + self._reach).max(initial=1)
        if max(vectors.max(), -vectors.min()) <= WILD * largest:
            return vectors
        large = (TAMED * largest * np.sign(vectors)).astype(vectors.dtype)
        return np.where(np.abs(vectors) > WILD * largest, large, vectors)


class RewardOutliers:
    """A glitch happens once, and a prize recurs, so each outlier makes the next more believable.

    An outlier counts as at most `LARGEST_STEP` times the largest believed reward, which then
    grows by `GROWTH`. A first reward has nothing to compare with, and `LARGEST_FIRST` bounds it.
    """

    def __init__(self) -> None:
        self.believed = 0.0

    def __call__(self, reward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards to learn from, and those for statistics, where an outlier is NaN."""
        sizes = np.fmax(np.abs(reward), 0).ravel()  # a step that is left out has NaN
        if not self.believed and len(paid := np.sort(sizes[sizes > 0])):
            middle = float(paid[(len(paid) - 1) // 2])
            self.believed = middle if len(paid) > 2 or middle < LARGEST_FIRST else 1.0
        if (top := float(sizes.max())) <= FAR * self.believed:
            self.believed = max(self.believed, top)
            return reward, reward
        limited, counted = reward.copy(), reward.copy()
        for index in np.argsort(sizes):
            if sizes[index] <= FAR * self.believed:
                self.believed = max(self.believed, float(sizes[index]))
            else:
                most = LARGEST_STEP * self.believed
                limited.flat[index] = np.clip(reward.flat[index], -most, most)
                counted.flat[index] = np.nan
                self.believed *= GROWTH
        return limited, counted


def _quantile(distance: np.ndarray, share: float) -> np.ndarray:
    return np.quantile(distance, share, axis=0, method="lower")
