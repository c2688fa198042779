"""Ways for the painting tests to open environments, act in them and write files for them."""

import functools
import struct

import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.envs.base import make_env
from rl_suite.schemas.validation import change_env, validate


@functools.cache
def _defaults(name):
    needs = ["env.path=unset"] if name == "images" else []
    return validate(Composer().compose([f"env=paint_{name}", "cluster=single", *needs])).env


def settings_for(name, **changes):
    return change_env(_defaults(name), changes, "env")


def painting(name, num_envs=1, seed=0, **changes):
    return make_env(settings_for(name, **changes), num_envs, np.random.default_rng(seed))


def first_targets(name, count, seed=0, **changes):
    return painting(name, count, seed, **changes).start()["target"]


def distinct(pictures):
    return {picture.tobytes() for picture in pictures}


def act(env, *choices):
    """One step, with the same action in every environment."""
    return env.step({"stroke": np.tile(np.array(choices, np.int32), (env.num_envs, 1))})


def cell(x, y):
    """The number of a point of the default grid."""
    return y * 32 + x


def idx_bytes(array):
    """An array of bytes in the IDX format."""
    header = struct.pack(f">HBB{array.ndim}I", 0, 0x08, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
