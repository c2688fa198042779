"""A checked config with its run directory: all that a process needs to play its part."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from rl_suite.runs.directory import Run
from rl_suite.runtime.resources import usable_cores
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import validate
from rl_suite.specs import EnvSpec


class Task(NamedTuple):
    """One process's place in the cluster."""

    role: str
    number: int

    def __str__(self) -> str:
        return f"{self.role}-{self.number}"


CHIEF = Task("chief", 0)
EVALUATOR = Task("evaluator", 0)


@dataclass(frozen=True)
class Job:
    config: Config
    spec: EnvSpec
    run: Run

    @classmethod
    def stored(cls, run: Run) -> Job:
        """The job that the launcher has just written to `run`."""
        return cls(validate(run.read_config()), run.read_spec(), run)

    @property
    def servers(self) -> list[Task]:
        cluster = self.config.cluster
        return [] if cluster.in_process else [Task("ps", index) for index in range(cluster.ps)]

    @property
    def trainers(self) -> list[Task]:
        """The tasks that run the algorithm's own roles."""
        roles = self.config.algo.roles(self.config.cluster.workers)
        return [Task(role, index) for role, count in roles.items() for index in range(count)]

    @property
    def tasks(self) -> list[Task]:
        return [*self.servers, CHIEF, *self.trainers, EVALUATOR]

    @property
    def hang_seconds(self) -> float | None:
        """How long a process may give no sign of life: longer where trainers must share cores."""
        limit = self.config.cluster.hang_seconds
        crowding = max(1, len(self.trainers) / usable_cores())
        return limit and limit * crowding * self.config.env.slowness

    @property
    def threads(self) -> int:
        """For each trainer's numerics and emulator."""
        cluster = self.config.cluster
        if cluster.threads:
            return cluster.threads
        return max(1, usable_cores() // (1 if cluster.in_process else len(self.trainers)))
