"""`env=sc2_sim`: the simulated mini-games behind the game's spaces."""

import random

import numpy as np

from rl_suite.envs.starcraft.batch import MatchBatch, Outcome
from rl_suite.envs.starcraft.functions import Command
from rl_suite.envs.starcraft.observations import PLAYER_FIELDS, Frame
from rl_suite.envs.starcraft.simulator.controls import Controls
from rl_suite.envs.starcraft.simulator.minigames import MINI_GAMES
from rl_suite.envs.starcraft.simulator.view import draw
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.starcraft import SimulatorSettings


class Simulator(MatchBatch):
    settings: SimulatorSettings

    def __init__(
        self, settings: SimulatorSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        if settings.map not in MINI_GAMES:
            raise Refusal(
                f"The simulator has no map {settings.map!r}. {suggest(settings.map, MINI_GAMES)} "
                "Other maps need the game, env=sc2."
            )
        if settings.damage_reward and not MINI_GAMES[settings.map].has_enemies:
            raise Refusal(f"env.damage_reward is for fights, and {settings.map} has no enemy.")
        super().__init__(settings, seeds, threads, step_cap)

    def open_match(self, index: int, seed: int) -> "SimulatedMatch":
        return SimulatedMatch(self.settings, seed)


class SimulatedMatch:
    def __init__(self, settings: SimulatorSettings, seed: int) -> None:
        self._settings = settings
        self._rng = random.Random(seed)

    def reset(self) -> Frame:
        settings = self._settings
        self.game = MINI_GAMES[settings.map](self._rng)
        self.controls = Controls(self.game, settings.screen_size, settings.minimap_size)
        return self.frame()

    def step(self, command: Command) -> Outcome:
        game = self.game
        score, damage = game.score, game.damage_balance
        self.controls.execute(command)
        game.run(self._settings.step_mul)
        bonus = self._settings.damage_reward * (game.damage_balance - damage)
        return Outcome(self.frame(), game.score - score, game.ending, bonus)

    def close(self) -> None:
        """It holds nothing but memory."""

    def frame(self) -> Frame:
        game, controls, army = self.game, self.controls, self.game.army
        scene = (game, controls.selection, controls.screen)
        supply = sum(unit.kind.supply for unit in army)
        player = {
            "player_id": 1,
            "minerals": game.minerals,
            "food_used": supply,
            "food_army": supply,
            "army_count": len(army),
        }
        return Frame(
            screen=draw(controls.screen, self._settings.screen_layers, *scene),
            minimap=draw(controls.minimap, self._settings.minimap_layers, *scene),
            player=[player.get(name, 0) for name in PLAYER_FIELDS],
            available=controls.available(),
        )
