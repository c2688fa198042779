"""Actors and a learner that take turns, so that all experience is of the newest weights.

The learner calls a round by raising a counter, and every environment answers with one row.
"""

import math
import time
from collections.abc import Generator, Iterator
from typing import ClassVar

import numpy as np

from rl_suite.specs import Arrays
from rl_suite.training.feeding import Actor, Learner
from rl_suite.training.roles import Agent, Context
from rl_suite.training.shared import SharedCounter, SharedQueue, SharedState
from rl_suite.training.timeouts import StragglerTimeout

ROUNDS: SharedState = {"rounds": SharedCounter(), "rollouts": SharedQueue(batches=1)}
"""The shared state that they need."""


class RoundActor(Actor):
    round: int | None = None
    """The last that it answered. Each of its rows must carry it, under `round`."""

    def __init__(self, agent: Agent, context: Context) -> None:
        super().__init__(agent, context)
        self.busy = not context.is_stopping

    def await_turn(self) -> Iterator[None]:
        while (called := self.context.advance("rounds", 0)) == self.round:
            self.busy = not self.context.is_stopping
            yield
        self.round, self.busy = called, True  # even if the budget ran out just after the call


class RoundLearner(Learner):
    queue: ClassVar[str] = "rollouts"

    def __init__(self, agent: Agent, context: Context) -> None:
        super().__init__(agent, context)
        self._timeout = StragglerTimeout()
        self._round = context.advance("rounds")  # a predecessor may have died with the last one's
        self.busy = True  # until it has learned from the last rollout that was taken

    def gather(self) -> Generator[None, None, Arrays]:
        """The round's rows. If some never come, it goes on with the rest."""
        context, timeout, began = self.context, self._timeout, time.monotonic()
        parts, missing, deadline = list[Arrays](), context.total_envs, math.inf
        while missing:
            is_over = context.others_have_stopped()
            if not (rows := context.drain(self.queue)):
                if parts and (is_over or time.monotonic() > deadline):
                    break
                self.busy = not is_over
                yield
                continue
            is_fresh = rows.pop("round") == self._round
            if not is_fresh.all():  # their actor is slow, and not dead
                timeout.ran_out, deadline = False, math.inf
            if len(fresh := np.flatnonzero(is_fresh)[:missing]):
                parts.append({key: part[fresh] for key, part in rows.items()})
                missing -= len(fresh)
            if parts:
                deadline = min(deadline, timeout.deadline(time.monotonic() - began))
        timeout.ran_out, self.measured = missing > 0, {"missing_rollouts": missing}
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def finish(self, experience: Arrays) -> None:
        if not self.context.is_stopping:
            self._round = self.context.advance("rounds")
