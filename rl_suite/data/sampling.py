"""Makes batches of a replay's sequences: n-step returns, importance weights, hindsight goals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rl_suite.data.replay import Replay, Sequences, Transitions
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.specs import Arrays

LEAST_ERROR = 1e-6
"""Added to each, so that every step can still be drawn."""

WHILE_TERMINATING, RECENT_EPISODES, RECENT_STEPS = 3, 20, 20_000
"""With no `n_step`, a return is that long if no recent episode has reached its time limit."""

Relabel = Callable[[Transitions, Arrays], Transitions]
"""Gives steps the goals that `Replay.later` found achieved, with their rewards and endings."""


class Sample(NamedTuple):
    """`Transitions` that may span several steps. The target is reward + discount V(next)."""

    observation: Arrays
    action: np.ndarray
    reward: np.ndarray
    """The discounted sum over the steps."""
    terminated: np.ndarray
    next_observation: Arrays
    discount: np.ndarray
    """Gamma to the number of steps, or 0 after a termination."""
    weight: np.ndarray
    """Of its loss, at most 1. It undoes the bias of drawing by priority."""


class Sampler:
    def __init__(self, replay: Replay, settings: ReplaySettings, relabel: Relabel | None) -> None:
        self._replay, self._settings, self._relabel = replay, settings, relabel

    def draw(
        self, shape: tuple[int, ...], progress: float, rng: np.random.Generator
    ) -> tuple[Sample, np.ndarray]:
        """Batches along the last axis of `shape`, and their keys for `update`."""
        settings = self._settings
        drawn = self._replay.sample_sequences(shape, settings.n_step or self._length(), rng)
        if self._relabel:
            drawn = self._with_hindsight(drawn, self._relabel, rng)
        steps, discount = n_step(drawn, settings.gamma)
        first = settings.priorities.correction
        weight = importance_weights(drawn.probabilities, first + (1 - first) * progress)
        return Sample(*self._replay.pixels(steps), discount, weight), drawn.keys

    def update(self, keys: np.ndarray, errors: np.ndarray) -> None:
        """Sets priorities from the errors of those steps' values."""
        sound = np.isfinite(errors)
        sizes = np.abs(errors[sound], dtype=float) + LEAST_ERROR
        self._replay.update(keys[sound], sizes**self._settings.priorities.exponent)

    def _length(self) -> int:
        """Longer returns soon tell of a fall, but blur an action's worth with later ones' noise."""
        latest = self._replay.endings(RECENT_STEPS)[-RECENT_EPISODES:]
        return WHILE_TERMINATING if latest.size and latest.all() else 1

    def _with_hindsight(
        self, drawn: Sequences, relabel: Relabel, rng: np.random.Generator
    ) -> Sequences:
        """All the steps of a chosen sequence get one goal, which its episode went on to achieve."""
        hindsight = self._settings.hindsight
        chosen = rng.random(drawn.keys.shape) < hindsight.share
        if not (count := int(chosen.sum())):
            return drawn
        shares = rng.random(count) if hindsight.strategy == "future" else np.ones(count)
        later = self._replay.later(drawn.keys[chosen], shares)
        where = chosen[..., None] & drawn.valid
        columns = drawn.steps.columns()
        own = Transitions.of({key: array[where] for key, array in columns.items()})
        lengths = drawn.valid[chosen].sum(axis=-1)
        goals = {key: array.repeat(lengths, axis=0) for key, array in later.items()}
        for key, array in relabel(own, goals).columns().items():
            columns[key][where] = array
        return drawn


def n_step(drawn: Sequences, gamma: float) -> tuple[Transitions, np.ndarray]:
    """Each sequence as one transition, up to its first termination, and the discount after it.

    A time limit or the newest step only shortens a sequence: the value of where it led counts.
    """
    steps, axis = drawn.steps, drawn.valid.ndim - 1
    counts = drawn.valid & (steps.terminated.cumsum(axis) == steps.terminated)
    length = counts.sum(axis)
    batch = np.indices(length.shape, sparse=True)
    first, last = (*batch, 0), (*batch, length - 1)
    reward = (steps.reward * counts) @ gamma ** np.arange(counts.shape[axis])
    terminated = steps.terminated[last]
    return Transitions(
        {key: array[first] for key, array in steps.observation.items()},
        steps.action[first],
        reward.astype(np.float32),
        terminated,
        {key: array[last] for key, array in steps.next_observation.items()},
    ), np.where(terminated, 0, gamma**length).astype(np.float32)


def importance_weights(probabilities: np.ndarray, correction: float) -> np.ndarray:
    """p^-correction, over the largest of its batch (Schaul et al. 2016)."""
    least = probabilities.min(axis=-1, keepdims=True)
    return ((least / probabilities) ** correction).astype(np.float32)
