"""What each player of a game of turns has earned since its last move."""

import functools
import logging
import math
from collections import defaultdict
from contextlib import suppress
from typing import Any

from rl_suite.envs.misbehaviour import read_rewards

log = logging.getLogger(__name__)


class Earnings:
    """That is what `last()` shows, by PettingZoo's interface.

    But many games keep only `env.rewards` in order, and leave `last()` at 0 or let it add up over
    the episode. So `env.rewards` counts for as long as one of these explains all that it shows.
    """

    def __init__(self, env: Any) -> None:
        self._env = env
        self._stays_zero = self._adds_up = True
        self.reset()

    def reset(self) -> None:
        self._listed: dict[Any, float] = defaultdict(float)
        self._shown: dict[Any, float] = defaultdict(float)
        self._waiting: set[Any] = set()

    def moved(self, name: Any) -> None:
        """Call it after each move."""
        self._waiting.add(name)
        rewards = self._env.rewards
        for each, reward in zip(rewards, read_rewards([*rewards.values()]), strict=True):
            self._listed[each] += float(reward)

    def of_selected(self) -> float:
        """Of the player whose turn it is."""
        shown = 0.0
        with suppress(AttributeError, KeyError):  # the game keeps nothing for `last()`
            shown = self._env.last(False)[1]
        return self._settle(self._env.agent_selection, shown)

    def of_the_rest(self) -> dict[Any, float]:
        """Of those who will get no other turn, since the game is over."""
        totals = getattr(self._env, "_cumulative_rewards", {})
        known = [name for name in self._waiting if name in totals]
        return {name: self._settle(name, totals[name]) for name in known} | self._listed

    def _settle(self, name: Any, given: Any) -> float:
        self._waiting.discard(name)
        shown, listed = read_rewards([given]).item(), self._listed.pop(name, 0.0)
        if math.isfinite(shown + self._shown[name] + listed):
            self._stays_zero &= shown == 0
            self._adds_up &= _is_close(shown, self._shown[name] + listed)
        self._shown[name] = shown
        if self._stays_zero or self._adds_up:
            return listed
        if listed and math.isfinite(listed) and not _is_close(shown, listed):
            _warn_once()
        return shown


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-6)


@functools.cache
def _warn_once() -> None:
    log.warning("The game's env.rewards and last() disagree. What last() shows is counted.")
