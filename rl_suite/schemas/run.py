"""The schema of a whole config."""

import os
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, SerializeAsAny, field_validator

from rl_suite.schemas.algos import AlgoSettings
from rl_suite.schemas.base import Count, Natural, Positive, Settings, absolute_path
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import NetworkSettings

MAX_WORKERS = 1024
MAX_SERVERS = 64
OPPONENTS = ("random", "material", "perfect")
BUDGETS = ("total_steps", "total_episodes", "max_seconds")


class Counts(Protocol):
    """How far a run has come."""

    @property
    def env_steps(self) -> int: ...
    @property
    def episodes(self) -> int: ...
    @property
    def seconds(self) -> float: ...


class ClusterSettings(Settings):
    name: str
    in_process: bool
    ps: Annotated[Count, Field(le=MAX_SERVERS)]
    workers: Annotated[Count, Field(le=MAX_WORKERS)]
    threads: Annotated[Count, Field(le=1024)] | None
    host: Literal["127.0.0.1", "localhost"]
    port: Annotated[Natural, Field(le=65535 - MAX_SERVERS)] | None
    hang_seconds: Annotated[Positive, Field(ge=1)] | None = None


class CheckpointSettings(Settings):
    every_seconds: Positive | None
    every_steps: Count | None
    keep: Count


class EvalSettings(Settings):
    every_steps: Natural | None
    episodes: Annotated[Count, Field(le=1_000_000)]
    policy: Literal["greedy", "sample"]
    step_cap: Count
    env: dict[str, Any]
    at_start: bool = False
    opponent: str | None = None
    epd: str | None = None

    _absolute = field_validator("epd")(absolute_path)

    @field_validator("opponent")
    @classmethod
    def _is_absolute_if_a_path(cls, name: str | None) -> str | None:
        is_path = name and name not in OPPONENTS and os.path.exists(os.path.expanduser(name))
        return absolute_path(name) if is_path else name


class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    group: str | None
    name: str | None
    tags: list[str]


class Config(Settings):
    env: SerializeAsAny[EnvSettings]
    algo: SerializeAsAny[AlgoSettings]
    network: SerializeAsAny[NetworkSettings]
    cluster: ClusterSettings
    experiment: str | None

    total_steps: Count | None
    total_episodes: Count | None
    max_seconds: Positive | None
    schedule_steps: Count | None

    seed: Annotated[Natural, Field(lt=2**32)]
    run_dir: str | None
    init_from: str | None
    device: Literal["auto", "cpu", "gpu"]
    verbose: bool
    dry_run: bool

    checkpoint: CheckpointSettings
    eval: EvalSettings
    wandb: WandbSettings

    def budget_spent(self, env_steps: int, episodes: int, seconds: float) -> float:
        """The share used of whichever budget is nearest its end. At 1 the run is finished."""
        pairs = (
            (env_steps, self.total_steps),
            (episodes, self.total_episodes),
            (seconds, self.max_seconds),
        )
        return max((used / limit for used, limit in pairs if limit), default=0.0)

    def is_finished(self, counts: Counts) -> bool:
        return self.budget_spent(counts.env_steps, counts.episodes, counts.seconds) >= 1
