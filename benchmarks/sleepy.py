"""A stand-in for a slow simulator. It needs no core, so many workers can run side by side."""

import time
from typing import Any

import gymnasium


class Sleepy(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, seconds: float) -> None:
        super().__init__(env)
        self._seconds = seconds

    def step(self, action: Any) -> Any:
        time.sleep(self._seconds)
        return self.env.step(action)
