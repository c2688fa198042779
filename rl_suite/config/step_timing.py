"""Times an environment's step, in a process of its own: a user's code may hang or crash."""

import json
import math
import os
import subprocess
import sys
import time
from contextlib import closing, redirect_stdout

import numpy as np

from rl_suite.envs.base import make_env
from rl_suite.schemas.envs import GymSettings
from rl_suite.specs import MASK, Arrays, Continuous, Discrete, EnvSpec

TIMED_SECONDS, PATIENCE_SECONDS = 0.1, 10
ENVS = 4
"""Stepped together, so that the cost of a batch counts for little."""


def time_a_step(settings: GymSettings) -> float:
    """In seconds, resets included. Infinite if it cannot be timed: training will say why."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(settings.model_dump(), default=str).encode(),
            capture_output=True,
            timeout=PATIENCE_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        return float(done.stdout.split()[-1])
    except (subprocess.TimeoutExpired, IndexError, ValueError):
        return math.inf


def _any_action(spec: EnvSpec, observation: Arrays) -> Arrays:
    """The first allowed choice, and the number nearest to 0."""
    action = {}
    for name, part in spec.action.items():
        if isinstance(part, Continuous):
            action[name] = np.zeros((ENVS, len(part.low)), np.float32).clip(part.low, part.high)
        elif isinstance(part, Discrete):
            masks = np.split(observation[MASK], np.cumsum(part.sizes)[:-1], axis=1)
            action[name] = np.stack([mask.argmax(axis=1) for mask in masks], axis=1)
    return action


def _measure(settings: GymSettings) -> float:
    with closing(make_env(settings, ENVS, np.random.default_rng(0))) as env:
        observation, began, steps = env.start(), time.perf_counter(), 0
        while (passed := time.perf_counter() - began) < TIMED_SECONDS:
            observation = env.step(_any_action(env.spec, observation)).observation
            steps += ENVS
        return passed / steps


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        seconds = _measure(GymSettings.model_validate_json(sys.stdin.read()))
    print(f"\n{seconds}")
