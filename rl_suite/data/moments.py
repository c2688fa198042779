"""Running means and variances that can be merged exactly."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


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
        rows = batch.reshape(-1, batch.shape[-1]).astype(np.float64)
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

    def without(self, earlier: Moments) -> Moments:
        """The moments of what has been merged in since these were `earlier`."""
        total = self.total - earlier.total
        shift = (self.mean - earlier.mean) * self.total / total
        squares = self.squares - earlier.squares - shift**2 * earlier.total * total / self.total
        return Moments(total, earlier.mean + shift, np.maximum(squares, 0))
