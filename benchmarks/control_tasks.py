"""Two control tasks in the units that users bring, each with a rule to beat.

Both have lopsided action ranges, rewards in dollars, delays, and observations of mixed scales. The
defaults were tuned on `Heating-v0`, and not on `Reservoir-v0`.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

COMFORT = 294.0
"""In kelvins."""


class Heating(gymnasium.Env):
    """An office, by the half hour. A boiler of 40 kW warms a radiator, which warms the room, and a
    fan trades warm, stale air for cold. Power is dear in the afternoon."""

    action_space = Box(np.float32([0, 0]), np.float32([40_000, 2]))
    observation_space = Box(-np.inf, np.inf, (8,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.time, self.weather = int(self.np_random.integers(48)), self.np_random.uniform(270, 286)
        self.room, self.radiator, self.stale = self.np_random.normal(COMFORT, 1), 305.0, 600.0
        return self._seen(), {}

    def step(self, action: np.ndarray) -> tuple:
        (watts, fan), (_, _, outside, _, price, is_open, *_) = action, self._seen()
        given = 400 * (self.radiator - self.room)
        self.radiator += (watts - given) / 1200
        self.room += (given - (300 + 200 * fan) * (self.room - outside)) / 6000
        self.stale += 200 * is_open - (0.03 + 0.2 * fan) * (self.stale - 420)
        self.weather += self.np_random.normal(0, 0.2)
        self.time += 1
        complaints = (0.1 + is_open) * abs(self.room - COMFORT) + max(self.stale - 1000, 0) / 200
        return self._seen(), float(-price * watts / 2000 - complaints), False, False, {}

    def _seen(self) -> np.ndarray:
        hour, turn = self.time / 2 % 24, 2 * np.pi * self.time / 48
        outside, price = self.weather - 4 * np.cos(turn), 0.3 if 14 <= hour < 20 else 0.12
        clock = 8 <= hour < 18, np.sin(turn), np.cos(turn)
        return np.float32([self.room, self.radiator, outside, self.stale, price, *clock])


def thermostat(seen: np.ndarray) -> np.ndarray:
    """Makes up for the heat that is lost, and corrects in proportion to the error."""
    room, _, outside, stale = seen[:4]
    fan = np.clip((stale - 700) / 180, 0, 2)
    watts = (300 + 200 * fan) * (COMFORT - outside) + 2000 * (COMFORT - room)
    return np.float32([np.clip(watts, 0, 40_000), fan])


class Reservoir(gymnasium.Env):
    """A dam, by the day. What it releases, in cubic metres a second, reaches a power station two
    days later, and is sold at that day's price. Much of a large release misses the turbines."""

    action_space = Box(0, 900, (1,))
    observation_space = Box(-np.inf, np.inf, (5,))
    CAPACITY, DAY = 3e8, 86_400

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.volume, self.flowing = self.CAPACITY * self.np_random.uniform(0.2, 0.6), [90.0, 90.0]
        self.rain, self.market = self.np_random.normal(0, 0.3, 2)
        return self._seen(), {}

    def step(self, action: np.ndarray) -> tuple:
        _, inflow, price, *_ = self._seen()
        release = min(float(action[0]), self.volume / self.DAY)
        arrived, *self.flowing = *self.flowing, release
        self.volume += self.DAY * (inflow - release)
        flood, self.volume = max(self.volume - self.CAPACITY, 0), min(self.volume, self.CAPACITY)
        self.rain, self.market = 0.9 * np.array([self.rain, self.market]) + self.np_random.normal(
            0, 0.15, 2
        )
        takings = 20 * price * 200 * np.tanh(arrived / 200)
        return self._seen(), float(takings - 0.01 * flood), False, False, {}

    def _seen(self) -> np.ndarray:
        rates = 90 * np.exp(self.rain), 60 * np.exp(self.market)
        return np.float32([self.volume, *rates, *self.flowing])


def steady_release(seen: np.ndarray) -> np.ndarray:
    """The usual inflow, and more when the lake is high or the price is."""
    volume, _, price = seen[:3]
    return np.float32([np.clip(95 + 1.5 * (price - 62) + (volume - 1.2e8) / 3e6, 0, 900)])


gymnasium.register("Heating-v0", Heating, max_episode_steps=144)
gymnasium.register("Reservoir-v0", Reservoir, max_episode_steps=180)
