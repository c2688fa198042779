"""An environment of your own: any Gymnasium environment, registered as its module is imported."""

from typing import Any

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Each step costs 0.1, and reaching the right end pays 1."""

    def __init__(self, length: int) -> None:
        self.observation_space = gymnasium.spaces.Discrete(length)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.end = length - 1

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        self.place = int(np.clip(self.place + 2 * action - 1, 0, self.end))
        arrived = self.place == self.end
        return self.place, arrived - 0.1, arrived, False, {"is_success": arrived}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30)
