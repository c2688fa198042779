"""The state of random streams and of Gymnasium's environments as plain arrays, with no pickle."""

import json
from typing import Any

import gymnasium
import numpy as np

from rl_suite.specs import Arrays

_CLASSIC = ("CartPoleEnv", "PendulumEnv")
_MUJOCO = ("ReacherEnv", "InvertedPendulumEnv", "HopperEnv", "HalfCheetahEnv")
"""These have no state but the simulator's. Others, such as Ant, also read what it last derived."""

_WRAPPERS = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")


def rng_state(rng: np.random.Generator) -> np.ndarray:
    return np.array(json.dumps(rng.bit_generator.state))


def load_rng(rng: np.random.Generator, state: np.ndarray) -> None:
    rng.bit_generator.state = json.loads(state.item())


def can_save(env: gymnasium.Env) -> bool:
    """Whether all of its state is known. That of a user's class or wrapper is not."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    return env.has_wrapper_attr("_elapsed_steps") and all(
        kind.__module__.startswith("gymnasium.") and kind.__name__ in _CLASSIC + _MUJOCO + _WRAPPERS
        for kind in map(type, layers)
    )


def gym_state(env: gymnasium.Env) -> Arrays:
    core: Any = env.unwrapped
    if type(core).__name__ in _MUJOCO:
        import mujoco

        whole = mujoco.mjtState.mjSTATE_INTEGRATION
        physics = np.empty(mujoco.mj_stateSize(core.model, whole))
        mujoco.mj_getState(core.model, core.data, physics, whole)
    else:
        physics = np.array(core.state)
    elapsed = np.array(env.get_wrapper_attr("_elapsed_steps"))
    return {"physics": physics, "elapsed": elapsed, "rng": rng_state(core.np_random)}


def load_gym(env: gymnasium.Env, state: Arrays) -> None:
    core: Any = env.unwrapped
    if type(core).__name__ in _MUJOCO:
        import mujoco

        whole = mujoco.mjtState.mjSTATE_INTEGRATION
        mujoco.mj_setState(core.model, core.data, state["physics"], whole)
    else:
        core.state = state["physics"]
    env.set_wrapper_attr("_elapsed_steps", int(state["elapsed"]))
    load_rng(core.np_random, state["rng"])
