"""One small simulator, written as a loop and as a batch. docs/batches.md explains the change.

A puck slides on a round table in a random wind. The agent pushes it towards the middle.

    python -m rl_suite env=gym env.id=examples.pucks:Puck-v0 algo=ppo
    python -m rl_suite env=gym env.id=examples.pucks:Pucks algo=ppo
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

STEPS = 100
SEEN, PUSH = Box(-np.inf, np.inf, (4,)), Box(-1, 1, (2,))


def placed(rng: np.random.Generator, *count: int) -> np.ndarray:
    """A position and a velocity, on the last axis."""
    return rng.uniform(-0.6, 0.6, (*count, 4)).astype(np.float32)


def slid(state: np.ndarray, push: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """It indexes only the last axis, and so moves one puck or thousands."""
    velocity = 0.98 * state[..., 2:] + 0.1 * push + rng.normal(0, 0.02, push.shape)
    return np.concatenate([state[..., :2] + 0.1 * velocity, velocity], -1, dtype=np.float32)


class Puck(gymnasium.Env):
    observation_space, action_space = SEEN, PUSH

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.state = placed(self.np_random)
        return self.state, {}

    def step(self, action: np.ndarray) -> tuple:
        self.state = slid(self.state, action, self.np_random)
        distance = np.hypot(*self.state[:2])
        return self.state, 1 - distance, distance > 1, False, {}


gymnasium.register("Puck-v0", Puck, max_episode_steps=STEPS)


class Pucks(VectorEnv):
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
    single_observation_space, single_action_space = SEEN, PUSH

    def __init__(self, num_envs: int, max_episode_steps: int = STEPS) -> None:
        self.num_envs, self.max_episode_steps = num_envs, max_episode_steps
        self.observation_space = batch_space(SEEN, num_envs)
        self.action_space = batch_space(PUSH, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.state, self.steps = placed(self.np_random, self.num_envs), np.zeros(self.num_envs, int)
        return self.state, {}

    def step(self, actions: np.ndarray) -> tuple:
        last = slid(self.state, actions, self.np_random)
        distance = np.hypot(last[:, 0], last[:, 1])
        self.steps += 1
        fell, timed_out = distance > 1, self.steps >= self.max_episode_steps
        ended = fell | timed_out
        self.state = last.copy()
        self.state[ended], self.steps[ended] = placed(self.np_random, ended.sum()), 0
        return self.state, 1 - distance, fell, timed_out, {"final_obs": last}
