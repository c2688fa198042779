"""Ways for the StarCraft tests to make environments and actions."""

import functools

import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.envs.base import make_env
from rl_suite.envs.starcraft.functions import ARGUMENT_NAMES
from rl_suite.schemas.validation import change_env, validate


@functools.cache
def _defaults(option):
    return validate(Composer().compose([f"env={option}", "cluster=single"])).env


def settings_for(option, **changes):
    return change_env(_defaults(option), changes, "env")


def open_env(option, num_envs=1, seed=0, folder=None, step_cap=None, **changes):
    settings = settings_for(option, **changes)
    return make_env(settings, num_envs, np.random.default_rng(seed), 1, step_cap, folder)


def call(function, **arguments):
    """An action for a batch of one."""
    row = [function, *(arguments.pop(name, 0) for name in ARGUMENT_NAMES)]
    assert not arguments
    return {"call": np.array([row], np.int32)}
