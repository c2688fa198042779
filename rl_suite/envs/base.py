"""The interface of a batch of environments, and the bookkeeping that all of them share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from rl_suite.envs.codecs import Codecs
from rl_suite.envs.faults import Faults
from rl_suite.envs.goals import Goals
from rl_suite.envs.step_info import is_absent_flag
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins.importing import locate
from rl_suite.plugins.user_code import noticing_hangs
from rl_suite.runs import stopwatch
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import Arrays, EnvSpec, Episode, TimeStep, nested, part_of


@dataclass
class RawStep:
    """A step as the game gives it. Fields mean what they do in `TimeStep`."""

    observation: Arrays
    last_observation: Arrays
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    first: np.ndarray
    final_info: Mapping[int, Mapping[str, Any]]
    """The last `info` of each environment whose episode ended."""
    info: Arrays = field(default_factory=dict)
    closed: np.ndarray | None = None
    bonus: np.ndarray | None = None
    """A part of the training reward that is no part of the score."""


class VectorEnv(ABC):
    """One environment per seed, stepped together and reset as their episodes end.

    Subclasses give raw steps. Scores are added up here, before rewards are clipped or scaled.

    Args:
        step_cap: where to cut the episodes of an environment that has no limit of its own.
    """

    spec: EnvSpec
    translation: Codecs | None = None
    """Of its own observations and actions, where those are in Gymnasium's spaces."""
    folder: Path | None = None
    """The run directory, for files such as replays. Set before `start`, where there is a run."""
    frames_per_second: float = 30
    may_be_endless = False
    """Whether no time limit is known to end its episodes."""
    gives_step_info: ClassVar[bool] = False
    """Whether `advance` returns the values of `watched_info`."""
    watched_info: Mapping[str, tuple[int, ...]] = MappingProxyType({})
    acting: Any = None
    """Where some rows sit steps out, flags for those whose actions the next step takes."""
    is_one_batch: ClassVar[bool] = False
    """Whether a worker's environments must be made together."""
    draws_past: ClassVar[bool] = False
    """Whether `draw` shows the observation that it is given, and not just the present."""

    def __init__(
        self, settings: EnvSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        self.settings = settings
        self.num_envs = len(seeds)
        self.on_step: Callable[[TimeStep], None] = lambda step: None
        self._scores = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self.faults = Faults(self.num_envs)

    @classmethod
    def variant(cls, settings: EnvSettings) -> type[VectorEnv]:
        """The class that runs these settings, where `_target_` names this one."""
        return cls

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        """The spaces. Raises a `Refusal` if the environment cannot be made."""
        with (
            noticing_hangs(f"start env={settings.name}"),
            closing(cls(settings, np.zeros(1, int), 1, None)) as env,
        ):
            return env.spec

    @classmethod
    def try_out(cls, settings: EnvSettings) -> EnvSpec:
        """The same, before a run starts, when it is worth looking for more faults."""
        return cls.describe(settings)

    @classmethod
    def codecs(cls, settings: EnvSettings) -> Codecs | None:
        """Between its Gymnasium spaces, which exported policies speak, and the suite's."""
        return None

    @classmethod
    def gives_masks(cls, settings: EnvSettings) -> bool:
        """Whether it shows, in a few steps, masks that are not part of its own observations."""
        return False

    def goals(self) -> Goals:
        """For hindsight. It takes steps, so use a batch of one that does nothing else."""
        raise RunError(
            "It has no goals. A Gymnasium environment with the observation keys observation, "
            "achieved_goal and desired_goal, and the method compute_reward, does."
        )

    def watch_info(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Has every step carry these values of its `info`."""
        if shapes and not self.gives_step_info:
            raise RunError(
                f"env={self.settings.name} has no info for each step, so none has "
                f"{next(iter(shapes))!r}. Gymnasium's environments do, through env=gym."
            )
        self.watched_info = shapes

    def prepare_to_draw(self) -> None:  # noqa: B027
        """Call it before `start`, on an environment made with `settings.for_filming()`."""

    def draw(self, observation: Arrays) -> np.ndarray:
        """The first environment, as uint8 [H, W, 3]."""
        raise Refusal(f"env={self.settings.name} cannot be drawn.")

    @abstractmethod
    def start(self) -> Arrays:
        """Begins the first episodes. Call it once, before `step`."""

    @abstractmethod
    def advance(self, action: Arrays) -> RawStep:
        """Takes the actions. Arrays that it returns must never be written to again."""

    @abstractmethod
    def close(self) -> None: ...

    def snapshot(self) -> Arrays:
        """All that the next steps depend on. Empty, as here, if that cannot be saved."""
        return {}

    def restore(self, snapshot: Arrays) -> None:  # noqa: B027
        """Takes back a `snapshot`, after `start`."""

    @property
    def first(self) -> np.ndarray:
        """Which episodes have yet to take a step."""
        return self._lengths == 0

    def state(self, observation: Arrays) -> Arrays:
        """The episodes in progress, whose latest `observation` the caller holds. May be empty."""
        snapshot = self.snapshot()
        tallies = {"scores": self._scores, "lengths": self._lengths}
        return snapshot and tallies | nested(snapshot=snapshot, observation=observation)

    def load(self, state: Arrays) -> Arrays | None:
        """Goes on with those episodes, and returns their observation. None if it cannot."""
        if len(state.get("scores", ())) != self.num_envs:
            return None
        self.restore(part_of(state, "snapshot"))
        self._scores, self._lengths = state["scores"], state["lengths"]
        return part_of(state, "observation")

    @stopwatch.own.on("environment")
    def step(self, action: Arrays) -> TimeStep:
        """A step that cannot be learned from has the reward NaN. See `Faults`."""
        raw = self.advance(action)
        void = self.faults.screen(vars(raw), raw.closed)
        reward = raw.reward if raw.bonus is None else raw.reward + raw.bonus
        if limit := self.settings.reward_clip:
            reward = reward.clip(-limit, limit)
        if void is not None:
            reward = np.where(void, np.nan, reward)
        step = TimeStep(
            observation=raw.observation,
            last_observation=raw.last_observation,
            reward=(reward * self.settings.reward_scale).astype(np.float32),
            terminated=raw.terminated,
            truncated=raw.truncated,
            first=raw.first,
            episodes=self._finished(raw),
            info=raw.info,
            closed=raw.closed,
        )
        self.on_step(step)
        return step

    def _finished(self, raw: RawStep) -> Sequence[Episode]:
        """Adds a step to the scores, and returns the episodes that it ended."""
        self._scores += raw.reward
        self._lengths += 1
        return [self._finish(index, info) for index, info in raw.final_info.items()]

    def _finish(self, index: int, info: Mapping[str, Any]) -> Episode:
        score, length = float(self._scores[index]), int(self._lengths[index])
        self._scores[index] = self._lengths[index] = 0
        return Episode(index, score, length, self._logged(info))

    def _logged(self, info: Mapping[str, Any]) -> dict[str, float]:
        logged = {
            key: float(np.asarray(info[key]).item())
            for key in self.settings.log_info
            if key in info and _is_number(info[key])
        }
        return {key: 0.0 for key in self.settings.log_info if is_absent_flag(key, info)} | logged


def _is_number(value: Any) -> bool:
    array = np.asarray(value)
    return array.size == 1 and array.dtype.kind in "biuf"


def env_class(settings: EnvSettings) -> type[VectorEnv]:
    return locate(settings.target, VectorEnv).variant(settings)  # type: ignore[type-abstract]


def describe_env(settings: EnvSettings) -> EnvSpec:
    return env_class(settings).describe(settings)


def make_env(
    settings: EnvSettings,
    num_envs: int,
    rng: np.random.Generator,
    threads: int = 1,
    step_cap: int | None = None,
    folder: Path | None = None,
    agent: EnvSpec | None = None,
) -> VectorEnv:
    """`num_envs` environments, each seeded from `rng`, whose numbers mean what `agent` expects."""
    seeds = rng.integers(2**31 - 1, size=num_envs)
    env = env_class(settings)(settings, seeds, threads, step_cap)
    env.folder = folder
    if agent and env.translation:
        env.translation.serve(agent)
        env.spec = env.spec.as_seen_by(agent)
    return env
