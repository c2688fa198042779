"""Self-play: a batch of board games in which the agent makes both players' moves."""

import numpy as np

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.saving import load_rng, rng_state
from rl_suite.games.base import HISTORY, Game
from rl_suite.games.tables import Tables, random_opening
from rl_suite.plugins.importing import locate
from rl_suite.schemas.envs import GameSettings
from rl_suite.specs import Arrays, ArraySpec, EnvSpec, Move


def game_of(spec: EnvSpec) -> Game:
    move = spec.action["move"]
    assert isinstance(move, Move)
    return locate(move.game, Game)()  # type: ignore[type-abstract]


class SelfPlay(VectorEnv):
    """A step is a ply. The reward, at the end, is the first player's 1, 0 or -1."""

    def __init__(
        self, settings: GameSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self.game = locate(settings.rules, Game)()  # type: ignore[type-abstract]
        self.spec = EnvSpec(
            {
                "position": ArraySpec(self.game.start.shape, "int8"),
                "history": ArraySpec((HISTORY,), "int64"),
            },
            {"move": Move(settings.rules, self.game.summary_size)},
        )
        self.tables = Tables(self.game, self.num_envs)
        self.progress = 0.0
        """From 0 to 1 over the run, for a choice of starts that changes with it."""
        self.rng = np.random.default_rng(seeds)
        self.limit = settings.max_episode_steps or step_cap or np.inf
        self._opening_plies = settings.opening_plies

    def next_start(self) -> np.ndarray:
        plies = self.rng.integers(self._opening_plies + 1)
        return random_opening(self.game, int(plies), self.rng)[1]

    def start(self) -> Arrays:
        for table in range(self.num_envs):
            self.tables.set_up(table, self.next_start())
        return self._observe()

    def advance(self, action: Arrays) -> RawStep:
        ended, result = self.tables.play(np.arange(self.num_envs), action["move"][:, 0])
        truncated = ~ended & (self._lengths + 1 >= self.limit)
        first, last = ended | truncated, self._observe()
        finished = np.flatnonzero(first).tolist()
        for table in finished:
            self.tables.set_up(table, self.next_start())
        infos: dict[int, dict] = {table: {} for table in finished}
        return RawStep(self._observe(), last, result, ended, truncated, first, infos)

    def snapshot(self) -> Arrays:
        return self._observe() | {"rng": rng_state(self.rng)}

    def restore(self, snapshot: Arrays) -> None:
        self.tables.positions[:], self.tables.histories[:] = (
            snapshot["position"],
            snapshot["history"],
        )
        load_rng(self.rng, snapshot["rng"])

    def close(self) -> None:
        pass

    def _observe(self) -> Arrays:
        return {"position": self.tables.positions.copy(), "history": self.tables.histories.copy()}
