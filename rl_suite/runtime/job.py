"""A checked config with its run directory: all that a process needs to play its part."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from rl_suite.runs.directory import Run
from rl_suite.runs.scores import is_complete
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.runtime.placement import Node, Task, divide
from rl_suite.runtime.sizing import Capacity, Threads, capacity
from rl_suite.schemas.run import Config, split_address
from rl_suite.schemas.validation import validate
from rl_suite.specs import Arrays, EnvSpec

CHIEF = Task("chief", 0)
EVALUATOR = Task("evaluator", 0)


def share_of(total: int, count: int, index: int) -> int:
    """Share number `index` of `count`, which are as equal as they can be."""
    return total // count + (index < total % count)


@dataclass(frozen=True)
class Job:
    config: Config
    spec: EnvSpec
    run: Run
    node: str | None = None
    """The name of this launcher's. None is the leader's."""
    sized_by_cores: bool = False
    """Whether `cluster.workers` was left to follow the cores of the machine that planned it."""
    generation: str = ""
    """In a role's process: which life of the servers it belongs to."""
    trusts: bool = False
    """Whether the command lets others' runs import outside code."""
    demonstrations: Arrays | None = None
    """Steps that the launcher is to store with the run."""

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
    def workers(self) -> list[Task]:
        """The trainers that have the environments."""
        trainers = self.trainers
        return [task for task in trainers if task.role == trainers[0].role]

    @property
    def total_envs(self) -> int:
        return self.config.algo.total_envs

    def envs_of(self, task: Task) -> int:
        """With several agents each is an environment, and a game's stay together."""
        games = share_of(self.total_envs // self.spec.seats, len(self.workers), task.number)
        return games * self.spec.seats

    @property
    def tasks(self) -> list[Task]:
        return [*self.servers, CHIEF, *self.trainers, EVALUATOR]

    @cached_property
    def nodes(self) -> list[Node]:
        return divide(self.config, self.tasks)

    @property
    def here(self) -> Node:
        return next(node for node in self.nodes if self.node in (None, node.name))

    @property
    def is_leader(self) -> bool:
        return self.here is self.nodes[0]

    @property
    def local_trainers(self) -> list[Task]:
        trainers = set(self.trainers)
        return [task for task in self.here.tasks if task in trainers]

    @property
    def gpu_users(self) -> list[Task]:
        """This host's trainers, less the actors: each would cost the learner's card a context."""
        workers = self.workers
        is_shut_out = len(workers) < len(self.trainers) and not self.config.actors_use_gpus
        return [task for task in self.local_trainers if not (is_shut_out and task in workers)]

    def is_complete(self) -> bool:
        return is_complete(self.run, self.config)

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
        """For each worker's numerics and emulator."""
        cluster = self.config.cluster
        if cluster.threads:
            return cluster.threads
        trainers = 1 if cluster.in_process else len(self.local_trainers) or 1
        threads = usable_cores() * 17 // 16 // trainers  # a few too many rather than idle cores
        return max(int(min(threads, self._capacity.threads)), 1)

    def threads_for(self, task: Task) -> Threads:
        """A learner gets the cores that the workers leave, and at least half: they wait for it."""
        cluster, cores = self.config.cluster, usable_cores()
        if cluster.threads or cluster.in_process or task in self.workers:
            return Threads(self.threads)
        workers = len(set(self.workers) & set(self.local_trainers))
        return self._capacity.threads_on(max(cores - workers, cores // 2, min(cores, 2)))

    @property
    def _capacity(self) -> Capacity:
        return capacity(self.config, self.spec)


def gains_by_onednn(config: Config, spec: EnvSpec) -> bool:
    """Its kernels are the faster for convolutions, and for large batches of dense layers."""
    return bool(spec.images) or capacity(config, spec).branches > 1
