"""Keeps an environment's NaN and infinities from every agent, and counts the steps they cost."""

from collections import deque
from collections.abc import Callable

import numpy as np

from rl_suite.envs.step_info import EXACT
from rl_suite.errors import RunError
from rl_suite.specs import Arrays

LARGEST = 1e18
"""A larger number overflows when float32 squares it, and so counts as infinite."""

MANY, MOST_SHARE = 50, 0.05
"""A run fails if so many latest faults have cost this share of the steps, or so many episodes in a
row end in one. Faults that last through an episode, or that come at once, count as one."""

LEAST_FOR_A_MAJORITY = 200
"""A run also fails once more than half of its steps are left out, if they are at least so many."""


def is_sound(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" or np.vdot(array, array) < LARGEST**2


class Faults:
    """Of one batch of environments.

    An agent sees a number's last good reading in place of a bad one. A step is left out if its
    reward or its `info` is bad, or if it begins at such a reading, or goes on from one.
    """

    def __init__(self, num_envs: int) -> None:
        self.steps = self.left_out = self._spoilt_episodes = 0
        self.cause = ""
        """The latest, such as "the reward nan"."""
        self.on_fault: Callable[[int, str], None] = lambda left_out, cause: None
        self._readings: Arrays = {}
        self._stale, self._lasting = np.zeros((2, num_envs), bool)
        self._began: deque[tuple[int, int]] = deque(maxlen=MANY)
        self._is_clear = True

    def start(self, observation: Arrays) -> Arrays:
        self._readings, self._stale = self._mended(observation, {}, "the observation")
        self._is_clear = not self._stale.any()
        return self._readings

    def screen(self, parts: dict, closed: np.ndarray | None) -> np.ndarray | None:
        """Mends the fields of a `RawStep` in place. Returns which steps to leave out, if any."""
        self.steps += len(self._stale)
        seen, led_to, reward = parts["observation"], parts["last_observation"], parts["reward"]
        # What is asked for exactly may never be read, and so may be anything.
        info = {key: array for key, array in parts["info"].items() if not key.startswith(EXACT)}
        arrays = [reward, *seen.values(), *info.values()]
        if led_to is not seen:
            arrays += led_to.values()
        if self._is_clear and all(map(is_sound, arrays)):
            self._readings = seen
            if self._spoilt_episodes and parts["first"].any():
                self._spoilt_episodes = 0
            return None

        parts["last_observation"], lost = self._mended(led_to, self._readings, "the observation")
        parts["observation"], stale = self._mended(seen, self._readings, "the observation")
        info, no_info = self._mended(info, {}, "in its info")
        parts["info"] |= info
        paid, unpaid = self._mended({"": reward}, {}, "the reward")
        parts["reward"], self._readings = paid[""], parts["observation"]
        closed = np.ones_like(stale) if closed is None else closed
        void = closed & (self._stale | unpaid | no_info | (lost & ~parts["terminated"]))
        self._stale = stale | (self._stale & ~closed)
        self._count(void, parts["first"])
        return void

    def _mended(self, arrays: Arrays, earlier: Arrays, what: str) -> tuple[Arrays, np.ndarray]:
        """With `earlier` values, or else 0, in place of bad ones. Also which rows had any."""
        mended, rows = dict(arrays), np.zeros(len(self._lasting), bool)
        for key, array in arrays.items():
            if not is_sound(array) and (bad := ~(np.abs(array) < LARGEST)).any():
                self.cause = f"{what} {array[bad][0]:g}"
                mended[key] = np.where(bad, earlier.get(key, 0), array).astype(array.dtype)
                rows |= bad.reshape(len(rows), -1).any(axis=1)
        return mended, rows

    def _count(self, void: np.ndarray, ended: np.ndarray) -> None:
        if new := int((void & ~self._lasting).sum()):
            self._began.append((self.steps, new))
        self._lasting = void & ~ended
        self._is_clear = not (self._stale.any() or self._lasting.any())
        if ended.any():
            self._spoilt_episodes = (self._spoilt_episodes + 1) * int(void[ended].all())
        if not (count := int(void.sum())):
            return
        self.left_out += count
        self.on_fault(count, self.cause)
        if self._spoilt_episodes >= MANY:
            raise self.error(f"The last steps of {MANY} episodes in a row")
        faults, span = sum(new for _, new in self._began), self.steps - self._began[0][0]
        if len(self._began) == MANY and faults > MOST_SHARE * span:
            raise self.error(f"{faults:,} of the latest {span + len(void):,} steps")
        if self.left_out >= LEAST_FOR_A_MAJORITY:
            self.require_a_minority()

    def require_a_minority(self) -> None:
        if self.left_out > self.steps / 2:
            raise self.error(f"{self.left_out:,} of {self.steps:,} steps")

    def error(self, which: str) -> RunError:
        return RunError(
            f"{which} had numbers that are not finite. The environment last gave {self.cause}."
        )
