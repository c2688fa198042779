"""Stand-ins for slow simulators."""

import time
from typing import Any

import gymnasium


class Sleepy(gymnasium.Wrapper):
    """It needs no core, so many workers can run side by side."""

    def __init__(self, env: gymnasium.Env, seconds: float) -> None:
        super().__init__(env)
        self._seconds = seconds

    def step(self, action: Any) -> Any:
        self.delay()
        return self.env.step(action)

    def delay(self) -> None:
        time.sleep(self._seconds)


class Busy(Sleepy):
    """It keeps a core busy for that long."""

    def delay(self) -> None:
        end = time.thread_time() + self._seconds
        while time.thread_time() < end:
            pass
