"""Schemas of the agents that learn from a replay: DQN, DDPG, TD3 and SAC."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.algos.base import (
    AlgoSettings,
    OptimizerSettings,
    Scheduled,
    Workload,
)
from rl_suite.schemas.base import (
    Count,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    Real,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import Continuous, Discrete, EnvSpec

UPDATE_SECONDS, UPDATE_BATCH = 1e-3, 128
"""About the least that an update from replay takes, with so many transitions."""

MOST_ACTIONS = 10_000
"""For DQN, where each combination of several choices is one."""


class NoiseSettings(Settings):
    kind: Literal["gaussian", "ou"]
    sigma: NonNegative
    theta: Fraction


class PrioritySettings(Settings):
    enabled: bool = False
    exponent: Fraction = 0.5
    correction: Fraction = 0.4


class HindsightSettings(Settings):
    enabled: bool = False
    strategy: Literal["future", "final"] = "future"
    share: Fraction = 0.8


class ReplaySettings(Scheduled, AlgoSettings):
    recurrent = False

    optimizer: OptimizerSettings
    gamma: Fraction
    tau: Annotated[Positive, Field(le=1)]
    batch_size: Annotated[Count, Field(le=65536)]
    replay_size: Count
    warmup_steps: Natural
    updates_per_step: Annotated[Positive, Field(ge=0.001, le=1000)]
    publish_every: Annotated[Count, Field(le=1000)] = 16
    asynchronous: bool = False
    """False gives actors and one learner. True makes every worker both."""
    normalize_observations: bool
    normalize_returns: bool = False
    aggregate: Count | Literal["all"] | None = None
    n_step: Annotated[Count, Field(le=100)] | None = 1
    priorities: PrioritySettings = PrioritySettings()
    hindsight: HindsightSettings = HindsightSettings()

    @field_validator("aggregate")
    @classmethod
    def _has_gradients(cls, quorum: object, others: ValidationInfo) -> object:
        if quorum and others.data.get("asynchronous") is False:
            raise ValueError("Only pushed gradients can be averaged, so add algo.asynchronous=true")
        return quorum

    @property
    def weighs_samples(self) -> bool:
        """Whether each has a discount or a weight of its own."""
        return self.n_step != 1 or self.priorities.enabled

    def roles(self, workers: int) -> dict[str, int]:
        if self.asynchronous:
            return super().roles(workers)
        return {"actor": self.employed(workers), "learner": 1}

    @property
    def workload(self) -> Workload:
        seconds = 0 if self.asynchronous else self.updates_per_step * UPDATE_SECONDS
        return Workload(
            learning_seconds=seconds,
            batch=self.batch_size,
            splits=True,
            lighter_learning="Lower algo.updates_per_step, and raise algo.batch_size to match.",
        )

    def totals(self) -> str:
        where = (
            "with every gradient pushed to the servers" if self.asynchronous else "on one learner"
        )
        return (
            f"Updates of {self.batch_size:,} transitions come at {self.updates_per_step:g} a step, "
            f"{where}."
        )

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        action = sum(
            4 * len(part.low) for part in spec.action.values() if isinstance(part, Continuous)
        )
        stored = transition = 2 * observation + action + 4 + 1  # with its reward and its flag
        if spec.images and not self.asynchronous:  # saving such a replay takes no copy
            stored += observation // getattr(env, "frame_stack", 1) - 2 * observation
        batches = workers if self.asynchronous else self.publish_every
        return {
            "algo.replay_size": self.replay_size * stored,
            "algo.batch_size": batches * self.batch_size * transition,
        }


class EpsilonSettings(Settings):
    start: Fraction
    end: Fraction
    steps: Natural
    spread: NonNegative
    evaluation: Fraction


class MunchausenSettings(Settings):
    enabled: bool
    temperature: Annotated[Positive, Field(ge=1e-6)]
    weight: Fraction
    floor: Annotated[Real, Field(le=0)]


class DQNSettings(ReplaySettings):
    action_kinds = frozenset({"discrete"})

    double: bool
    dueling: bool
    quantiles: Annotated[Count, Field(le=256)]
    munchausen: MunchausenSettings
    epsilon: EpsilonSettings
    target_every: Count
    max_grad_norm: Positive | None

    @property
    def workload(self) -> Workload:
        return super().workload._replace(branches=1 if self.asynchronous else 2 + self.double)

    def objection(self, spec: EnvSpec) -> str | None:
        choices = spec.action["discrete"]
        assert isinstance(choices, Discrete)
        if (count := math.prod(choices.sizes)) > MOST_ACTIONS:
            return f"values each of at most {MOST_ACTIONS:,} actions, and these make {count:,}"
        return None


class OffPolicySettings(ReplaySettings):
    """With an actor network and a critic."""

    action_kinds = frozenset({"bounded"})

    critics: ClassVar[int] = 1

    critic_lr: Positive
    critic_weight_decay: NonNegative

    @property
    def workload(self) -> Workload:
        load, weight = super().workload, max(self.batch_size / UPDATE_BATCH, 1)
        branches = 1 if self.asynchronous else 2 * self.critics
        return load._replace(branches=branches, learning_seconds=weight * load.learning_seconds)


class DDPGSettings(OffPolicySettings):
    noise: NoiseSettings


class TD3Settings(DDPGSettings):
    critics = 2

    delay: Annotated[Count, Field(le=1000)]
    target_noise: NonNegative
    target_noise_clip: NonNegative


class SACSettings(OffPolicySettings):
    critics = 2

    delay: Annotated[Count, Field(le=1000)] = 1
    entropy: NonNegative
    learn_entropy: bool
    target_entropy: Annotated[float, Field(lt=math.log(2))]
