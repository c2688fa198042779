"""Scales rewards by statistics that all workers share, so that returns have one size on any task.

The size is worked out from single steps, so it needs no memory of any episode. With m and v the
mean and variance of |r|, and p the share of steps that terminate, it is the root mean square of a
return over independent steps:

    size^2 = (m / (1 - gamma (1 - p)))^2 + v / (1 - gamma^2 (1 - p))

Nothing is subtracted and only a new outlier is limited, since either could change which policy is
best.
"""

import math
from collections.abc import Mapping

import numpy as np

from rl_suite.algorithms.base import Context
from rl_suite.algorithms.shared import SharedMoments, SharedState
from rl_suite.data.moments import Moments
from rl_suite.data.outliers import RewardOutliers
from rl_suite.specs import Arrays
from rl_suite.training.normalization import step_of
from rl_suite.training.shared import SharedPeaks

NAME, USUAL = "rewards", "usual_rewards"

LONGEST_HORIZON = 1000
"""In steps. Without a discount or an end, a return would have no size."""


class RewardScaling:
    """Brings returns under `gamma` to the size `wanted`. With a gamma of 0, those are rewards.

    The factor stays within `most`, if that is given.
    """

    def __init__(self, is_on: bool, gamma: float, wanted: float, most: float | None = None) -> None:
        self.is_on, self.factor, self._most = is_on, np.float32(1), most or math.inf
        self._gamma, self._wanted = min(gamma, 1 - 1 / LONGEST_HORIZON), wanted
        self.outliers = RewardOutliers()

    def shared(self) -> SharedState:
        moments = {NAME: SharedMoments(2, inherited=False)} if self.is_on else {}
        return {USUAL: SharedPeaks(2), **moments}

    def load(self, shared: Mapping[str, Arrays]) -> None:
        if NAME not in shared or not (moments := Moments(**shared[NAME])).total:
            return
        (mean, ending), variance = moments.mean, moments.squares[0] / moments.total
        going_on = self._gamma * (1 - ending)
        size = math.sqrt((mean / (1 - going_on)) ** 2 + variance / (1 - self._gamma * going_on))
        self.factor = np.float32(min(self._wanted / size if size > 1e-30 else 1, self._most))

    def learn(self, context: Context, reward: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        """Adds steps to the shared statistics. Returns their rewards, with outliers limited."""
        limited = self.outliers(reward, lambda own: context.raise_peaks(USUAL, own))
        if self.is_on:
            self.load({NAME: context.observe(NAME, _figures(limited, terminated))._asdict()})
        if limited is not reward and (cut := np.abs(limited) < np.abs(reward)).any():
            at = int(cut.argmax())
            context.warn(
                "reward_outlier",
                f"A reward of {reward.flat[at]:g} {step_of(context, at, cut.size)} is far beyond "
                f"all before it, so it is learned from as {limited.flat[at]:g}. If such rewards "
                "keep coming, they count in full.",
            )
        return limited

    def statistics_of(self, reward: np.ndarray, terminated: np.ndarray) -> dict[str, Arrays]:
        """Of these steps alone, as `load` takes them."""
        return {NAME: Moments.of(_figures(reward, terminated))._asdict()} if self.is_on else {}

    def report(self) -> dict[str, float]:
        return {"reward_scale": float(self.factor)} if self.is_on else {}


def _figures(reward: np.ndarray, terminated: np.ndarray) -> np.ndarray:
    return np.stack([np.abs(reward), terminated], axis=-1)
