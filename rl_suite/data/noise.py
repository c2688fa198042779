"""Exploration noise for deterministic policies."""

import numpy as np

from rl_suite.schemas.algos import NoiseSettings


class Noise:
    """x <- (1 - theta) x + sigma N(0, 1), from 0 at each episode's start.

    That is an Ornstein-Uhlenbeck process with a time step of 1. Gaussian noise is theta = 1.
    """

    def __init__(self, settings: NoiseSettings, shape: tuple[int, int]) -> None:
        self._kept = 1 - settings.theta if settings.kind == "ou" else 0.0
        self._sigma = settings.sigma
        self.value = np.zeros(shape)

    def sample(self, first: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The next value for each environment, given which of them start an episode."""
        self.value = np.where(first[:, None], 0, self._kept * self.value)
        self.value += self._sigma * rng.standard_normal(self.value.shape)
        return self.value
