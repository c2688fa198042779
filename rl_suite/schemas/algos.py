"""Schemas of the `algo` group, with what each algorithm requires of a run."""

import math
from typing import Annotated, Any, ClassVar, Literal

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

EXCHANGE_SECONDS = 5e-4
"""About what a call costs a server, which takes one at a time."""

UPDATE_SECONDS = 1e-3
"""About the least that an update from replay takes."""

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


class CuriositySettings(Settings):
    enabled: bool
    bonus: NonNegative
    forward_weight: Fraction
    hidden: Count


class OnPolicySettings(AlgoSettings):
    dividing_methods: ClassVar[tuple[str, ...]] = ("shared",)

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
    envs_per_update: Count | None = None
    """None makes an update of each worker's rollout, whatever its size."""

    @property
    def group_size(self) -> int | None:
        """The most environments that a worker unrolls at a time."""
        return self.envs_per_update

    def annealed(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy's weight."""
        left = 1 - progress
        return (
            self.lr * (left if self.anneal_lr else 1),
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


class NoiseSettings(Settings):
    kind: Literal["gaussian", "ou"]
    sigma: NonNegative
    theta: Fraction


class OffPolicySettings(AlgoSettings):
    action_kinds = frozenset({"bounded"})
    recurrent = False
    dividing_methods = ("role", "shared", "load")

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
    publish_every: Annotated[Count, Field(le=1000)] = 16
    exchange_every: Annotated[Count, Field(le=1000)] | None
    """None gives actors and one learner. A number makes every worker both."""
    normalize_observations: bool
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


class SearchSettings(AlgoSettings):
    """Of an algorithm that plays a game by searching with the shared network `agent/value`."""

    action_kinds = frozenset({"board-game"})
    network_family = "board"

    depth: Annotated[Natural, Field(le=MAX_DEPTH)]
    quiescence: Annotated[Natural, Field(le=MAX_DEPTH)]


class TDLeafSettings(SearchSettings):
    dividing_methods = ("role", "shared")

    lr: Positive
    anneal_lr: bool
    optimizer: OptimizerSettings
    aggregate: Count | None
    unroll: Annotated[Count, Field(ge=2, le=10_000)]
    td_lambda: Fraction
    epsilon: Fraction

    def totals(self, envs: int, workers: int) -> str:
        traces = self.aggregate or self.total_envs or envs // workers
        kind = "A synchronous" if self.aggregate else "An asynchronous"
        return f"{kind} update takes {traces:,} traces of {self.unroll:,} plies."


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
        learners = {"learner": 1, "discriminator": int(self.reward == "gan")}
        return {"actor": self.employed(workers), **learners}

    def useful_workers(self, cores: int, step_seconds: float) -> int:
        """Painting is about a third of the work."""
        return min(cores, max(cores // 3, 2))

    def totals(self, envs: int, workers: int) -> str:
        return f"An update takes {self.batch_size:,} episodes, on one learner."

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        picture = spec.observation["canvas"].nbytes
        episode = picture * (getattr(env, "strokes", 0) + 2)
        queued = self.batch_size * (self.queue_batches or max(workers, 5))
        replayed = self.batch_size * self.discriminator.replay_batches * (self.reward == "gan")
        return {
            "algo.batch_size x algo.queue_batches": queued * episode,
            "algo.total_envs" if self.total_envs else "env.num_envs": (
                2 * self.envs_in_all(env, workers) * episode
            ),
            "algo.discriminator.replay_batches": 2 * replayed * picture,
        }
