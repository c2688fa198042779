"""Schemas of DDPG, TD3 and SAC."""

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
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import Continuous, EnvSpec

UPDATE_SECONDS = 1e-3
"""About the least that an update from replay takes."""

PRODUCTS_SIDE_BY_SIDE = 5e6
"""Of weights and samples in a batch. With fewer, XLA's fusing on one core is the greater gain."""


class NoiseSettings(Settings):
    kind: Literal["gaussian", "ou"]
    sigma: NonNegative
    theta: Fraction


class OffPolicySettings(Scheduled, AlgoSettings):
    action_kinds = frozenset({"bounded"})
    recurrent = False
    dividing_methods = ("role", "shared", "load")

    critic_lr: Positive
    critic_weight_decay: NonNegative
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

    @field_validator("aggregate")
    @classmethod
    def _has_gradients(cls, quorum: object, others: ValidationInfo) -> object:
        if quorum and others.data.get("exchange_every", 1) != 1:
            raise ValueError("Only pushed gradients can be averaged, so add algo.exchange_every=1")
        return quorum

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

    def useful_operations(self, weights: int) -> int:
        """The actor's gradient and the critic's do not wait for each other."""
        return 2 if weights * self.batch_size > PRODUCTS_SIDE_BY_SIDE else 1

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
        transition = 2 * observation + action + 4 + 1  # with its reward and its flag
        batches = workers * self.exchange_every if self.exchange_every else self.publish_every
        return {
            "algo.replay_size": self.replay_size * transition,
            "algo.batch_size": batches * self.batch_size * transition,
        }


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
