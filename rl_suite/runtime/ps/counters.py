"""The run's counters and flags. They live on the first shard, and change only by addition."""

from enum import IntEnum
from typing import NamedTuple


class Counters(NamedTuple):
    env_steps: int = 0
    episodes: int = 0
    milliseconds: int = 0
    """Of training. The chief keeps this clock."""
    started: int = 0
    """Positive once every trainer is ready, so that none misses a short run."""
    stop_requests: int = 0
    checkpoints: int = 0
    """When this rises, each trainer saves its private state."""
    calls: int = 0
    """That the first shard has answered."""

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000


class TrainerState(IntEnum):
    """A trainer's progress through a run."""

    ABSENT, READY, DONE = range(3)
