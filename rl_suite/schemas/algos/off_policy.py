"""Schemas of the agents that learn from a replay: DQN, DDPG, TD3 and SAC."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.algos.base import (
    PRODUCTS_PER_THREAD,
    AlgoSettings,
    OptimizerSettings,
    Scheduled,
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

UPDATE_SECONDS = 1e-3
"""About the least that an update from replay takes."""

PRODUCTS_SIDE_BY_SIDE = 5e6
"""Of weights and samples in a batch. With fewer, XLA's fusing on one core is the greater gain."""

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
    exchange_every: Annotated[Count, Field(le=1000)] | None
    """None gives actors and one learner. A number makes every worker both."""
    normalize_observations: bool
    normalize_returns: bool = False
    aggregate: Count | Literal["all"] | None = None
    n_step: Annotated[Count, Field(le=100)] = 1
    priorities: PrioritySettings = PrioritySettings()
    hindsight: HindsightSettings = HindsightSettings()

    @field_validator("aggregate")
    @classmethod
    def _has_gradients(cls, quorum: object, others: ValidationInfo) -> object:
        if quorum and others.data.get("exchange_every", 1) != 1:
            raise ValueError("Only pushed gradients can be averaged, so add algo.exchange_every=1")
        return quorum

    @property
    def weighs_samples(self) -> bool:
        """Whether each has a discount or a weight of its own."""
        return self.n_step > 1 or self.priorities.enabled

    def roles(self, workers: int) -> dict[str, int]:
        if self.exchange_every:
            return super().roles(workers)
        return {"actor": self.employed(workers), "learner": 1}

    def useful_workers(self, cores: int, step_seconds: float) -> int:
        """As many actors as keep the learner busy."""
        if self.exchange_every:
            return cores
        return math.ceil(min(step_seconds / (self.updates_per_step * UPDATE_SECONDS), cores))

    def learner_threads(self, cores: int, workers: int) -> int:
        return cores - workers + 1  # the last actor is idle for much of the time

    def useful_threads(self, weights: int) -> float:
        return weights * self.batch_size / PRODUCTS_PER_THREAD

    def totals(self, envs: int, workers: int) -> str:
        where = "on one learner"
        if self.exchange_every == 1:
            where = "with every gradient pushed to the servers"
        elif self.exchange_every:
            where = f"on workers that merge every {self.exchange_every}"
            where += ". Merging keeps less progress the more workers there are" * (workers > 2)
        return (
            f"Updates of {self.batch_size:,} transitions come at {self.updates_per_step:g} a step, "
            f"{where}."
        )

    def per_worker(self, workers: int) -> dict[str, Any]:
        return {"total_envs": None, "exchange_every": self.exchange_every or 16}

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        action = sum(
            4 * len(part.low) for part in spec.action.values() if isinstance(part, Continuous)
        )
        stored = transition = 2 * observation + action + 4 + 1  # with its reward and its flag
        if spec.images and not self.exchange_every:  # saving such a replay takes no copy
            stored += observation // getattr(env, "frame_stack", 1) - 2 * observation
        batches = workers * self.exchange_every if self.exchange_every else self.publish_every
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

    @field_validator("target_every")
    @classmethod
    def _is_not_merged(cls, period: int, others: ValidationInfo) -> int:
        if period > 1 and (others.data.get("exchange_every") or 1) > 1:
            raise ValueError(
                "Workers that merge would undo each other's moves of the target. Use "
                "algo.target_every=1 with a small algo.tau, or algo.exchange_every=1"
            )
        return period

    def objection(self, spec: EnvSpec) -> str | None:
        choices = spec.action["discrete"]
        assert isinstance(choices, Discrete)
        if (count := math.prod(choices.sizes)) > MOST_ACTIONS:
            return f"values each of at most {MOST_ACTIONS:,} actions, and these make {count:,}"
        return None


class OffPolicySettings(ReplaySettings):
    """With an actor network and a critic."""

    action_kinds = frozenset({"bounded"})
    dividing_methods = ("role", "shared", "load")

    critic_lr: Positive
    critic_weight_decay: NonNegative

    def useful_operations(self, weights: int) -> int:
        """The actor's gradient and the critic's do not wait for each other."""
        is_large = weights * self.batch_size > PRODUCTS_SIDE_BY_SIDE
        return 2 if is_large and not self.exchange_every else 1


class DDPGSettings(OffPolicySettings):
    noise: NoiseSettings


class TD3Settings(DDPGSettings):
    delay: Annotated[Count, Field(le=1000)]
    target_noise: NonNegative
    target_noise_clip: NonNegative


class SACSettings(OffPolicySettings):
    entropy: NonNegative
    learn_entropy: bool
    target_entropy: Annotated[float, Field(lt=math.log(2))]
