"""Tasks and rules for docs/demonstrations.md."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from sparse_tasks import MOVES, Maze


class Market(gymnasium.Env):
    """Set a price to suit a customer. Takings also follow a mood, which only a simulator knows.

    The best policy scores about 0, since the mood averages out.
    """

    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, tells: bool = True, moody: bool = True) -> None:
        self._keys, self._moody = ("customer", "mood")[: 1 + tells], moody
        self.observation_space = spaces.Dict({key: spaces.Box(-9, 9, (4,)) for key in self._keys})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        return self._next(), {}

    def step(self, action: np.ndarray) -> tuple:
        customer, mood = self._now
        takings = 30 * self._moody * mood[0] - (action[0] - np.tanh(customer[0] - customer[1])) ** 2
        return self._next(), takings, True, False, {}

    def _next(self) -> dict[str, np.ndarray]:
        self._now = self.np_random.standard_normal((2, 4), np.float32)
        return dict(zip(self._keys, self._now, strict=False))


gymnasium.register("Market-v0", Market)


def way_out(cell: int) -> int:
    """The first move of the maze's shortest way."""
    maze = Maze()
    reached, here = [maze._goal], maze._open[cell]
    for y, x in reached:
        for move, (down, right) in enumerate(MOVES):
            if (before := (y - down, x - right)) == here:
                return move
            reached += [before] * (before in maze._open and before not in reached)
    return 0


def steer(puck: np.ndarray) -> np.ndarray:
    """A gentle controller for examples/pucks.py."""
    return np.clip(-0.5 * puck[:2] - puck[2:], -1, 1)


def shove(puck: np.ndarray) -> np.ndarray:
    """A bad one."""
    return np.array([0.5, 0.5])
