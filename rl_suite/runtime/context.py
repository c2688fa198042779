"""The runtime's side of `algorithms.base.Context`."""

import math
from collections import Counter
from collections.abc import Generator, Mapping

import numpy as np

from rl_suite.algorithms.shared import SharedWeights
from rl_suite.data.moments import Moments
from rl_suite.envs.base import VectorEnv, make_env
from rl_suite.errors import RunError
from rl_suite.runtime.aggregation import Aggregator
from rl_suite.runtime.job import Job, Task
from rl_suite.runtime.ledger import Ledger
from rl_suite.runtime.seeding import random_stream
from rl_suite.runtime.store import Store
from rl_suite.specs import Arrays, TimeStep

MAX_DROPPED_IN_A_ROW = 50


class TaskContext:
    def __init__(self, job: Job, task: Task, store: Store) -> None:
        self.index = task.number
        self.peers = sum(other.role == task.role for other in job.trainers)
        self.rng = random_stream(job.config.seed, task)
        self._job, self._task, self._store = job, task, store
        self._envs: list[VectorEnv] = []
        self._dropped_in_a_row: Counter[str] = Counter()
        in_process = job.config.cluster.in_process
        self._aggregators = {
            name: Aggregator(store, name, math.ceil(part.quorum / self.peers), in_process)
            for name, part in store.declared.items()
            if isinstance(part, SharedWeights) and part.quorum
        }

    @property
    def env_steps(self) -> int:
        return self._store.ledger.env_steps

    @property
    def progress(self) -> float:
        config, ledger = self._job.config, self._store.ledger
        if config.schedule_steps:
            return min(ledger.env_steps / config.schedule_steps, 1.0)
        return min(config.budget_spent(ledger.env_steps, ledger.episodes, ledger.seconds), 1.0)

    def make_env(self, at_most: int | None = None) -> VectorEnv:
        job, settings = self._job, self._job.config.env
        count = min(settings.num_envs, at_most or settings.num_envs)
        env = make_env(settings, count, self.rng, job.threads, folder=job.run.path)
        env.on_step = self._record
        self._envs.append(env)
        return env

    def pull(self, name: str) -> Arrays:
        values = self._store.exchange("pull", name)
        return self._aggregators[name].take(values) if name in self._aggregators else values

    def push(
        self, name: str, gradients: Arrays, rates: Mapping[str, float], count: int = 1
    ) -> Generator[None, None, Arrays]:
        self.vouch("update", finite := _is_finite(gradients))
        if not finite:
            return self.pull(name)
        scalars = {f"{network}.lr": np.array(rate, np.float32) for network, rate in rates.items()}
        if name in self._aggregators:
            return (yield from self._aggregators[name].offer(gradients | scalars, count))
        return self._store.exchange("push", name, gradients | scalars)

    def merge(self, name: str, before: Arrays, after: Arrays) -> Arrays:
        part = self._store.declared[name]
        assert isinstance(part, SharedWeights)
        added = part.contribution(before, after)
        self.vouch("update", finite := all(np.isfinite(array).all() for array in added.values()))
        return self._store.exchange("merge", name, added) if finite else self.pull(name)

    def observe(self, name: str, batch: np.ndarray) -> Moments:
        return Moments(**self._store.exchange("observe", name, Moments.of(batch)._asdict()))

    def vouch(self, what: str, finite: bool) -> None:
        self._dropped_in_a_row[what] = 0 if finite else self._dropped_in_a_row[what] + 1
        if self._dropped_in_a_row[what] >= MAX_DROPPED_IN_A_ROW:
            raise RunError(
                f"The last {MAX_DROPPED_IN_A_ROW} {what}s of {self._task} were not finite. Look "
                "for NaN or infinity in the environment's observations and rewards, "
                "or lower algo.lr."
            )
        if not finite:
            event = {"event": "non_finite", "dropped": what, "process": str(self._task)}
            self._store.post({"row": event})

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _record(self, step: TimeStep) -> None:
        self._store.count(Ledger(env_steps=len(step.reward), episodes=len(step.episodes)))
        for episode in step.episodes:
            figures = {**episode.info, "return": episode.score, "length": episode.length}
            row = {f"episode/{key}": value for key, value in figures.items()}
            self._store.post({"row": row | {"worker": self.index}})


def _is_finite(update: Arrays) -> bool:
    """Squared lengths also catch values so large that the optimiser's squares would overflow."""
    with np.errstate(all="ignore"):
        return all(np.isfinite(np.vdot(part, part)) for part in update.values())
