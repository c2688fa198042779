"""Actors and a learner that work in rounds, so that experience has the same age on any cluster.

The learner calls a round, and every environment answers with one row. As soon as it has them all it
calls the next, and then learns. So the actors' weights are always exactly one round old.
"""

import math
import time
from collections.abc import Generator
from typing import ClassVar

import numpy as np

from rl_suite.data.alignment import aligned_join
from rl_suite.specs import Arrays
from rl_suite.training.feeding import Actor, Learner
from rl_suite.training.roles import Agent, Context
from rl_suite.training.shared import ROUND, SharedQueue, SharedState
from rl_suite.training.timeouts import StragglerTimeout

ROUNDS: SharedState = {"rollouts": SharedQueue(batches=1)}
"""The shared state that they need, beside weights that are `in_rounds`."""


class RoundActor(Actor):
    round = 0
    """The last that it answered. Each of its rows must carry it, under `round`."""

    def __init__(self, agent: Agent, context: Context) -> None:
        super().__init__(agent, context)
        self.busy = not context.is_stopping

    def policy(self) -> Generator[None, None, Arrays]:
        while not (values := self.context.next_round("agent", self.round)):
            self.busy = not self.context.is_stopping
            yield
        self.round, self.busy = int(values[ROUND]), True  # even if the budget has just run out
        return values


class RoundLearner(Learner):
    queue: ClassVar[str] = "rollouts"

    def __init__(self, agent: Agent, context: Context) -> None:
        super().__init__(agent, context)
        self._timeout = StragglerTimeout()
        # A resumed run goes on with the weights that its last round left for the next.
        self._round = context.call_round("agent", renews=not context.pull("agent")[ROUND])
        self._called = time.monotonic()
        self.busy = True  # until it has learned from the last rollout that was taken

    def gather(self) -> Generator[None, None, Arrays]:
        """The round's rows. If some never come, it goes on with the rest."""
        context, timeout = self.context, self._timeout
        parts, missing, deadline = list[Arrays](), context.total_envs, math.inf
        while missing:
            is_over = context.others_have_stopped()
            if not (rows := context.drain(self.queue, max(deadline - time.monotonic(), 0))):
                if parts and (is_over or time.monotonic() > deadline):
                    break
                self.busy = not is_over
                yield
                continue
            is_fresh = rows.pop(ROUND) == self._round
            if not is_fresh.all():  # their actor is slow, and not dead
                timeout.ran_out, deadline = False, math.inf
            if count := len(fresh := np.flatnonzero(is_fresh)[:missing]):
                parts.append(rows if count == len(is_fresh) else {k: rows[k][fresh] for k in rows})
                missing -= count
            if parts:
                deadline = min(deadline, timeout.deadline(time.monotonic() - self._called))
        timeout.ran_out, self.measured = missing > 0, {"missing_rollouts": missing}
        self._round = context.call_round("agent", begins=not context.is_stopping)
        self._called = time.monotonic()
        return {key: aligned_join([part[key] for part in parts]) for key in parts[0]}
