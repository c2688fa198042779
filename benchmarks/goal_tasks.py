"""A task with goals for benchmarks and tests: `env=gym env.id=goal_tasks:BitFlip-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces


class BitFlip(gymnasium.Env):
    """Flip one bit a step until all match the goal (Andrychowicz et al. 2017).

    Each step that leaves a difference pays -1. There are as many steps as bits.
    """

    def __init__(self, bits: int = 15) -> None:
        keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = spaces.Dict({key: spaces.MultiBinary(bits) for key in keys})
        self.action_space, self._bits = spaces.Discrete(bits), bits

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self._steps, self._state, self._goal = 0, np.zeros(1), np.zeros(1)
        while (self._state == self._goal).all():
            self._state, self._goal = self.np_random.integers(2, size=(2, self._bits), dtype="i1")
        return self._observe(), {}

    def step(self, action: int) -> tuple:
        self._state[action] ^= 1
        self._steps += 1
        reward = float(self.compute_reward(self._state, self._goal, {}))
        matched = bool(self.compute_terminated(self._state, self._goal, {}))
        return self._observe(), reward, matched, self._steps == self._bits, {"is_success": matched}

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: dict) -> np.ndarray:
        return self.compute_terminated(achieved, desired, info) - 1.0

    def compute_terminated(
        self, achieved: np.ndarray, desired: np.ndarray, info: dict
    ) -> np.ndarray:
        return (achieved == desired).all(axis=-1)

    def _observe(self) -> dict[str, np.ndarray]:
        state, goal = self._state.copy(), self._goal.copy()
        return {"observation": state, "achieved_goal": state.copy(), "desired_goal": goal}


gymnasium.register("BitFlip-v0", BitFlip)
