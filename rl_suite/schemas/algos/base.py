"""What every algorithm's schema says: what it requires of a run, and how it divides its work."""

import math
from typing import Any, ClassVar, Literal

from pydantic import ValidationInfo, field_validator

from rl_suite.schemas.base import (
    Component,
    Count,
    Decay,
    NonNegative,
    Positive,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import EnvSpec

USUAL_WEIGHT_DECAY = 0.01
"""AdamW's, where none is given."""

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

    def objection(self, spec: EnvSpec) -> str | None:
        """Why it cannot take these actions, though they are of its kinds, if it cannot."""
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
    name: Literal["adam", "adamw", "rmsprop", "sgd"]
    momentum: Decay
    decay: Decay
    epsilon: Positive
    weight_decay: NonNegative | None = None

    @field_validator("weight_decay")
    @classmethod
    def _is_adamw(cls, decay: float | None, others: ValidationInfo) -> float | None:
        if decay is not None and others.data.get("name", "adamw") != "adamw":
            raise ValueError("Only the optimiser adamw has one")
        return decay

    @property
    def shrinkage(self) -> float:
        """The share of each weight that a step at a learning rate of 1 takes away."""
        if self.name != "adamw":
            return 0.0
        return USUAL_WEIGHT_DECAY if self.weight_decay is None else self.weight_decay


class Scheduled(Settings):
    """A learning rate, and its course over a run."""

    lr: Positive
    anneal_lr: bool
    lr_schedule: Literal["constant", "linear", "cosine"] = "linear"
    lr_warmup: Decay = 0.0

    @field_validator("lr_schedule")
    @classmethod
    def _may_fall(cls, shape: str, others: ValidationInfo) -> str:
        if shape == "cosine" and others.data.get("anneal_lr") is False:
            raise ValueError("algo.anneal_lr=false holds the rate constant. Set that to true")
        return shape

    def lr_share(self, progress: float) -> float:
        """It rises from 0 to 1 over the warm-up, and has the schedule's shape over the rest."""
        if progress < self.lr_warmup:
            return progress / self.lr_warmup
        if not self.anneal_lr or self.lr_schedule == "constant":
            return 1.0
        past = (progress - self.lr_warmup) / (1 - self.lr_warmup)
        return 1 - past if self.lr_schedule == "linear" else (1 + math.cos(math.pi * past)) / 2
