"""Schemas of the `algo` group, with what each algorithm requires of a run."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.base import (
    Component,
    Count,
    Decay,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    Settings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import Width
from rl_suite.specs import Continuous, EnvSpec

MAX_DEPTH = 32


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

    default_num_envs: Count

    def score_caveat(self) -> str | None:
        """Why the environment's score is not what the algorithm is after, if it is not."""
        return None

    def roles(self, workers: int) -> dict[str, int]:
        """How many processes run each of the algorithm's roles."""
        return {"worker": workers}

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        """The bytes that large buffers take over all workers, by the key that sizes them."""
        return {}


class OptimizerSettings(Settings):
    name: Literal["adam", "rmsprop", "sgd"]
    momentum: Decay
    decay: Decay
    epsilon: Positive


class CuriositySettings(Settings):
    enabled: bool
    bonus: NonNegative
    forward_weight: Fraction
    hidden: Count


class OnPolicySettings(AlgoSettings):
    lr: Positive
    anneal_lr: bool
    optimizer: OptimizerSettings
    gamma: Fraction
    gae_lambda: Fraction
    unroll: Annotated[Count, Field(le=10_000)]
    entropy: NonNegative
    anneal_entropy: bool
    value_weight: NonNegative
    max_grad_norm: Positive | None
    normalize_advantages: bool
    normalize_observations: bool
    aggregate: Count | Literal["all"] | None = None

    def annealed(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy's weight."""
        left = 1 - progress
        return (
            self.lr * (left if self.anneal_lr else 1),
            self.entropy * (left if self.anneal_entropy else 1),
        )

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        return {
            "algo.unroll x env.num_envs": 2 * workers * self.unroll * env.num_envs * observation
        }


class A3CSettings(OnPolicySettings):
    curiosity: CuriositySettings


class PPOSettings(OnPolicySettings):
    aggregate: Count | Literal["all"]
    clip: Positive
    epochs: Annotated[Count, Field(le=1000)]
    batch_size: Annotated[Count, Field(le=65536)]


class ImpalaSettings(OnPolicySettings):
    aggregate: None = None
    batch_size: Annotated[Count, Field(le=4096)]
    queue_batches: Annotated[Count, Field(le=10_000)] | None

    def roles(self, workers: int) -> dict[str, int]:
        return {"actor": workers, "learner": 1}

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


class NoiseSettings(Settings):
    kind: Literal["gaussian", "ou"]
    sigma: NonNegative
    theta: Fraction


class OffPolicySettings(AlgoSettings):
    action_kinds = frozenset({"bounded"})
    recurrent = False

    lr: Positive
    critic_lr: Positive
    anneal_lr: bool
    critic_weight_decay: NonNegative
    optimizer: OptimizerSettings
    gamma: Fraction
    tau: Annotated[Positive, Field(le=1)]
    batch_size: Annotated[Count, Field(le=65536)]
    replay_size: Count
    warmup_steps: Natural
    updates_per_step: Annotated[Positive, Field(ge=0.001, le=1000)]
    exchange_every: Annotated[Count, Field(le=1000)]
    normalize_observations: bool
    aggregate: Count | Literal["all"] | None = None

    @field_validator("aggregate")
    @classmethod
    def _has_gradients(cls, quorum: object, others: ValidationInfo) -> object:
        if quorum and others.data.get("exchange_every", 1) != 1:
            raise ValueError("Only pushed gradients can be averaged, so add algo.exchange_every=1")
        return quorum

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        observation = sum(part.nbytes for part in spec.observation.values())
        action = sum(
            4 * len(part.low) for part in spec.action.values() if isinstance(part, Continuous)
        )
        transition = 2 * observation + action + 4 + 1  # with its reward and its flag
        return {
            "algo.replay_size": self.replay_size * transition,
            "algo.batch_size": workers * self.exchange_every * self.batch_size * transition,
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


class SearchSettings(AlgoSettings):
    """Of an algorithm that plays a game by searching with the shared network `agent/value`."""

    action_kinds = frozenset({"board-game"})
    network_family = "board"

    depth: Annotated[Natural, Field(le=MAX_DEPTH)]
    quiescence: Annotated[Natural, Field(le=MAX_DEPTH)]


class TDLeafSettings(SearchSettings):
    lr: Positive
    anneal_lr: bool
    optimizer: OptimizerSettings
    aggregate: Count | None
    unroll: Annotated[Count, Field(ge=2, le=10_000)]
    td_lambda: Fraction
    epsilon: Fraction


class DiscriminatorSettings(Settings):
    lr: Positive
    optimizer: OptimizerSettings
    penalty: NonNegative
    replay_batches: Count
    updates: Count


class SpiralSettings(AlgoSettings):
    action_kinds = frozenset({"function"})
    observations = frozenset({"canvas", "target"})
    network_family = "painter"

    reward: Literal["gan", "l2"]
    conditional: bool
    each_stroke: bool
    blank_penalty: NonNegative
    stroke_penalty: NonNegative
    lr: Positive
    anneal_lr: bool
    optimizer: OptimizerSettings
    gamma: Fraction
    entropy: NonNegative
    anneal_entropy: bool
    value_weight: NonNegative
    max_grad_norm: Positive | None
    batch_size: Annotated[Count, Field(le=4096)]
    queue_batches: Annotated[Count, Field(le=10_000)] | None
    discriminator: DiscriminatorSettings

    @field_validator("conditional")
    @classmethod
    def _has_a_target(cls, conditional: bool, others: ValidationInfo) -> bool:
        if not conditional and others.data.get("reward") == "l2":
            raise ValueError("algo.reward=l2 needs a target to copy. Use algo.reward=gan")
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
        return {"actor": workers, "learner": 1, "discriminator": int(self.reward == "gan")}

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        picture = spec.observation["canvas"].nbytes
        episode = picture * (getattr(env, "strokes", 0) + 2)
        queued = self.batch_size * (self.queue_batches or max(workers, 5))
        replayed = self.batch_size * self.discriminator.replay_batches * (self.reward == "gan")
        return {
            "algo.batch_size x algo.queue_batches": queued * episode,
            "env.num_envs": 2 * workers * env.num_envs * episode,
            "algo.discriminator.replay_batches": 2 * replayed * picture,
        }
