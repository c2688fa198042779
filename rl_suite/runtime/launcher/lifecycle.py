"""The states that one node's roles go through, and what moves them on.

All roles of a run belong to one generation, which the leader declares. A lost server ends it, so
that no stale gradient, session or unsaved episode outlives the weights that it belongs to.
"""

from dataclasses import dataclass, field
from enum import Enum

from rl_suite.runtime.job import Task


class Phase(Enum):
    WAITING = "No role lives, and the next generation has not been declared."
    RUNNING = "The roles work, and one that dies is replaced."
    KILLING = "The generation is over, and some of its roles still live."


@dataclass
class Lifecycle:
    generation: str | None = None
    """The one that the roles belong to, or last belonged to."""
    phase: Phase = Phase.WAITING
    pids: dict[Task, int | None] = field(default_factory=dict)
    """The roles that live. None until the fork server has answered."""

    def end_generation(self) -> None:
        if self.phase is Phase.RUNNING:
            self.phase = Phase.KILLING

    def follow(self, declared: str | None) -> bool:
        """Takes in the leader's latest generation. True when the roles are to start in it."""
        if is_new := declared != self.generation:
            self.end_generation()
        if self.phase is Phase.KILLING and not self.pids:
            self.phase = Phase.WAITING
        if starts := is_new and self.phase is Phase.WAITING:
            self.phase, self.generation = Phase.RUNNING, declared
        return starts
