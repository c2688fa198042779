"""Running statistics of observations, and the normalisation that uses them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rl_suite.specs import VECTOR, Arrays

CLIP = 10.0
"""Normalised observations stay within this many standard deviations."""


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


class Normalizer:
    """Standardises an observation's vector. With no statistics it changes nothing."""

    def __init__(self, moments: Moments | None = None) -> None:
        self._mean: np.ndarray | None = None
        if moments is not None and moments.total > 1:
            self._mean = moments.mean.astype(np.float32)
            self._scale = ((moments.squares / moments.total + 1e-8) ** -0.5).astype(np.float32)

    def __call__(self, observation: Arrays) -> Arrays:
        if self._mean is None:
            return observation
        standard = (observation[VECTOR] - self._mean) * self._scale
        return observation | {VECTOR: standard.clip(-CLIP, CLIP)}
