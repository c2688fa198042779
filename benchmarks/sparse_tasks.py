"""A task with a sparse reward for benchmarks and tests: `env=gym env.id=sparse_tasks:Maze-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces

PLAN = """\
S.....#..
#####.#.#
......#.#
.####.#..
.#....##.
.#.####G.
.#.....#.
...###...
"""
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
STEPS = 60


class Maze(gymnasium.Env):
    """Walk from S to G, which takes 24 steps and pays 10. Nothing else pays.

    The observation says which cell the walker is in, and no more.
    """

    def __init__(self) -> None:
        cells = {(y, x): mark for y, row in enumerate(PLAN.split()) for x, mark in enumerate(row)}
        self._open = [cell for cell, mark in cells.items() if mark != "#"]
        self._start, self._goal = (next(c for c in cells if cells[c] == mark) for mark in "SG")
        self.observation_space = spaces.Discrete(len(self._open))
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self._cell = self._start
        return self._open.index(self._cell), {}

    def step(self, action: int | np.integer) -> tuple:
        (y, x), (down, right) = self._cell, MOVES[action]
        if (y + down, x + right) in self._open:
            self._cell = y + down, x + right
        arrived = self._cell == self._goal
        return self._open.index(self._cell), 10.0 * arrived, arrived, False, {}


gymnasium.register("Maze-v0", Maze, max_episode_steps=STEPS)
