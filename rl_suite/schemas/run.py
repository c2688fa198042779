"""The schema of a whole config."""

import os
import re
from typing import Annotated, Any, Literal, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SerializeAsAny, ValidationInfo, field_validator

from rl_suite.schemas.algos import AlgoSettings
from rl_suite.schemas.base import Count, Natural, Positive, Real, Settings, absolute_path
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import NetworkSettings
from rl_suite.schemas.tracking import WandbSettings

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


def split_address(entry: str) -> tuple[str, int]:
    """HOST or HOST:PORT, with an IPv6 address in brackets. The port is 0 if it is left out."""
    parts = urlsplit(f"//{entry}")
    if not parts.hostname or parts.netloc != entry or re.search(r"[\s@]", entry):
        raise ValueError("It should be HOST or HOST:PORT")
    return parts.hostname, parts.port or 0


Host = Annotated[str, AfterValidator(lambda entry: split_address(entry) and entry)]


class ClusterSettings(Settings):
    name: str
    in_process: bool
    ps: Annotated[Count, Field(le=MAX_SERVERS)]
    workers: Annotated[Count, Field(le=MAX_WORKERS)]
    threads: Annotated[Count, Field(le=1024)] | None
    host: Literal["127.0.0.1", "localhost"]
    port: Annotated[Natural, Field(le=65535 - MAX_SERVERS)] | None
    hang_seconds: Annotated[Positive, Field(ge=1)] | None = None
    nodes: Annotated[Count, Field(le=MAX_WORKERS)] = 1
    peer_seconds: Positive = 300
    admit_all: bool = False
    private: bool = True
    interface: Annotated[str, Field(min_length=1)] | None = None
    shared_memory: bool = True
    by_hand: bool = False
    ps_hosts: list[Host] = Field(default=[])
    worker_hosts: list[Host] = Field(default=[])

    @field_validator("nodes")
    @classmethod
    def _all_have_work(cls, nodes: int, others: ValidationInfo) -> int:
        if nodes > 1 and others.data.get("in_process"):
            raise ValueError("cluster=single is one process")
        if nodes > (others.data.get("workers") or nodes):
            raise ValueError("Each node needs a worker, so raise cluster.workers")
        return nodes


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
    video: bool = False
    video_steps: Count = 3000

    _absolute = field_validator("epd")(absolute_path)

    @field_validator("opponent")
    @classmethod
    def _is_absolute_if_a_path(cls, name: str | None) -> str | None:
        is_path = name and name not in OPPONENTS and os.path.exists(os.path.expanduser(name))
        return absolute_path(name) if is_path else name


class Config(Settings):
    env: SerializeAsAny[EnvSettings]
    algo: SerializeAsAny[AlgoSettings]
    network: SerializeAsAny[NetworkSettings]
    cluster: ClusterSettings
    experiment: str | None
    tuned_by: list[str] | None = None
    """What applied when the run was set up. None for a run that did not note it."""

    total_steps: Count | None
    total_episodes: Count | None
    max_seconds: Positive | None
    schedule_steps: Count | None
    stop_at_score: Real | None = None

    seed: Annotated[Natural, Field(lt=2**32)]
    run_dir: str | None
    init_from: str | None
    demonstrations: str | None = None
    device: Literal["auto", "cpu", "gpu"]
    actors_use_gpus: bool = False
    verbose: bool
    dry_run: bool
    job_name: Literal["ps", "worker"] | None = None
    task_index: Natural | None = None

    checkpoint: CheckpointSettings
    eval: EvalSettings
    wandb: WandbSettings
    tensorboard: bool = False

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

    def is_enough(self, score: float | None) -> bool:
        return score is not None and self.stop_at_score is not None and score >= self.stop_at_score
