"""What the game and the simulator share: their spaces, and stepping a batch of matches."""

from abc import abstractmethod
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.planes import in_colour
from rl_suite.envs.starcraft.functions import Command, call_space, decode
from rl_suite.envs.starcraft.observations import Frame, FrameEncoder
from rl_suite.schemas.starcraft import StarCraftSettings
from rl_suite.specs import Arrays, EnvSpec, Meaning, TimeStep

LOOPS_PER_SECOND = 16
"""Of game time, in which maps state their limits and units their speeds."""


class Ending(Enum):
    DECIDED = auto()
    OUT_OF_TIME = auto()
    CRASHED = auto()


class Outcome(NamedTuple):
    frame: Frame
    reward: float
    ending: Ending | None
    bonus: float = 0.0


class Match(Protocol):
    """One player on one map, episode after episode."""

    def reset(self) -> Frame: ...

    def step(self, command: Command) -> Outcome: ...

    def close(self) -> None: ...


class MatchBatch(VectorEnv):
    draws_past = True

    def __init__(
        self, settings: StarCraftSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self._seeds = seeds.tolist()
        self._encoder = FrameEncoder(settings)
        self._calls = call_space(settings)
        layers = (
            f"screen as {', '.join(settings.screen_layers)}",
            f"minimap as {', '.join(settings.minimap_layers)}",
        )
        self.spec = EnvSpec(self._encoder.spec, {"call": self._calls}, meaning=Meaning(layers))
        self.step_limit = settings.max_episode_steps
        self.matches: list[Match] = []
        self.frames_per_second = 2 * LOOPS_PER_SECOND / settings.step_mul

    @abstractmethod
    def open_match(self, index: int, seed: int) -> Match: ...

    def start(self) -> Arrays:
        self.matches = [self.open_match(index, seed) for index, seed in enumerate(self._seeds)]
        self._frames = [match.reset() for match in self.matches]
        return self._encoder.encode(self._frames)

    def advance(self, action: Arrays) -> RawStep:
        outcomes = [self._play(index, row) for index, row in enumerate(action["call"].tolist())]
        self._frames = [outcome.frame for outcome in outcomes]
        observation = last_observation = self._encoder.encode(self._frames)
        endings = [outcome.ending for outcome in outcomes]
        ended = np.array([ending is not None for ending in endings])
        terminated = np.array([ending is Ending.DECIDED for ending in endings])
        restarted = np.flatnonzero(ended).tolist()
        for index in restarted:
            self._frames[index] = self.matches[index].reset()
        if restarted:
            observation = self._encoder.encode(self._frames)
        return RawStep(
            observation=observation,
            last_observation=last_observation,
            reward=np.array([outcome.reward for outcome in outcomes], float),
            terminated=terminated,
            truncated=ended & ~terminated,
            first=ended,
            final_info={i: {} for i in restarted if endings[i] is not Ending.CRASHED},
            bonus=np.array([outcome.bonus for outcome in outcomes]),
        )

    def step(self, action: Arrays) -> TimeStep:
        step = super().step(action)
        # An episode cut by a crash is not reported, and its points must not pass to the next.
        self._scores[step.first] = self._lengths[step.first] = 0
        return step

    def draw(self, observation: Arrays) -> np.ndarray:
        """The screen's feature layers. Only a replay has the game's own graphics."""
        picture = (255 * in_colour(observation["screen"][0])).astype(np.uint8)
        scale = max(384 // max(picture.shape), 1)
        return picture.repeat(scale, axis=0).repeat(scale, axis=1)

    def close(self) -> None:
        for match in self.matches:
            match.close()

    def _play(self, index: int, action: list[int]) -> Outcome:
        available = self._frames[index].available
        allowed = self._encoder.allowed
        if action[0] not in available or not allowed[action[0]]:
            choices = sorted(int(function) for function in available if allowed[function])
            raise ValueError(f"Function {action[0]} is masked out. Available now: {choices}.")
        outcome = self.matches[index].step(decode(self._calls, action))
        if outcome.ending is None and self._lengths[index] + 1 == self.step_limit:
            return outcome._replace(ending=Ending.OUT_OF_TIME)
        return outcome
