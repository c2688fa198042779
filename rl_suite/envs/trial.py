"""Steps a Gymnasium environment a few times before a run starts, to refuse what cannot work.

An exception of the environment's own is left for training to report, with its traceback.
"""

import copy
import inspect
import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np

from rl_suite.envs.base import VectorEnv
from rl_suite.envs.misbehaviour import require_fit
from rl_suite.errors import RunError
from rl_suite.specs import MASK, Arrays, Continuous, Discrete, EnvSpec

log = logging.getLogger(__name__)

MOST_STEPS, ENOUGH_SECONDS, PATIENCE_SECONDS = 16, 0.2, 10

CONVERSION = (
    "That is the old gym API. In Gymnasium's, reset(*, seed=None, options=None) returns "
    "(observation, info), and step() returns (observation, reward, terminated, truncated, info). "
    "Change yours to that, or convert it with shimmy.GymV21CompatibilityV0."
)


class Fitting(gymnasium.Wrapper):
    """Looks at every step's observation, since a first picture is often blank and fits anything."""

    def step(self, action: Any) -> Any:
        answer = self.env.step(action)
        require_fit(self.observation_space, answer[0])
        return answer


def take_trial_steps(batch: VectorEnv, env: gymnasium.Env) -> None:
    """`env` is the one environment of `batch`, which has not started."""
    try:
        first = env.reset(seed=0)[0]
        doubts = require_fit(env.observation_space, first)
        observation = batch.start()
    except Exception:
        _require_new_reset(env.unwrapped)
        raise
    for doubt in doubts:
        log.warning("%s", doubt)
    step_a_little(batch, observation)


def step_a_little(batch: VectorEnv, observation: Arrays) -> None:
    began, rng = time.monotonic(), np.random.default_rng(0)
    try:
        with _cut_after(PATIENCE_SECONDS):
            for _ in range(MOST_STEPS):
                observation = batch.step(any_action(batch.spec, observation, rng)).observation
                if time.monotonic() > began + ENOUGH_SECONDS:
                    break
    except RunError:
        raise
    except Exception as error:
        if isinstance(error, ValueError) and "(expected 5, got 4)" in str(error):
            raise RunError(f"Its step() returns four values. {CONVERSION}") from None


class Keeping(gymnasium.Wrapper):
    """Copies each step's answer, since a reset may reuse its arrays."""

    def step(self, action: Any) -> Any:
        answer = self.env.step(action)
        self.answer = (copy.deepcopy(answer[0]), *answer[1:4], dict(answer[4]))
        return answer


def random_steps(batch: VectorEnv, env: Keeping) -> Iterator[tuple]:
    """What `env`, the one environment of `batch`, answers to allowed actions."""
    observation, rng = batch.start(), np.random.default_rng(0)
    while True:
        action = any_action(batch.spec, observation, rng)
        if "continuous" in action:  # with none, a robot would achieve nothing
            action["continuous"] += rng.uniform(-1, 1, action["continuous"].shape)
        observation = batch.step(action).observation
        yield env.answer


def any_action(spec: EnvSpec, observation: Arrays, rng: np.random.Generator) -> Arrays:
    """A random choice among those allowed, and the number nearest to 0."""
    action, count = {}, len(next(iter(observation.values())))
    for name, part in spec.action.items():
        if isinstance(part, Continuous):
            action[name] = np.zeros((count, len(part.low)), np.float32).clip(part.low, part.high)
        elif isinstance(part, Discrete):
            scores = observation[MASK] + rng.random(observation[MASK].shape)
            each = np.split(scores, np.cumsum(part.sizes)[:-1], axis=1)
            action[name] = np.stack([own.argmax(axis=1) for own in each], axis=1)
    return action


def _require_new_reset(env: gymnasium.Env) -> None:
    if not inspect.signature(env.reset).parameters:
        raise RunError(f"Its reset() takes no seed. {CONVERSION}")
    answer: Any = (None, {})
    with suppress(Exception):
        answer = env.reset()
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
        raise RunError(f"Its reset() returns no info beside the observation. {CONVERSION}")


@contextmanager
def _cut_after(seconds: int) -> Iterator[None]:
    """A step that hangs is for the run's watchdog. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "alarm"):
        yield
        return

    def give_up(*_: object) -> None:
        raise TimeoutError

    handler, remaining = signal.signal(signal.SIGALRM, give_up), signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(remaining)
        signal.signal(signal.SIGALRM, handler)
