"""`env=sc2`: StarCraft II through pysc2, with a process of the game for each environment."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.envs.starcraft.batch import LOOPS_PER_SECOND, Ending, MatchBatch, Outcome
from rl_suite.envs.starcraft.functions import Command
from rl_suite.envs.starcraft.installation import find_map
from rl_suite.envs.starcraft.observations import Frame
from rl_suite.envs.starcraft.process import private_launch
from rl_suite.errors import RunError
from rl_suite.schemas.starcraft import GameSettings

log = logging.getLogger(__name__)

MAP_SECONDS = {
    "MoveToBeacon": 120,
    "CollectMineralShards": 120,
    "DefeatRoaches": 120,
    "DefeatZerglingsAndBanelings": 120,
    "DefeatSingleZealot": 120,
    "FindAndDefeatZerglings": 180,
    "CollectMineralsAndGas": 300,
    "BuildMarines": 900,
}
"""The game reports a map's timer running out as it does a defeat, so the clock tells them apart."""


class Game(MatchBatch):
    settings: GameSettings

    def __init__(
        self, settings: GameSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self._map = find_map(settings)
        self._seconds = settings.map_seconds or MAP_SECONDS.get(self._map.name)
        if not (self._seconds or self._map.game_steps_per_episode):
            self.step_limit = self.step_limit or step_cap

    def open_match(self, index: int, seed: int) -> "GameMatch":
        replays = self.folder.absolute() / "replays" if self.folder else None
        render = self.settings.render and index == 0
        return GameMatch(self.settings, self._map, self._seconds, seed, render, replays)


class GameMatch:
    """One process of the game, launched by `reset` whenever there is none."""

    def __init__(
        self,
        settings: GameSettings,
        game_map: Any,
        seconds: int | None,
        seed: int,
        render: bool,
        replays: Path | None,
    ) -> None:
        from pysc2.lib import protocol, remote_controller, sc_process
        from websocket import WebSocketException

        self._settings, self._map, self._seconds = settings, game_map, seconds
        self._seed, self._render, self._replays = seed, render, replays
        self._env: Any = None
        self._episodes = self._launches = self._crashes = 0
        self._failures = (
            protocol.ConnectionError,
            protocol.ProtocolError,
            remote_controller.ConnectError,
            remote_controller.RequestError,
            sc_process.SC2LaunchError,
            WebSocketException,
        )

    def reset(self) -> Frame:
        while True:
            try:
                if self._env is None:
                    self._launch()
                else:
                    self._finish_episode()
                (step,) = self._env.reset()
            except self._failures as error:
                self._note_crash(error)
            else:
                self._frame = Frame.from_pysc2(step.observation, self._settings)
                return self._frame

    def step(self, command: Command) -> Outcome:
        from pysc2.lib.actions import FunctionCall

        try:
            (step,) = self._env.step([FunctionCall(*command)])
        except self._failures as error:
            self._note_crash(error)
            return Outcome(self._frame, 0.0, Ending.CRASHED)
        self._frame = Frame.from_pysc2(step.observation, self._settings)
        return Outcome(self._frame, float(step.reward), self._ending(step))

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            env.close()

    def _ending(self, step: Any) -> Ending | None:
        if not step.last():
            return None
        # A second's grace, since a map's timer need not agree with the loop count exactly.
        played = step.observation["game_loop"][0] / LOOPS_PER_SECOND
        on_the_timer = self._seconds is not None and played > self._seconds - 1
        return Ending.OUT_OF_TIME if on_the_timer or step.discount > 0 else Ending.DECIDED

    def _finish_episode(self) -> None:
        every = self._settings.replay_every
        if self._replays and every and self._episodes % every == 0:
            # Seeds differ between games, and pysc2 appends the time, which tells resumes apart.
            name = f"{self._map.name}_{self._seed:08x}_episode{self._episodes + 1}"
            try:
                self._replays.mkdir(parents=True, exist_ok=True)
                self._env.save_replay(str(self._replays), name)
            except (PermissionError, FileExistsError) as error:
                log.warning("Cannot save a replay in %s: %s.", self._replays, error.strerror)
        self._episodes += 1
        self._crashes = 0

    def _note_crash(self, error: Exception) -> None:
        self.close()
        self._crashes += 1
        if self._crashes > self._settings.max_restarts:
            raise RunError(
                f"StarCraft II failed {self._crashes} times without finishing an episode, and "
                f"env.max_restarts is {self._settings.max_restarts}. The last error: {error}"
            ) from error
        log.warning("StarCraft II failed, so it is restarted and its episode dropped: %s", error)

    def _launch(self) -> None:
        from pysc2.env import sc2_env

        settings = self._settings
        players = [sc2_env.Agent(sc2_env.Race[settings.agent_race])]
        if self._map.players > 1:
            race, level = sc2_env.Race[settings.bot_race], sc2_env.Difficulty[settings.difficulty]
            players.append(sc2_env.Bot(race, level))
        sizes = sc2_env.Dimensions(tuple(settings.screen_size), tuple(settings.minimap_size))
        seed = self._seed + self._launches if settings.seeded else None
        self._launches += 1
        # Kept before it is initialised, so that `close` ends a game that fails to load its map.
        self._env = object.__new__(sc2_env.SC2Env)
        with private_launch():
            self._env.__init__(
                map_name=self._map,
                players=players,
                agent_interface_format=sc2_env.AgentInterfaceFormat(feature_dimensions=sizes),
                step_mul=settings.step_mul,
                random_seed=seed,
                visualize=self._render,
            )
