"""Schemas of A3C, PPO, IMPALA and FeUdal."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.algos.base import (
    AlgoSettings,
    Exploratory,
    OptimizerSettings,
    Workload,
)
from rl_suite.schemas.base import (
    Count,
    Fraction,
    NonNegative,
    Positive,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import Width
from rl_suite.specs import EnvSpec


class CuriositySettings(Settings):
    enabled: bool
    bonus: NonNegative
    forward_weight: Fraction
    hidden: Count


class OnPolicySettings(Exploratory, AlgoSettings):
    rollout_copies: ClassVar[int] = 2
    """How many times a step's observation is in memory at once."""

    optimizer: OptimizerSettings
    gamma: Fraction
    gae_lambda: Fraction
    unroll: Annotated[Count, Field(le=10_000)]
    value_weight: NonNegative
    bounds_weight: NonNegative = 0.0
    max_grad_norm: Positive | None
    normalize_advantages: bool
    normalize_observations: bool
    normalize_returns: bool = False
    max_reward_scale: Positive | None = None
    aggregate: Count | Literal["all"] | None = None
    envs_per_update: Count | None = None
    """None is all of them."""
    whitening: Annotated[Positive, Field(le=1)] | None = None
    """The power of `networks.whitening`, which is applied to each update's gradient."""

    @property
    def update_envs(self) -> int | None:
        """How many environments' gradients the servers average. None with a learner."""
        return None if "learner" in self.roles(1) else self.envs_per_update or self.total_envs

    @property
    def group_size(self) -> int | None:
        """The most environments that a worker unrolls at a time."""
        return self.envs_per_update

    @property
    def workload(self) -> Workload:
        return Workload(steps_per_exchange=self.unroll * self.total_envs)

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        steps = self.unroll * self.total_envs
        return {"algo.unroll x algo.total_envs": self.rollout_copies * steps * observation}

    def totals(self) -> str:
        envs = self.total_envs
        if self.aggregate != "all":
            envs = (self.update_envs or envs) * (self.aggregate or 1)
        kind = "A synchronous" if self.aggregate else "An asynchronous"
        return f"{kind} update takes {envs * self.unroll:,} steps."


class A3CSettings(OnPolicySettings):
    curiosity: CuriositySettings
    entropy_barrier: bool = False

    def objection(self, spec: EnvSpec) -> str | None:
        if self.entropy_barrier and "continuous" in spec.action:
            return "has no algo.entropy_barrier for continuous actions, whose entropy has no floor"
        return None


class PPOSettings(OnPolicySettings):
    rollout_copies = 7  # three in the actor, one on the server and three in the learner

    aggregate: None = None
    envs_per_update: None = None
    whitening: None = None
    clip: Positive
    max_kl: Positive | None = None
    initial_std: Annotated[float, Field(ge=0.01, le=6)] = 1.0
    epochs: Annotated[Count, Field(le=1000)]
    minibatch_size: Annotated[Count, Field(le=65536)]

    @property
    def workload(self) -> Workload:
        return super().workload._replace(
            batch=self.minibatch_size,
            splits=True,
            lighter_learning="Raise algo.minibatch_size, or lower algo.epochs.",
        )

    def roles(self, workers: int) -> dict[str, int]:
        return {"actor": self.employed(workers), "learner": 1}

    def totals(self) -> str:
        steps = self.total_envs * self.unroll
        return (
            f"A round takes {steps:,} steps, and then {self.epochs} epochs in minibatches of "
            f"{min(self.minibatch_size, steps):,}."
        )


class ImpalaSettings(OnPolicySettings):
    aggregate: None = None
    envs_per_update: None = None
    batch_size: Annotated[Count, Field(le=4096)]
    queue_batches: Annotated[Count, Field(le=10_000)] | None

    @property
    def group_size(self) -> int | None:
        """More than a batch would only grow old in the queue."""
        return self.batch_size

    def roles(self, workers: int) -> dict[str, int]:
        return {"actor": self.employed(workers), "learner": 1}

    @property
    def workload(self) -> Workload:
        batch = self.batch_size * self.unroll
        return super().workload._replace(
            acting_share=0.75,
            batch=batch,
            splits=True,
            lighter_learning="Raise algo.batch_size, or give it a GPU.",
        )

    def totals(self) -> str:
        return f"An update takes {self.batch_size * self.unroll:,} steps, on one learner."

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        trajectory = self.unroll * sum(part.nbytes for part in spec.observation.values())
        queued = self.batch_size * (self.queue_batches or max(workers, 5)) * trajectory
        return super().memory(spec, env, workers) | {"algo.batch_size x algo.queue_batches": queued}


class FeUdalSettings(OnPolicySettings):
    action_kinds = frozenset({"discrete", "function"})
    worker_gamma: Fraction
    intrinsic_weight: NonNegative
    horizon: Count
    dilation: Annotated[Count, Field(le=1000)]
    goal_epsilon: Fraction
    goal_size: Width
    embedding: Annotated[Count, Field(le=1024)]
    units: Annotated[Count, Field(le=8192)]

    @field_validator("horizon")
    @classmethod
    def _fits_a_rollout(cls, horizon: int, others: ValidationInfo) -> int:
        if horizon >= others.data.get("unroll", horizon + 1):
            raise ValueError("The manager learns from spans this long, so algo.unroll must be more")
        return horizon
