"""Running means and variances that can be merged exactly."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

MOST_AT_ONCE = 1 << 20
"""Numbers, of which several copies in float64 are made."""


class Moments(NamedTuple):
    """The fields are NumPy arrays in a worker and tensors on a parameter server."""

    total: Any
    mean: Any
    squares: Any
    """The sum of squared distances from the mean."""

    @classmethod
    def empty(cls, size: int) -> Moments:
        return cls(np.zeros(()), np.zeros(size), np.zeros(size))

    @classmethod
    def of(cls, batch: np.ndarray) -> Moments:
        """The moments of the finite rows of `batch`, whose last axis is the vector's."""
        rows = batch.reshape(-1, batch.shape[-1])
        if rows.size > MOST_AT_ONCE and (half := len(rows) // 2):
            return cls.of(rows[:half]).merged(cls.of(rows[half:]))
        rows = rows.astype(np.float64)
        rows = rows[np.isfinite(rows).all(axis=1)]
        mean = rows.sum(axis=0) / max(len(rows), 1)
        return cls(np.array(float(len(rows))), mean, ((rows - mean) ** 2).sum(axis=0))

    def merged(self, other: Moments) -> Moments:
        """The moments of both samples together (Chan et al. 1979)."""
        total = self.total + other.total
        share = other.total / (total + 1e-300)
        shift = other.mean - self.mean
        squares = self.squares + other.squares + shift**2 * self.total * share
        return Moments(total, self.mean + shift * share, squares)
