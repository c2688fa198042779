"""What `Algorithm.shared` may declare."""

from rl_suite.training.shared import (
    UPDATES,
    SharedCounter,
    SharedMoments,
    SharedQueue,
    SharedState,
    SharedWeights,
)

__all__ = [
    "UPDATES",
    "SharedCounter",
    "SharedMoments",
    "SharedQueue",
    "SharedState",
    "SharedWeights",
]
