"""A checked config with its run directory: all that a process needs to play its part."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.resources import usable_cores
from rl_suite.runtime.sites import Site, Task, divide
from rl_suite.schemas.run import Config, split_address
from rl_suite.schemas.validation import validate
from rl_suite.specs import EnvSpec

CHIEF = Task("chief", 0)
EVALUATOR = Task("evaluator", 0)


@dataclass(frozen=True)
class Job:
    config: Config
    spec: EnvSpec
    run: Run
    site: str | None = None
    """The name of this launcher's. None is the leader's."""
    sized_by_cores: bool = False
    """Whether `cluster.workers` was left to follow the cores of the machine that planned it."""
    generation: str = ""
    """In a role's process: which life of the servers it belongs to."""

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

    @cached_property
    def sites(self) -> list[Site]:
        return divide(self.config, self.tasks)

    @property
    def here(self) -> Site:
        return next(site for site in self.sites if self.site in (None, site.name))

    @property
    def is_leader(self) -> bool:
        return self.here is self.sites[0]

    @property
    def local_trainers(self) -> list[Task]:
        trainers = set(self.trainers)
        return [task for task in self.here.tasks if task in trainers]

    def is_complete(self) -> bool:
        """Whether the run is finished, and the budget that it now has would add nothing."""
        if self.run.state != "finished" or not (checkpoint := Checkpoints(self.run).newest()):
            return False
        return self.config.is_finished(checkpoint.header)

    def port(self, server: Task) -> int:
        """0 is any free one."""
        cluster = self.config.cluster
        if cluster.by_hand:
            return split_address(cluster.ps_hosts[server.number])[1]
        return cluster.port + server.number if cluster.port else 0

    @property
    def hang_seconds(self) -> float | None:
        """How long a process may give no sign of life: longer where trainers must share cores."""
        limit = self.config.cluster.hang_seconds
        crowding = max(1, len(self.local_trainers) / usable_cores())
        return limit and limit * crowding * self.config.env.slowness

    @property
    def threads(self) -> int:
        """For each trainer's numerics and emulator."""
        cluster = self.config.cluster
        if cluster.threads:
            return cluster.threads
        return max(
            1, usable_cores() // (1 if cluster.in_process else len(self.local_trainers) or 1)
        )

    def threads_for(self, task: Task) -> int:
        return self.threads

    def division_of_work(self) -> list[str]:
        """Sentences for the start of a run."""
        return []
