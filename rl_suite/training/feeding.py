"""The loop of actors that feed a learner: PPO, IMPALA, SPIRAL, DQN, DDPG, TD3 and SAC.

Actors put experience on a queue. The learner owns the optimiser, and publishes its weights to the
parameter servers, where the actors read them and the chief saves them.
"""

import time
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from rl_suite.networks.flat import is_finite
from rl_suite.specs import Arrays
from rl_suite.training.optimizer import Optimizer
from rl_suite.training.roles import AgentRole, Report
from rl_suite.training.shared import UPDATES, SharedWeights

VERSION, PROGRESS = "version", "progress"
"""Each row of a queue says after how many updates, and how far into the run, it was begun."""

WHOLE_SECONDS = 1.0
"""How often a publication has more than the actors need. Only a checkpoint wants the rest."""


class Actor(AgentRole):
    @abstractmethod
    def collect(self) -> Any:
        """Experience, from acting with the present weights."""

    @abstractmethod
    def rows(self, experience: Any) -> Mapping[str, Arrays]:
        """What to put on each queue, as arrays of [rows, ...]."""

    def policy(self) -> Generator[None, None, Arrays]:
        """The weights to act with next. The bounded queue is usually all that holds it back."""
        yield from ()
        return self.context.policy("agent")

    def run(self) -> Iterator[Report | None]:
        while True:
            values = self.catch_up((yield from self.policy()))
            stamp = {VERSION: values[UPDATES], PROGRESS: self.context.progress}
            yield from self._send(self.collect(), stamp)
            yield {}

    def _send(self, experience: Any, stamp: Mapping[str, Any]) -> Iterator[None]:
        """A method of its own, so that large experience is freed before the next is collected."""
        for queue, rows in self.rows(experience).items():
            count = len(next(iter(rows.values())))
            yield from self.context.put(queue, rows | {k: np.full(count, stamp[k]) for k in stamp})
        self.finish(experience)


class Learner(AgentRole):
    queue: ClassVar[str]
    trains: ClassVar[str] = "agent"
    """The shared weights that it alone updates."""

    optimizer: Optimizer
    lag: float
    """By how many updates the weights that made the present batch are behind."""
    _owes_the_rest = False

    @abstractmethod
    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        """Takes steps of `optimizer`, and yields whenever the result is to be published.

        `progress` is as of the batch's first step, so schedules do not depend on the cluster.
        """

    def gather(self) -> Generator[None, None, Arrays]:
        """The next batch, once there is one."""
        batch, waiting = yield from self.context.take(self.queue)
        self.measured = {"queue_depth": waiting}
        return batch

    def run(self) -> Iterator[Report | None]:
        context, part = self.context, self.agent.shared()[self.trains]
        assert isinstance(part, SharedWeights)
        values = context.pull(self.trains)
        self.optimizer, self._policy_keys = Optimizer(part, values), part.policy_keys
        self._updates, self._whole_due = values[UPDATES], 0.0
        del values
        self.agent.normalize.load(self.agent.normalize.pull(context))
        while True:
            batch = yield from self.gather()
            self.lag = self._updates - batch.pop(VERSION).mean()
            report: Report = {}
            for report in self.learn(batch, float(batch.pop(PROGRESS).min())):  # noqa: B007
                self.publish()
                if context.is_stopping:  # the end of the run need not wait for all of them
                    yield {}
            self.finish(batch)
            del batch  # or it would be in memory beside the next
            yield report

    def publish(self, is_whole: bool = False) -> None:
        """Goes back to what the servers have instead, if the updates since are not finite."""
        if is_whole := is_whole or self.context.in_process or time.monotonic() > self._whole_due:
            self._whole_due = time.monotonic() + WHOLE_SECONDS
        values = self.optimizer.values(None if is_whole else self._policy_keys)
        self.context.count_update(finite := is_finite(values))
        self._owes_the_rest = finite and not is_whole
        if finite:
            self.context.publish(self.trains, values)
            self._updates = values[UPDATES]
        else:
            self.optimizer.load(self.context.pull(self.trains))

    def conclude(self) -> None:
        if self._owes_the_rest:
            self.publish(is_whole=True)
