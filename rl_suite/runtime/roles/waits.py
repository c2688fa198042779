"""Works out what a run that leaves cores idle is waiting for."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from rl_suite.runtime.host.resources import usable_cores
from rl_suite.runtime.job import Job
from rl_suite.tracking.phrases import counted

WORK = ("environment", "acting", "gradient")

ENOUGH_USE, MUCH_WAITING, LEAST_SECONDS = 0.6, 0.3, 10
"""Shares of the cores and of a role's time, and the training that they take to judge."""


class Waits:
    """Adds up the trainers' stopwatches, over an attempt."""

    def __init__(self, job: Job) -> None:
        self._job, self._counts = job, Counter(task.role for task in job.trainers)
        self._cpu: dict[str, Counter[str]] = defaultdict(Counter)
        self._wall: dict[str, Counter[str]] = defaultdict(Counter)
        cluster = job.config.cluster
        self._cores = len(job.trainers) if cluster.by_hand else usable_cores() * cluster.nodes

    def add(self, role: str, cpu: Mapping[str, float], wall: Mapping[str, float]) -> None:
        self._cpu[role].update(cpu)
        self._wall[role].update(wall)

    def explanation(self, seconds: float) -> str | None:
        """After so many seconds of training. None if it uses its cores, or was told to use one."""
        used = sum(each.total() for each in self._cpu.values()) / max(seconds, LEAST_SECONDS)
        is_judged = seconds >= LEAST_SECONDS and not self._job.config.cluster.in_process
        if not is_judged or used >= ENOUGH_USE * self._cores or self._cores - used < 1:
            return None
        return f"Training used {used:.1f} of {self._cores} cores. {self._cause(seconds)}"

    def _cause(self, seconds: float) -> str:
        job, (role, *learners) = self._job, self._counts
        cpu, wall, count = self._cpu[role], self._wall[role], self._counts[role]

        def blocked(*phases: str) -> float:
            return sum(wall[phase] - cpu[phase] for phase in phases) / (seconds * count)

        def idle(role: str) -> float:
            return 1 - sum(self._wall[role][p] for p in WORK) / (seconds * self._counts[role])

        more = "cluster.workers" + " and algo.total_envs" * (job.total_envs < 2 * count)
        # Other programs stretch all of a process's work alike.
        stretch = (wall["acting"] + wall["gradient"]) / (
            cpu["acting"] + cpu["gradient"] or math.inf
        )
        share = (wall["environment"] - max(stretch, 1) * cpu["environment"]) / (seconds * count)
        if share > MUCH_WAITING:
            return f"The {role}s waited for the environment {share:.0%} of the time. Raise {more}."
        if blocked("acting", "gradient") > MUCH_WAITING / 3:
            return f"The {role}s waited for a GPU, or for cores that other programs held."
        if idle(role) < MUCH_WAITING:
            return f"It has work for more than {counted(count, role)}. Raise {more}."
        waited = f"The {role}s waited {idle(role):.0%} of the time for"
        if learners and idle(slowest := min(learners, key=idle)) < MUCH_WAITING:
            advice = job.config.algo.workload.lighter_learning
            return f"{waited} the {slowest}. {advice} Or run several seeds side by side."
        return (
            f"{waited} the server, or for each other. Raise algo.total_envs, so that each does "
            "more between its calls."
        )
