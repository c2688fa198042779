"""The states that one node's roles go through, and what moves them on.

All roles of a run belong to one generation, which the leader declares. A lost server ends it, so
that no stale gradient, session or unsaved episode outlives the weights that it belongs to.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from rl_suite.runtime.job import Task


class Phase(Enum):
    WAITING = "No role lives, and the next generation has not been declared."
    RUNNING = "The roles work, and one that dies is replaced."
    KILLING = "The generation is over, and some of its roles still live."


class Event(Enum):
    NEW_GENERATION = auto()
    SERVER_LOST = auto()
    ALL_EXITED = auto()


TRANSITIONS = {
    (Phase.WAITING, Event.NEW_GENERATION): Phase.RUNNING,
    (Phase.RUNNING, Event.NEW_GENERATION): Phase.KILLING,
    (Phase.RUNNING, Event.SERVER_LOST): Phase.KILLING,
    (Phase.KILLING, Event.ALL_EXITED): Phase.WAITING,
}
"""Any other pair changes nothing."""


@dataclass
class Lifecycle:
    generation: str | None = None
    """The one that the roles belong to, or last belonged to."""
    phase: Phase = Phase.WAITING
    pids: dict[Task, int | None] = field(default_factory=dict)
    """The roles that live. None until the fork server has answered."""

    def on(self, event: Event) -> None:
        self.phase = TRANSITIONS.get((self.phase, event), self.phase)

    def follow(self, declared: str | None) -> bool:
        """Takes in the leader's latest generation. True when the roles are to start in it."""
        is_new = declared != self.generation
        if is_new and self.phase is Phase.RUNNING:
            self.on(Event.NEW_GENERATION)
        if not self.pids:
            self.on(Event.ALL_EXITED)
        if starts := is_new and self.phase is Phase.WAITING:
            self.on(Event.NEW_GENERATION)
            self.generation = declared
        return starts
