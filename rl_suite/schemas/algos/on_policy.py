"""Schemas of A3C, PPO, IMPALA and FeUdal."""

import math
from typing import Annotated, Any, ClassVar, Literal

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
    NonNegative,
    Positive,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import Width
from rl_suite.specs import EnvSpec

EXCHANGE_SECONDS = 5e-4
"""About what a call costs a server, which takes one at a time."""


class CuriositySettings(Settings):
    enabled: bool
    bonus: NonNegative
    forward_weight: Fraction
    hidden: Count


class OnPolicySettings(Scheduled, AlgoSettings):
    dividing_methods: ClassVar[tuple[str, ...]] = ("shared",)

    optimizer: OptimizerSettings
    gamma: Fraction
    gae_lambda: Fraction
    unroll: Annotated[Count, Field(le=10_000)]
    entropy: NonNegative
    anneal_entropy: bool
    value_weight: NonNegative
    bounds_weight: NonNegative = 0.0
    max_grad_norm: Positive | None
    normalize_advantages: bool
    normalize_observations: bool
    normalize_returns: bool = False
    max_reward_scale: Positive | None = None
    aggregate: Count | Literal["all"] | None = None
    envs_per_update: Count | None = None
    """None makes an update of each worker's rollout, whatever its size."""
    whitening: Annotated[Positive, Field(le=1)] | None = None
    """The power of `networks.whitening`, which is applied to each gradient before it is pushed."""

    @property
    def group_size(self) -> int | None:
        """The most environments that a worker unrolls at a time."""
        return self.envs_per_update

    def annealed(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy's weight."""
        left = 1 - progress
        return (
            self.lr * self.lr_share(progress),
            self.entropy * (left if self.anneal_entropy else 1),
        )

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        key = "algo.total_envs" if self.total_envs else "env.num_envs"
        steps = self.unroll * self.envs_in_all(env, workers)
        return {f"algo.unroll x {key}": 2 * steps * observation}

    def useful_workers(self, cores: int, step_seconds: float) -> int:
        """W workers take a rollout in 1 / W of the time, and then make W calls to the server."""
        work = self.unroll * (self.total_envs or math.inf) * step_seconds
        return math.ceil(min(math.sqrt(work / EXCHANGE_SECONDS), cores))

    def totals(self, envs: int, workers: int) -> str:
        each = self.envs_per_update or envs // workers
        whole = envs if self.aggregate == "all" else each * (self.aggregate or 1)
        kind = "A synchronous" if self.aggregate else "An asynchronous"
        return f"{kind} update takes {whole * self.unroll:,} steps."

    def per_worker(self, workers: int) -> dict[str, Any]:
        return {"total_envs": None, "envs_per_update": None}


class A3CSettings(OnPolicySettings):
    dividing_methods = ("role", "shared")

    curiosity: CuriositySettings


class PPOSettings(OnPolicySettings):
    dividing_methods = ("role", "shared", "advantages", "minibatches", "batch_shape")

    aggregate: Count | Literal["all"]
    envs_per_update: None = None
    whitening: None = None
    clip: Positive
    epochs: Annotated[Count, Field(le=1000)]
    minibatch_size: Annotated[Count, Field(le=65536)] | None = None
    """None where `batch_size` counts it for each worker."""
    batch_size: Annotated[Count, Field(le=65536)] | None
    gradients_by: Literal["auto", "learner", "workers"] = "workers"

    def roles(self, workers: int) -> dict[str, int]:
        if self.gradients_by == "learner":
            return {"actor": self.employed(workers), "learner": 1}
        return super().roles(workers)

    def learner_threads(self, cores: int, workers: int) -> int:
        return cores  # the actors wait for it

    def useful_threads(self, weights: int) -> float:
        return weights * (self.minibatch_size or self.batch_size or 1) / PRODUCTS_PER_THREAD

    def minibatch_count(self, envs: int, recurrent: bool = False) -> int:
        """In an epoch over the rollouts of all environments, or under `batch_size` a worker's."""
        size = self.minibatch_size or self.batch_size or 1
        rows, size = (envs, size // self.unroll) if recurrent else (envs * self.unroll, size)
        return max(rows // max(size, 1), 1)

    def totals(self, envs: int, workers: int) -> str:
        own = min(self.batch_size or 0, envs // workers * self.unroll)
        size = self.minibatch_size or own * (workers if self.aggregate == "all" else self.aggregate)
        where = "one learner" if self.gradients_by == "learner" else "the workers"
        return (
            f"A round takes {envs * self.unroll:,} steps, and then {self.epochs} epochs in "
            f"minibatches of {min(size, envs * self.unroll):,}, computed by {where}."
        )

    def per_worker(self, workers: int) -> dict[str, Any]:
        parts = workers if self.aggregate == "all" else self.aggregate
        size = self.batch_size or max((self.minibatch_size or 1) // parts, 1)
        own = {"minibatch_size": None, "batch_size": size, "gradients_by": "workers"}
        return super().per_worker(workers) | own


class ImpalaSettings(OnPolicySettings):
    aggregate: None = None
    envs_per_update: None = None
    batch_size: Annotated[Count, Field(le=4096)]
    queue_batches: Annotated[Count, Field(le=10_000)] | None

    @property
    def group_size(self) -> int | None:
        """More than a batch would only grow old in the queue."""
        return self.batch_size if self.total_envs else None

    def roles(self, workers: int) -> dict[str, int]:
        return {"actor": self.employed(workers), "learner": 1}

    def useful_workers(self, cores: int, step_seconds: float) -> int:
        """The gradient is about a quarter of the work."""
        return super().useful_workers(cores - cores // 4, step_seconds)

    def totals(self, envs: int, workers: int) -> str:
        return f"An update takes {self.batch_size * self.unroll:,} steps, on one learner."

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        trajectory = self.unroll * sum(part.nbytes for part in spec.observation.values())
        queued = self.batch_size * (self.queue_batches or max(workers, 5)) * trajectory
        return super().memory(spec, env, workers) | {"algo.batch_size x algo.queue_batches": queued}


class FeUdalSettings(OnPolicySettings):
    action_kinds = frozenset({"discrete", "function"})
    dividing_methods = ("role", "shared")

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
