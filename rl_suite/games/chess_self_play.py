"""Chess self-play, which can start its games from the user's own."""

from pathlib import Path

import numpy as np

from rl_suite.games.self_play import SelfPlay
from rl_suite.games.starts import Starts, check_starts
from rl_suite.schemas.envs import ChessSettings, EnvSettings
from rl_suite.specs import EnvSpec


class ChessSelfPlay(SelfPlay):
    def __init__(
        self, settings: ChessSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self._starts = None
        if settings.positions:
            self._starts = Starts(Path(settings.positions), self.rng)
            self.limit = min(self.limit, settings.position_plies)

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        assert isinstance(settings, ChessSettings)
        if settings.positions:
            check_starts(Path(settings.positions))
        return super().describe(settings.for_evaluation())

    def next_start(self) -> np.ndarray:
        return self._starts.draw(self.progress) if self._starts else super().next_start()

    def close(self) -> None:
        if self._starts:
            self._starts.close()
