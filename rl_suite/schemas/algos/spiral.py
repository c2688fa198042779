"""The schema of SPIRAL."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.algos.base import AlgoSettings, Exploratory, OptimizerSettings, Workload
from rl_suite.schemas.base import Count, Fraction, NonNegative, Positive, Settings
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import EnvSpec

USUAL_STROKES = 8


class DiscriminatorSettings(Settings):
    lr: Positive
    optimizer: OptimizerSettings
    penalty: NonNegative
    replay_batches: Count
    updates: Count


class SpiralSettings(Exploratory, AlgoSettings):
    action_kinds = frozenset({"function"})
    observations = frozenset({"canvas", "target"})
    network_family = "painter"

    reward: Literal["gan", "l2", "relative"]
    conditional: bool
    each_stroke: bool
    blank_penalty: NonNegative
    stroke_penalty: NonNegative
    optimizer: OptimizerSettings
    gamma: Fraction
    center_advantages: bool = False
    value_weight: NonNegative
    max_grad_norm: Positive | None
    batch_size: Annotated[Count, Field(le=4096)]
    queue_batches: Annotated[Count, Field(le=10_000)] | None
    discriminator: DiscriminatorSettings

    @field_validator("conditional")
    @classmethod
    def _has_a_target(cls, conditional: bool, others: ValidationInfo) -> bool:
        if not conditional and (reward := others.data.get("reward", "gan")) != "gan":
            raise ValueError(f"algo.reward={reward} needs a target to copy. Use algo.reward=gan")
        return conditional

    @field_validator("gamma")
    @classmethod
    def _reaches_the_end(cls, gamma: float, others: ValidationInfo) -> float:
        if gamma < 0.9 and others.data.get("each_stroke") is False:
            raise ValueError("With algo.each_stroke=false the pay comes last. Add algo.gamma=0.99")
        return gamma

    def score_caveat(self) -> str | None:
        if self.conditional:
            return None
        return "Scores compare a painting with a target that it never saw, so judge it by media/."

    def roles(self, workers: int) -> dict[str, int]:
        learners = {"learner": 1, "discriminator": int(self.reward == "gan")}
        return {"actor": self.employed(workers), **learners}

    @property
    def workload(self) -> Workload:
        return Workload(acting_share=0.5, batch=self.batch_size * USUAL_STROKES, splits=True)

    def totals(self) -> str:
        return f"An update takes {self.batch_size:,} episodes, on one learner."

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        picture = spec.observation["canvas"].nbytes
        episode = picture * (getattr(env, "strokes", 0) + 2)
        queued = self.batch_size * (self.queue_batches or max(workers, 5))
        replayed = self.batch_size * self.discriminator.replay_batches * (self.reward == "gan")
        return {
            "algo.batch_size x algo.queue_batches": queued * episode,
            "algo.total_envs": 2 * self.total_envs * episode,
            "algo.discriminator.replay_batches": 2 * replayed * picture,
        }
