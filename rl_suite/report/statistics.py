"""The statistics of Agarwal et al. (2021). Scores are an array of runs for each task."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

Scores: TypeAlias = Sequence[np.ndarray]
"""The last axis runs over a task's runs. Any before it runs over resamples."""

RESAMPLES = 2000


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(scores: Scores) -> np.ndarray:
    """Over all runs, less a quarter of them (rounded down) at each end."""
    ordered = np.sort(np.concatenate(scores, axis=-1), axis=-1)
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4].mean(axis=-1)


def profile(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold, with each task counting equally."""
    return np.mean([(runs[..., None] > thresholds).mean(axis=-2) for runs in scores], axis=0)


def probability_of_improvement(xs: Scores, ys: Scores) -> np.ndarray:
    """That a run of x beats one of y on a task drawn at random. A tie counts as half."""
    signs = (np.sign(x[..., :, None] - y[..., None, :]) for x, y in zip(xs, ys, strict=True))
    return (1 + np.mean([each.mean(axis=(-2, -1)) for each in signs], axis=0)) / 2


def estimate(statistic: Callable[..., np.ndarray], *methods: Scores) -> Estimate:
    """By the percentile bootstrap, drawing each task's runs again from that task alone."""
    rng, drawn = np.random.default_rng(0), []
    for _ in range(10):  # in parts, to bound the memory
        again = ([rng.choice(runs, (RESAMPLES // 10, len(runs))) for runs in m] for m in methods)
        drawn.append(statistic(*again))
    low, high = np.percentile(np.concatenate(drawn), [2.5, 97.5], axis=0)
    return Estimate(statistic(*methods), low, high)
