"""What every algorithm's schema says: what it requires of a run, and how it divides its work."""

import math
from typing import Any, ClassVar, Literal

from rl_suite.schemas.base import (
    Component,
    Count,
    Decay,
    Positive,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import EnvSpec

PRODUCTS_PER_THREAD = 3e7
"""Of weights and samples in a batch. With fewer, threads spend more time meeting than they save."""


class AlgoSettings(Component):
    action_kinds: ClassVar[frozenset[str]] = frozenset(
        {"discrete", "bounded", "unbounded", "function"}
    )
    """The kinds of action that the algorithm can choose; see `EnvSpec.action_kinds`."""
    observations: ClassVar[frozenset[str]] = frozenset()
    """The parts that an observation must have."""
    network_family: ClassVar[str] = "torso"
    recurrent: ClassVar[bool] = True
    """Whether it can train a network with an LSTM."""

    dividing_methods: ClassVar[tuple[str, ...]] = ()
    """A user's class that replaces one of these arranges its workers' work itself, so it is given
    the settings that count per worker."""

    total_envs: Count | None = None
    """None where `env.num_envs` counts them for each worker."""
    default_num_envs: Count | None = None

    def score_caveat(self) -> str | None:
        """Why the environment's score is not what the algorithm is after, if it is not."""
        return None

    def roles(self, workers: int) -> dict[str, int]:
        """How many processes run each of the algorithm's roles. The first has the environments."""
        return {"worker": self.employed(workers)}

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        """The bytes that large buffers take over all workers, by the key that sizes them."""
        return {}

    def employed(self, workers: int) -> int:
        """How many of them get an environment."""
        return min(workers, self.total_envs or workers)

    def envs_in_all(self, env: EnvSettings, workers: int) -> int:
        return self.total_envs or workers * (env.num_envs or 0)

    def useful_workers(self, cores: int, step_seconds: float) -> int:
        """How many make the run faster, if one environment's step takes that long."""
        return cores

    def learner_threads(self, cores: int, workers: int) -> int:
        """What the processes of the other roles may use together, beside so many workers."""
        return cores - workers

    def useful_threads(self, weights: int) -> float:
        """How many speed up the gradient of a dense network of that size."""
        return math.inf

    def useful_operations(self, weights: int) -> int:
        """How many parts of a learner's gradient are worth computing side by side."""
        return 1

    def totals(self, envs: int, workers: int) -> str:
        """What is learned from so many environments, as a sentence for the start of a run."""
        return ""

    def per_worker(self, workers: int) -> dict[str, Any]:
        """The changes that make each worker's work a matter of its own settings alone."""
        return {"total_envs": None}


class OptimizerSettings(Settings):
    name: Literal["adam", "rmsprop", "sgd"]
    momentum: Decay
    decay: Decay
    epsilon: Positive
