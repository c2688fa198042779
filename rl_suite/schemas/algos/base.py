"""What every algorithm's schema says: what it requires of a run, and how it divides its work."""

import math
from typing import ClassVar, Literal, NamedTuple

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

DECAYING, USUAL_WEIGHT_DECAY = ("adamw", "soap"), 0.01
"""The optimisers that have a weight decay, and its size where none is given."""


class Workload(NamedTuple):
    """What `runtime.sizing` needs to know of an algorithm, to share out the cores."""

    acting_share: float = 1
    """Of all the work, where a learner needs cores beside the workers."""
    steps_per_exchange: float = math.inf
    """How many all workers take together for one call of each to the servers."""
    learning_seconds: float = 0
    """The least that the learner takes for each step, where it sets the pace."""
    batch: int | None = None
    """The samples of a gradient."""
    branches: int = 1
    """The parts of a gradient that do not wait for each other."""
    splits: bool = False
    """Whether its learner passes its batches through `networks.parts.side_by_side`."""
    lighter_learning: str = "Give it a GPU or a smaller network."
    """What to tell a user whose actors wait for the learner."""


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

    total_envs: Count

    @property
    def workload(self) -> Workload:
        return Workload()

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
        return min(workers, self.total_envs)

    def totals(self) -> str:
        """What an update learns from, as a sentence for the start of a run."""
        return ""


class OptimizerSettings(Settings):
    name: Literal["adam", "adamw", "rmsprop", "sgd", "soap"]
    momentum: Decay
    decay: Decay
    epsilon: Positive
    weight_decay: NonNegative | None = None

    @field_validator("weight_decay")
    @classmethod
    def _has_one(cls, decay: float | None, others: ValidationInfo) -> float | None:
        if decay is not None and others.data.get("name", "adamw") not in DECAYING:
            raise ValueError("Only the optimisers adamw and soap have one")
        return decay

    @property
    def shrinkage(self) -> float:
        """The share of each weight that a step at a learning rate of 1 takes away."""
        if self.name not in DECAYING:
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
        """It rises to 1 over the warm-up, and has the schedule's shape over the rest."""
        if progress < self.lr_warmup:
            return max(progress / self.lr_warmup, 0.01)  # so that a first round learns too
        if not self.anneal_lr or self.lr_schedule == "constant":
            return 1.0
        past = (progress - self.lr_warmup) / (1 - self.lr_warmup)
        return 1 - past if self.lr_schedule == "linear" else (1 + math.cos(math.pi * past)) / 2


class Exploratory(Scheduled):
    """With a bonus for entropy, which may have a schedule too."""

    entropy: NonNegative
    anneal_entropy: bool

    def annealed(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy's weight."""
        left = 1 - progress if self.anneal_entropy else 1
        return self.lr * self.lr_share(progress), self.entropy * left
