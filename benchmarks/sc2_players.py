"""Players that do not learn, to measure agents against. They see and act as an agent does."""

import cmath
from abc import ABC, abstractmethod

import numpy as np

from rl_suite.envs.base import VectorEnv
from rl_suite.envs.starcraft.batch import LOOPS_PER_SECOND
from rl_suite.envs.starcraft.functions import ARGUMENT_NAMES, Function, call_space
from rl_suite.envs.starcraft.observations import ENEMY, NEUTRAL, SELF, code_book
from rl_suite.envs.starcraft.simulator.field import ARENA
from rl_suite.envs.starcraft.simulator.units import STALKER
from rl_suite.envs.starcraft.simulator.view import CAMERA_WIDTH
from rl_suite.schemas.starcraft import StarCraftSettings
from rl_suite.specs import MASK, Arrays


class RandomPlayer:
    """Any available function with any arguments, uniformly."""

    def __init__(self, settings: StarCraftSettings, rng: np.random.Generator) -> None:
        self._sizes, self._rng = call_space(settings).sizes, rng

    def act(self, observation: Arrays) -> Arrays:
        mask = observation[MASK]
        calls = self._rng.integers(self._sizes, size=(len(mask), len(self._sizes)), dtype=np.int32)
        calls[:, 0] = (self._rng.random(mask.shape) + mask).argmax(axis=1)
        return {"call": calls}


class Script(ABC):
    """Selects its army and then orders it about the screen, reading only `player_relative`."""

    def __init__(self, settings: StarCraftSettings) -> None:
        layers = settings.screen_layers[: settings.screen_layers.index("player_relative")]
        self._first_plane = sum(code_book(layer).shape[1] for layer in layers)
        self.width, self.height = settings.screen_size
        self.step_seconds = settings.step_mul / LOOPS_PER_SECOND
        self.steps = 0

    @abstractmethod
    def order(self, seen: dict[int, np.ndarray]) -> tuple[Function, complex]:
        """A function and its pixel, given the pixels of each side. Pixels are x + yj."""

    def act(self, observation: Arrays) -> Arrays:
        self.steps += 1
        calls = np.zeros((len(observation[MASK]), 1 + len(ARGUMENT_NAMES)), np.int32)
        for call, screen, mask in zip(calls, observation["screen"], observation[MASK], strict=True):
            seen = {side: self._pixels(screen, side) for side in (SELF, NEUTRAL, ENEMY)}
            if not mask[Function.Move_screen]:
                call[0] = Function.select_army if mask[Function.select_army] else Function.no_op
            elif len(seen[SELF]) and len(seen[NEUTRAL]) + len(seen[ENEMY]):
                call[0], pixel = self.order(seen)
                x = min(max(round(pixel.real), 0), self.width - 1)
                y = min(max(round(pixel.imag), 0), self.height - 1)
                call[1 + ARGUMENT_NAMES.index("screen")] = y * self.width + x
        return {"call": calls}

    def _pixels(self, screen: np.ndarray, side: int) -> np.ndarray:
        y, x = screen[..., self._first_plane + side - 1].nonzero()
        return x + y * 1j


class BeaconScript(Script):
    def order(self, seen: dict[int, np.ndarray]) -> tuple[Function, complex]:
        return Function.Move_screen, seen[NEUTRAL].mean()


class ShardScript(Script):
    """Walks both marines to the nearest shard. Splitting them would score more."""

    def order(self, seen: dict[int, np.ndarray]) -> tuple[Function, complex]:
        shards = seen[NEUTRAL]
        return Function.Move_screen, shards[abs(shards - seen[SELF].mean()).argmin()]


class KitingScript(Script):
    """Runs laps of the arena, and stops for a shot whenever the weapon has cooled."""

    LEAD = 0.6
    """How far round the lap it aims, in radians."""

    def order(self, seen: dict[int, np.ndarray]) -> tuple[Function, complex]:
        assert STALKER.weapon is not None
        stalker, zealot = seen[SELF].mean(), seen[ENEMY].mean()
        if self.steps % np.ceil(STALKER.weapon.period / self.step_seconds) == 0:
            return Function.Attack_screen, zealot
        middle = complex(self.width - 1, self.height - 1) / 2
        axes = ARENA / 2 * self.width / CAMERA_WIDTH
        offset = stalker - middle
        angle = cmath.phase(complex(offset.real / axes.real, offset.imag / axes.imag))
        ahead = (cmath.rect(1, angle + turn) for turn in (self.LEAD, -self.LEAD))
        goals = (middle + complex(way.real * axes.real, way.imag * axes.imag) for way in ahead)
        return Function.Move_screen, max(goals, key=lambda goal: abs(goal - zealot))


SCRIPTS: dict[str, type[Script]] = {
    "MoveToBeacon": BeaconScript,
    "CollectMineralShards": ShardScript,
    "DefeatSingleZealot": KitingScript,
}


def first_scores(env: VectorEnv, player: RandomPlayer | Script) -> np.ndarray:
    """Starts the environments, and gives the score of each one's first episode."""
    scores: dict[int, float] = {}
    observation = env.start()
    while len(scores) < env.num_envs:
        step = env.step(player.act(observation))
        observation = step.observation
        for episode in step.episodes:
            scores.setdefault(episode.env, episode.score)
    return np.array([scores[index] for index in range(env.num_envs)])
