"""The runtime's side of `training.roles.Context`."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from rl_suite.data.moments import Moments
from rl_suite.envs.base import VectorEnv, env_class, make_env
from rl_suite.errors import RunError
from rl_suite.networks.flat import is_finite
from rl_suite.runs import stopwatch
from rl_suite.runs.media import save_picture
from rl_suite.runs.merging import MERGED
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.job import Job, Task, share_of
from rl_suite.runtime.ps.aggregation import Aggregator
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.counters import Counters, TrainerState
from rl_suite.runtime.ps.queues import rows_in_a_part
from rl_suite.runtime.ps.store import Store
from rl_suite.runtime.roles.starting_point import demonstrations_of
from rl_suite.runtime.seeding import random_stream
from rl_suite.specs import MASKED, Arrays, Episode, Episodes, TimeStep
from rl_suite.training.shared import SharedQueue, SharedState, SharedWeights, layer_states

MAX_DROPPED_IN_A_ROW = 50
PICTURES = 20
"""How often in a run they are wanted."""


class TaskContext:
    def __init__(self, job: Job, task: Task, store: Store, own: SharedState) -> None:
        """`own` is what this process's algorithm declares, with its copies of the networks."""
        self.index = task.number
        self.peers = sum(other.role == task.role for other in job.trainers)
        self.total_envs, self.in_process = job.total_envs, job.config.cluster.in_process
        self.rng = random_stream(job.config.seed, task)
        self.pushes = 0
        self._layers, self._layers_sent = layer_states(own), dict[str, Arrays]()
        self._job, self._task, self._store = job, task, store
        self._envs: list[VectorEnv] = []
        self._dropped_in_a_row = 0
        self._pictured = -1
        self._aggregators = {
            name: Aggregator(store, name, self._share(part), self.in_process)
            for name, part in store.declared.items()
            if isinstance(part, SharedWeights) and part.is_averaged
        }

    @property
    def env_steps(self) -> int:
        return self._store.counters.env_steps

    @property
    def progress(self) -> float:
        steps = self._job.config.schedule_steps
        return min(self.env_steps / steps if steps else self._budget_spent, 1.0)

    @property
    def _budget_spent(self) -> float:
        counters = self._store.counters
        return self._job.config.budget_spent(
            counters.env_steps, counters.episodes, counters.seconds
        )

    @property
    def is_stopping(self) -> bool:
        return self._store.should_stop()

    def others_have_stopped(self) -> bool:
        if not self.is_stopping:
            return False
        states = zip(self._job.trainers, self._store.trainer_states(), strict=True)
        return all(its is TrainerState.DONE for task, its in states if task.role != self._task.role)

    def make_env(self, at_most: int | None = None) -> VectorEnv:
        job, own = self._job, self._job.envs_of(self._task)
        count, threads = min(own, at_most or own), job.threads_for(self._task).each
        env = make_env(
            job.config.env, count, self.rng, threads, folder=job.run.path, agent=job.spec
        )
        if env.translation:  # an export needs to know, and a trial may be too short to show it
            env.translation.actions.on_first_mask = lambda: self._store.post(
                {"row": {"event": MASKED}}
            )
        env.on_step = self._record
        env.faults.on_fault = lambda *fault: self._store.post({"left_out": fault})
        if env.may_be_endless:
            self._store.post({"may_be_endless": True})
        self._envs.append(env)
        return env

    def make_envs(self, size: int | None) -> list[VectorEnv]:
        own, seats = self._job.envs_of(self._task), self._job.spec.seats
        size = None if env_class(self._job.config.env).is_one_batch else size
        count = min(math.ceil(own / (size or own)), own // seats)
        return [self.make_env(seats * share_of(own // seats, count, n)) for n in range(count)]

    def demonstrations(self) -> Arrays:
        return demonstrations_of(self._job)

    def pull(self, name: str) -> Arrays:
        return self._read(name, Op.PULL)

    def weights(self, name: str) -> Arrays:
        return self._read(name, Op.WEIGHTS)

    def policy(self, name: str) -> Arrays:
        return self._read(name, Op.POLICY)

    @stopwatch.own.on("exchange")
    def publish(self, name: str, values: Arrays) -> None:
        self._send_layers(name)
        self._store.publish(name, values)

    def call_round(self, name: str, renews: bool = True, begins: bool = True) -> int:
        return self._store.call_round(name, renews, int(begins))

    def next_round(self, name: str, known: int) -> Arrays | None:
        if values := self._store.next_round(name, known):
            self._fetch_layers(name)
        return values

    def push(
        self, name: str, gradients: Arrays, rates: Mapping[str, float], count: int = 0
    ) -> Generator[None, None, Arrays]:
        self.pushes += 1
        self.count_update(finite := is_finite(gradients))
        if not finite:
            return self.pull(name)
        self._send_layers(name)
        if name in self._aggregators:
            by_envs = getattr(self._store.declared[name], "batch", None)
            count = count or (self._envs[-1].num_envs if by_envs and self._envs else 1)
            return (yield from self._aggregators[name].offer(gradients, rates, count))
        return self._store.push(name, gradients, rates)

    @stopwatch.own.on("exchange")
    def observe(self, name: str, batch: np.ndarray) -> Moments:
        return self._store.observe(self._declared(name), Moments.of(batch))

    def raise_peaks(self, name: str, values: np.ndarray) -> np.ndarray:
        return self._store.raise_peaks(self._declared(name), values)

    def put(self, name: str, items: Arrays) -> Generator[None, None, None]:
        return self._store.put(name, items, self._queue(name).capacity(self.peers, self.total_envs))

    def take(self, name: str) -> Generator[None, None, tuple[Arrays, int]]:
        batch = self._queue(name).batch or self.total_envs
        while not (found := self._store.take(name, batch, batch, math.inf))[0]:
            yield
        return found

    def drain(self, name: str, patience: float = 0) -> Arrays:
        job = self._job
        step_bytes = sum(part.nbytes for part in job.spec.observation.values())
        most = rows_in_a_part(step_bytes * getattr(job.config.algo, "unroll", 1))
        most = min(most, self._queue(name).batch or self.total_envs)
        return self._store.take(name, 1, most, patience)[0]

    def advance(self, name: str, amount: int = 1) -> int:
        return self._store.advance(name, amount)

    def wants_pictures(self) -> bool:
        stage = int(PICTURES * self._budget_spent)
        is_due, self._pictured = stage > self._pictured, stage
        return is_due and self.index == 0

    def show(self, name: str, pixels: np.ndarray) -> None:
        run = self._job.run
        path = save_picture(run.media / f"{name}-{self.env_steps}", pixels)
        self._store.post({"row": {f"media/{name}": path.relative_to(run.path).as_posix()}})

    def count_update(self, finite: bool) -> None:
        heartbeat.own.beat()
        self._dropped_in_a_row = 0 if finite else self._dropped_in_a_row + 1
        if self._dropped_in_a_row >= MAX_DROPPED_IN_A_ROW:
            raise RunError(
                f"The last {MAX_DROPPED_IN_A_ROW} updates of {self._task} were not finite. Lower "
                "algo.lr, or look for a NaN in your own network or loss."
            )
        if not finite:
            event = {"event": "non_finite", "dropped": "update", "process": str(self._task)}
            self._store.post({"row": event})

    def warn(self, symptom: str, text: str) -> None:
        self._store.post({"warning": [symptom, text]})

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _read(self, name: str, what: Literal[Op.PULL, Op.WEIGHTS, Op.POLICY]) -> Arrays:
        self._fetch_layers(name)
        if aggregator := self._aggregators.get(name):
            return (
                aggregator.take(self._store.read(name)) if what is Op.PULL else aggregator.refresh()
            )
        return self._store.read(name, what)

    def _declared(self, name: str) -> str:
        if name not in self._store.declared:
            raise RunError(f"The algorithm's shared() must declare {name!r}, as its parent's does.")
        return name

    def _fetch_layers(self, name: str) -> None:
        if layers := self._layers.get(key := f"{name}.layers"):
            self._layers_sent[key] = self._store.read(key)
            layers.load(self._layers_sent[key])

    def _send_layers(self, name: str) -> None:
        """The latest sender's stand. Each has running statistics of the same network and task."""
        if layers := self._layers.get(key := f"{name}.layers"):
            now, sent = layers.initial_values(), self._layers_sent.get(key, {})
            new = {k: a for k, a in now.items() if not np.array_equal(a, sent.get(k, ()))}
            if not is_finite(new):
                layers.load(sent)
            elif new:
                self._store.publish(key, now)
                self._layers_sent[key] = now

    def _share(self, part: SharedWeights) -> float:
        """Of the gradients that an update waits for: in proportion to this one's environments."""
        if not (quorum := part.quorum_of(len(self._job.trainers))):
            return math.inf
        if part.quorum == "all" or self._task not in self._job.workers:
            return math.ceil(quorum / self.peers)
        return math.ceil(quorum * self._job.envs_of(self._task) / self.total_envs)

    def _queue(self, name: str) -> SharedQueue:
        part = self._store.declared[name]
        assert isinstance(part, SharedQueue)
        return part

    def _record(self, step: TimeStep) -> None:
        heartbeat.own.beat()
        steps = len(step.reward) if step.closed is None else int(step.closed.sum())
        self._store.count(Counters(env_steps=steps, episodes=len(step.episodes)))
        for figures, count in _summaries(step.episodes):
            row = {f"episode/{key}": value for key, value in figures.items()}
            self._store.post(
                {"row": row | {"worker": self.index} | ({MERGED: count} if count > 1 else {})}
            )


def _summaries(episodes: Sequence[Episode]) -> Iterable[tuple[dict[str, float], int]]:
    if isinstance(episodes, Episodes) and len(episodes) > 1:
        return episodes.means()
    return [({**e.info, "return": e.score, "length": e.length}, 1) for e in episodes]
