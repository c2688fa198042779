"""Times an environment's step, in a process of its own: a user's code may hang or crash."""

import math
import os
import pickle
import subprocess
import sys
import time
from contextlib import closing, redirect_stdout

import numpy as np

from rl_suite.envs.base import make_env
from rl_suite.envs.trial import any_action
from rl_suite.plugins import handover
from rl_suite.schemas.envs import GymSettings

TIMED_SECONDS, PATIENCE_SECONDS = 0.1, 10
ENVS = 4
"""Stepped together, so that the cost of a batch counts for little."""


def time_a_step(settings: GymSettings) -> float:
    """In seconds, resets included. Infinite if it cannot be timed: training will say why."""
    values = settings.model_dump()
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((handover.pack(values), values)),
            capture_output=True,
            timeout=PATIENCE_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        return float(done.stdout.split()[-1])
    except (subprocess.TimeoutExpired, IndexError, ValueError):
        return math.inf


def _measure(settings: GymSettings) -> float:
    rng = np.random.default_rng(0)
    with closing(make_env(settings, ENVS, rng)) as env:
        observation, began, steps = env.start(), time.perf_counter(), 0
        while (passed := time.perf_counter() - began) < TIMED_SECONDS:
            observation = env.step(any_action(env.spec, observation, rng)).observation
            steps += ENVS
        return passed / steps


if __name__ == "__main__":
    packed, values = pickle.load(sys.stdin.buffer)
    handover.receive(packed)
    with redirect_stdout(sys.stderr):
        seconds = _measure(GymSettings.model_validate(values))
    print(f"\n{seconds}")
