"""Holds the number of updates to a fixed ratio of the steps that have reached the replay."""

import math

import numpy as np

from rl_suite.specs import Arrays


class RateLimiter:
    """A learner takes only the updates that are `due`, and takes in no steps while any are.

    Since steps reach it through a bounded queue, that holds back whichever side is faster.
    """

    def __init__(self, updates_per_step: float, warmup_steps: int) -> None:
        self._ratio, self.warmup_left, self._owed = updates_per_step, warmup_steps, 0.0

    @property
    def due(self) -> int:
        return math.floor(self._owed + 1e-9)

    def stepped(self, steps: int, can_sample: bool = True) -> None:
        """Steps earn no updates during the warm-up, or while the replay is too small."""
        warming = min(steps, self.warmup_left)
        self.warmup_left -= warming
        self._owed += can_sample * (steps - warming) * self._ratio

    def updated(self, updates: int) -> None:
        self._owed -= updates

    def state(self) -> Arrays:
        return {"updates_owed": np.array(self._owed)}

    def load(self, state: Arrays) -> None:
        self._owed = float(state["updates_owed"])
