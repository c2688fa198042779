"""Times an environment's step."""

import math
import time
from contextlib import closing
from typing import Any

import numpy as np

from rl_suite.config.apart import call_apart
from rl_suite.envs.base import env_class, make_env
from rl_suite.envs.trial import any_action
from rl_suite.errors import RunError
from rl_suite.schemas.envs import GymSettings

TIMED_SECONDS, TIMEOUT_SECONDS = 0.1, 10

ENVS, BATCH = 4, 256
"""Stepped together, so that the cost of a batch counts for little."""


def time_a_step(settings: GymSettings) -> float:
    """In seconds, resets included. Infinite if it cannot be timed: training will say why."""
    try:
        return call_apart(_measure, settings.model_dump(), seconds=TIMEOUT_SECONDS)
    except RunError:
        return math.inf


def _measure(values: dict[str, Any]) -> float:
    rng = np.random.default_rng(0)
    settings = GymSettings.model_validate(values)
    count = BATCH if env_class(settings).is_one_batch else ENVS
    with closing(make_env(settings, count, rng)) as env:
        observation, began, steps = env.start(), time.perf_counter(), 0
        while (passed := time.perf_counter() - began) < TIMED_SECONDS:
            observation = env.step(any_action(env.spec, observation, rng)).observation
            steps += count
        return passed / steps
