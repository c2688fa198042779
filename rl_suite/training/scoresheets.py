"""TD-Leaf's record of play, from which the leaves of its searches get their targets."""

from typing import NamedTuple

import numpy as np

from rl_suite.losses.returns import trace_errors
from rl_suite.specs import Arrays


class Plies(NamedTuple):
    """Arrays of [T, N, ...]. The first three are of the line of the move that was played."""

    leaf: np.ndarray
    is_over: np.ndarray
    value: np.ndarray
    best_value: np.ndarray
    result: np.ndarray
    ended: np.ndarray
    truncated: np.ndarray
    explored: np.ndarray

    def errors(self, lambda_: float) -> np.ndarray:
        """How far each value is from its lambda-return."""
        outcome = (self.result, self.ended, self.truncated, self.explored)
        return trace_errors(self.value, self.best_value, *outcome, lambda_)


class Scoresheets:
    """Keeps the plies of N games at a time, and gives each game's leaves their targets at its end.

    A trace stops after a few plies, but these lambda-returns run to the end of the game.
    """

    def __init__(self, lambda_: float, result_weight: float) -> None:
        self._lambda, self._result_weight = lambda_, np.float32(result_weight)
        self._plies: Plies | None = None

    def add(self, new: Plies) -> tuple[np.ndarray, np.ndarray]:
        """The leaves and targets of the games that these plies complete."""
        plies = (
            Plies(*map(np.concatenate, zip(self._plies, new, strict=True))) if self._plies else new
        )
        count = len(plies.value)
        rows, lasts = np.arange(count)[:, None], plies.ended | plies.truncated
        ends = np.minimum.accumulate(np.where(lasts, rows, count)[::-1])[::-1]  # of its game
        due = (ends >= count - len(new.value)) & (ends < count) & ~plies.is_over
        last = ends[due], np.nonzero(due)[1]
        returns = (plies.value + plies.errors(self._lambda))[due]
        pulls = self._result_weight * plies.ended[last] * (plies.result[last] - returns)
        going_on = (ends == count).any(axis=1)
        self._plies = Plies(
            *(part[going_on.argmax() if going_on.any() else count :] for part in plies)
        )
        return plies.leaf[due], returns + pulls

    def state(self) -> Arrays:
        return self._plies._asdict() if self._plies else {}

    def load(self, state: Arrays) -> None:
        self._plies = Plies(**state) if state else None
