"""Recognises, in the rows of a run, the usual reasons why it does not learn.

A good run can show each of these for a time: a solved task leaves no entropy, and no variance to
explain. So none counts early in a run, or once its score has risen.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from statistics import fmean, pvariance
from typing import TypeGuard

from rl_suite.runs.merging import Row
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.schemas.envs import is_flag
from rl_suite.schemas.run import Config
from rl_suite.specs import OWN_RETURN, Continuous, EnvSpec

EVENT = "warning"

LEAST_STEPS, GRACE_STEPS, GRACE_SHARE = 2000, 500_000, 0.5
"""A run is judged after so many steps or so much of its budget, whichever comes first."""

STALLED_SECONDS = 20
"""A budget of episodes is not being spent if none has ended for so long."""

EPISODES, LEAST_EPISODES, SUMMARIES = 100, 10, 5
"""How many of the first and the latest are looked at."""

LEAST_ENTROPY, LEAST_ENTROPY_OF_A_NUMBER = 0.03, -2.5
"""In nats: of choices together, and of a Gaussian with a deviation of 0.02."""

LEAST_EXPLAINED, MOST_AT_BOUNDS = 0.05, 0.9

MESSAGES = {
    "missing_info": "Some episodes end with no number under {0} in their info, so the means leave "
    "them out. Check env.log_info.",
    "flag_never_true": "The score has risen, but no episode has ended with a true {0} in its info. "
    "If some should have, check its spelling in env.log_info.",
    "endless_episodes": "No episode has ended in {0:,} steps of each environment. If none ever "
    "does, set env.max_episode_steps.",
    "constant_reward": "The reward never varies: every episode has scored {0:g}, so there is "
    "nothing to learn from. Check the reward. If it is only rare, raise algo.{1} or "
    "env.max_episode_steps.",
    "collapsed_entropy": "The policy's entropy has collapsed to {0:.2g} while the score has not "
    "risen, so it no longer explores. Lower algo.lr, or raise algo.{1}.",
    "value_explains_nothing": "The value function explains nothing of the returns (explained "
    "variance {0:.2f}), and the score has not risen. Check that the observation shows what the "
    "reward depends on. If that takes memory, {memory}. Otherwise lower algo.lr or algo.gamma.",
    "actions_at_bounds": "{0:.0%} of the actions are stuck at their bounds, and the score has not "
    "risen. Lower algo.lr{bounds}{normalize}.",
}
"""Each takes a figure, the key that makes the algorithm explore, and advice that suits it."""


class Symptoms:
    def __init__(self, config: Config, spec: EnvSpec, envs: int) -> None:
        self.may_be_endless = False
        self._config, self._spec, self._envs = config, spec, envs
        self._first: list[float] = []
        self._latest: deque[float] = deque(maxlen=EPISODES)
        self._episodes, self._varies, self._has_rivals = 0, False, False
        self._figures: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=SUMMARIES))
        self._lacking: set[str] = set()
        self._never_true = {key for key in config.env.log_info if is_flag(key)}
        self._last_end = self._longest = 0
        self._seconds = self._last_end_seconds = 0.0
        self._said: set[str] = set()

    def see(self, row: Row) -> None:
        self._seconds = max(self._seconds, row.get("seconds", 0))
        if "episode/return" in row:
            self._last_end_seconds = self._seconds
            self._last_end = max(self._last_end, row.get("env_steps", 0))
            self._longest = max(self._longest, row.get("episode/length", 0))
        if row.get("event") == EVENT:
            self._said.add(row.get("symptom", ""))
        elif _is_number(score := row.get("episode/return")):
            self._episodes += 1
            self._first += [score] * (len(self._first) < EPISODES)
            self._latest.append(score)
            self._varies |= not math.isclose(score, self._first[0], abs_tol=1e-12)
            own = (value for key, value in row.items() if key.startswith(f"episode/{OWN_RETURN}"))
            self._has_rivals |= len(set(own)) > 1
            self._lacking |= {k for k in self._config.env.log_info if f"episode/{k}" not in row}
            self._never_true = {k for k in self._never_true if row.get(f"episode/{k}") == 0}
        else:
            for key, value in row.items():
                if key.startswith("train/") and _is_number(value):
                    self._figures[key.removeprefix("train/")].append(value)

    def new_warnings(self, env_steps: int, budget_spent: float) -> list[Row]:
        """The keys of a row for each symptom that has not been reported."""
        is_due = env_steps >= GRACE_STEPS or budget_spent >= GRACE_SHARE
        is_due &= env_steps >= LEAST_STEPS and not self._spec.is_game
        symptoms = [*self._endless(env_steps, is_due), *(self._found() if is_due else ())]
        return [row for name, x in symptoms if (row := self.warning(name, self._text(name, x)))]

    def warning(self, symptom: str, text: str) -> Row:
        """Empty if the run has had one for that symptom."""
        is_new = symptom not in self._said
        self._said.add(symptom)
        return {"event": EVENT, "symptom": symptom, "text": text} if is_new else {}

    def _endless(self, env_steps: int, is_due: bool) -> Iterator[tuple[str, object]]:
        since = (env_steps - self._last_end) // self._envs
        has_waited = self._seconds - self._last_end_seconds >= STALLED_SECONDS
        is_overdue = (is_due and since >= 100) or (self._config.total_episodes and has_waited)
        if self.may_be_endless and is_overdue and since >= 10 * self._longest:
            yield "endless_episodes", since

    def _found(self) -> Iterator[tuple[str, object]]:
        """Each symptom, with the figure for its message."""
        if self._lacking:
            yield "missing_info", ", ".join(sorted(self._lacking))
        if self._never_true and self._has_risen():
            yield "flag_never_true", ", ".join(sorted(self._never_true))
        # A run that starts from trained weights need not get any better.
        if self._config.init_from or self._config.algo.score_caveat() or self._has_risen():
            return
        if self._has_rivals and not self._varies:  # one's gain is another's loss
            return
        if self._episodes >= LEAST_EPISODES and not self._varies:
            yield "constant_reward", self._first[0]
        elif self._episodes >= LEAST_EPISODES:
            yield from self._of_the_agent()

    def _of_the_agent(self) -> Iterator[tuple[str, float]]:
        floor = sum(
            LEAST_ENTROPY_OF_A_NUMBER * len(p.low) if isinstance(p, Continuous) else LEAST_ENTROPY
            for p in self._spec.action.values()
        )
        if (entropy := self._figures["entropy"]) and entropy[-1] < floor:
            yield "collapsed_entropy", entropy[-1]
        if (shares := self._figures["explained_variance"]) and fmean(shares) < LEAST_EXPLAINED:
            yield "value_explains_nothing", fmean(shares)
        if (shares := self._figures["actions_at_bounds"]) and shares[-1] > MOST_AT_BOUNDS:
            yield "actions_at_bounds", shares[-1]

    def _has_risen(self) -> bool:
        """By more than three standard errors, from the first episodes to the latest."""
        if (count := min(self._episodes // 2, EPISODES)) < 2:
            return False
        first, latest = self._first[:count], list(self._latest)[-count:]
        error = math.sqrt((pvariance(first) + pvariance(latest)) / count)
        return fmean(latest) - fmean(first) > 3 * error

    def _text(self, symptom: str, figure: object) -> str:
        algo = self._config.algo
        is_off_policy = isinstance(algo, ReplaySettings)
        key = "target_entropy" if getattr(algo, "learn_entropy", False) else "entropy"
        key = "noise.sigma" if hasattr(algo, "noise") else key
        is_raw = not getattr(algo, "normalize_observations", True)
        return MESSAGES[symptom].format(
            figure,
            "epsilon.steps" if hasattr(algo, "epsilon") else key,
            memory="stack several observations" if is_off_policy else "try an LSTM network",
            bounds=", or raise algo.bounds_weight" * hasattr(algo, "bounds_weight"),
            normalize=", and try algo.normalize_observations=true" * is_raw,
        )


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)
