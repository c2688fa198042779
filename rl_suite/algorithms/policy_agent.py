"""Acting by a stochastic policy with a value function, whatever trains them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm
from rl_suite.algorithms.cloning import Cloning
from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.heat_maps import policy_picture
from rl_suite.data.rollout import Decide, Decision, Rollout
from rl_suite.losses.actor_critic import bounds_loss, entropy_loss, policy_gradient_loss, value_loss
from rl_suite.losses.returns import generalized_advantages
from rl_suite.networks.activations import recording
from rl_suite.networks.actor_critic import ActorCritic
from rl_suite.networks.auxiliary import carry, unloaded
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Gaussian, Joint
from rl_suite.networks.fast_paths import objection
from rl_suite.networks.flat import FlatWeights, clip_norm
from rl_suite.networks.numpy_policy import NumpyPolicy
from rl_suite.networks.parts import side_by_side
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import Percept, merge_time
from rl_suite.plugins.importing import locate
from rl_suite.schemas.algos import OnPolicySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, Continuous, EnvSpec
from rl_suite.training.normalization import Normalization

RETURN_SIZE = 10.0
"""Much smaller values drown in the noise of their updates, and larger ones are slow to reach."""

LEARNING_METHODS = ("__init__", "role", "load", "decider", "decide", "forward", "learn")
"""Those that could put other weights or inputs between an action and its gradient."""


class Steps(NamedTuple):
    """A batch, as tensors of [T, N, ...]."""

    observation: Any
    first: Any
    action: Any
    log_prob: Any
    """Of the actions, before the updates that learn from them. It has no gradient."""
    advantage: Any
    target: Any


class PolicyAgent(Algorithm):
    keeps_log_prob = False
    """Whether each decision has its action's log-probability, as the extra `log_prob`."""
    keeps_activations: ClassVar[bool] = False
    """A fast path, for a gradient that is taken once, at the very weights and inputs that acted."""

    weights: dict[str, FlatWeights]
    state_size: int

    def __init__(self, settings: OnPolicySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background, network.scale_floats
        )
        self.reward_scaling = RewardScaling(
            settings.normalize_returns, settings.gamma, RETURN_SIZE, settings.max_reward_scale
        )
        torso = locate(network.target, keras.Layer)
        self._against_keeping = objection(
            type(self), "keeps_activations", *LEARNING_METHODS
        ) or objection(
            torso, "keeps_activations", "__init__", "call", "planes", "features", "make_encoder"
        )
        self._recent_advantages: dict[bool, list[np.ndarray]] = defaultdict(list)
        self._decide = Compiled(self._choose)
        self._point_maps = Compiled(lambda *step: self.forward(*step)[0].point_maps())

    @abstractmethod
    def forward(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Joint, tf.Tensor, tf.Tensor, Tensors]:
        """From one step as [1, N, ...]: the policy, and the rest of a `Decision` as [N, ...]."""

    def policy_loss(self, policy: Joint, batch: Steps) -> tuple[tf.Tensor, Tensors]:
        """-A log pi(a), and figures to log. The value's and the entropy's losses are added."""
        return policy_gradient_loss(policy.log_prob(batch.action), batch.advantage), {}

    def shared(self) -> SharedState:
        settings, batch = self.settings, self.settings.update_envs
        agent = SharedWeights(self.weights, settings.optimizer, whitening=settings.whitening)
        if batch:  # a gradient is then only part of an update, and it is the whole that is clipped
            parts = settings.aggregate
            quorum = settings.total_envs if parts == "all" else parts and parts * batch
            agent = replace(agent, quorum=quorum, batch=batch, max_norm=settings.max_grad_norm)
        return {"agent": agent, **self.normalize.shared(), **self.reward_scaling.shared()}

    def fast_paths(self) -> dict[str, str | None]:
        return {"keeps_activations": self._against_keeping}

    def clip(self, gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The gradient as it is to be applied or pushed, and its length."""
        return clip_norm(
            gradient, None if self.settings.update_envs else self.settings.max_grad_norm
        )

    def load(self, shared: Mapping[str, Arrays]) -> None:
        for name, weights in self.weights.items():
            weights.load(shared["agent"][name])
        self.normalize.load(shared)

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, self.state_size), np.float32)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        decision = self.decide(observation, first, state, rng)
        return decision.action, decision.state

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        step = {name: part[None] for name, part in self.normalize.in_graph(observation).items()}
        action, _, state, *_ = self._choose(step, first[None], state, seed)
        return action, state

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        step = {name: part[None] for name, part in self.normalize.in_graph(observation).items()}
        policy, value, _, extra = self.forward(step, first[None], state, None)
        found = {"value": self.task_value(value, extra) / self.reward_scaling.factor}
        for part in policy.parts.values():
            if not isinstance(part, Gaussian):
                found["probabilities"] = part.probabilities()[0]
        if action:
            found["log_probability"] = policy.log_prob({k: a[None] for k, a in action.items()})[0]
        return found

    def task_value(self, value: tf.Tensor, extra: Tensors) -> tf.Tensor:
        """Of what `forward` gives, the estimate of the environment's own rewards."""
        return value

    def load_all(self, shared: Mapping[str, Arrays]) -> None:
        self.load(shared)
        self.reward_scaling.load(shared)

    def decide(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> Decision:
        seed = None if rng is None else rng.integers(2**62, size=2)
        step = {name: part[None] for name, part in self.normalize(observation).items()}
        return Decision(*self._decide(step, first[None], state, seed))

    def decider(self, rng: np.random.Generator) -> Decide:
        """`decide` for one rollout, during which the weights must not change."""
        return lambda observation, first, state: self.decide(observation, first, state, rng)

    def advantages(
        self,
        rollout: Rollout,
        value: np.ndarray,
        reward: np.ndarray,
        next_value: np.ndarray,
        gamma: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The advantages that a policy follows, and the targets of `value`."""
        ends = (rollout.terminated, rollout.truncated)
        advantage = generalized_advantages(
            value, reward, next_value, *ends, gamma, self.settings.gae_lambda
        )
        target = value + advantage
        if self.settings.normalize_advantages:
            mean, spread = self.mean_and_spread(advantage, is_main=value is rollout.value)
            advantage = (advantage - mean) / (spread + 1e-8)
        return advantage, target

    def mean_and_spread(self, advantage: np.ndarray, is_main: bool) -> tuple[float, float]:
        """Over as many of the latest rollouts as an update takes, however few this worker has.

        A second value function, such as that of FeUdal's manager, has statistics of its own.
        """
        rollouts = max(round((self.settings.update_envs or 0) / advantage.shape[1]), 1)
        recent = self._recent_advantages[is_main]
        recent[:] = [*recent, advantage][-rollouts:]
        pooled = np.concatenate(recent, axis=1)
        return (float(pooled.mean()), float(pooled.std())) if pooled.size > 1 else (0.0, 1.0)

    def picture(self, rollout: Rollout) -> np.ndarray:
        """Where the policy would point, at the start of a rollout."""
        seen = {name: part[:1] for name, part in rollout.observation.items()}
        step = (self.normalize(seen), rollout.first[:1], rollout.initial_state)
        maps = self._point_maps(*step, None)
        panels = []
        for image in dict.fromkeys(point.image for point in self.spec.points if point.image):
            own = [maps[point.name][0] for point in self.spec.points if point.image == image]
            panels.append((seen[image][0], own))
        return policy_picture(panels)

    def _choose(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor, tf.Tensor, Tensors, Tensors]:
        with recording() as activations:
            policy, value, state, extra = self.forward(observation, first, state, seed)
        action = policy.mode() if seed is None else policy.sample(seed)
        if self.keeps_log_prob:
            extra = extra | {"log_prob": policy.log_prob(action)[0]}
        action = {name: part[0] for name, part in action.items()}
        return action, value, state, extra, {} if self._against_keeping else activations


class ActorCriticAgent(PolicyAgent):
    """With one network, `actor_critic`. Algorithms differ in the policy's loss and the targets."""

    acts_in_numpy: ClassVar[bool] = True
    """A fast path, for acting that is `model.unroll` and no more."""

    def __init__(self, settings: OnPolicySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.model = ActorCritic(network, spec, self.auxiliary_layer)
        self.weights = {"actor_critic": FlatWeights(self.model)}
        self.state_size = self.model.state_size

    def decider(self, rng: np.random.Generator) -> Decide:
        if not (policy := self._in_numpy):
            return super().decider(rng)
        policy.refresh()

        def decide(observation: Arrays, first: np.ndarray, state: np.ndarray) -> Decision:
            seen = self.normalize(observation)
            action, value, extra, activations = policy(seen, rng, self.keeps_log_prob)
            return Decision(
                action, value, state, extra, {} if self._against_keeping else activations
            )

        return decide

    @cached_property
    def _in_numpy(self) -> NumpyPolicy | None:
        return None if self.fast_paths()["acts_in_numpy"] else NumpyPolicy(self.model)

    def fast_paths(self) -> dict[str, str | None]:
        own = objection(type(self), "acts_in_numpy", "forward", "decide")
        own = own or NumpyPolicy.objection(self.model, self.spec)
        return super().fast_paths() | {"acts_in_numpy": own}

    def forward(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Joint, tf.Tensor, tf.Tensor, Tensors]:
        policy, value, state = self.model.unroll(observation, first, state)
        return policy, value[0], state, {}

    def imitate(self, steps: Arrays, rng: np.random.Generator) -> dict[str, Arrays]:
        statistics = self.take_statistics_of(steps)
        Cloning(self, steps).run(rng)
        return statistics

    def observed(self, rollout: Rollout) -> Arrays:
        """Its observations, which carry whatever else an auxiliary head reads."""
        return rollout.observation | (
            carry(rollout.reward, rollout.info) if self.auxiliary_layer else {}
        )

    def evaluate_steps(
        self,
        seen: Tensors,
        first: tf.Tensor,
        state: tf.Tensor,
        action: Tensors,
        statistics: Any = None,
    ) -> tuple[Joint, tf.Tensor, tf.Tensor, Tensors]:
        """The policy and the values of past steps, and the loss and report of optional terms.

        Args:
            statistics: those of `normalize`, if `seen` has yet to be normalised.
        """

        def normalized(seen: Tensors) -> Tensors:
            return self.normalize.in_graph(seen, statistics) if statistics else seen

        def perceive(seen: Tensors, first: tf.Tensor, state: tf.Tensor) -> tuple[Percept, ...]:
            return self.model.perceive(normalized(seen), first, state[0])[0]

        percepts = side_by_side(perceive, unloaded(seen), first, state[None], axis=1)
        policy, value = self.model.read_out(percepts, seen)
        if not self.auxiliary_layer:
            return policy, value, self._bounds_penalty(policy), {}
        features = tf.reshape(percepts[0].features, [-1, percepts[0].features.shape[-1]])
        steps = merge_time(normalized(seen)), merge_time(action)
        loss, report = self.auxiliary_layer.loss(features, *steps)
        return policy, value, loss + self._bounds_penalty(policy), report

    def _bounds_penalty(self, policy: Joint) -> tf.Tensor:
        box, part = self.spec.action.get("continuous"), policy.parts.get("continuous")
        weight = self.settings.bounds_weight
        if weight and isinstance(box, Continuous) and isinstance(part, Gaussian):
            return weight * bounds_loss(part.mean, box.low, box.high)
        return 0.0

    def loss(
        self,
        policy_loss: tf.Tensor,
        value: tf.Tensor,
        target: tf.Tensor,
        entropy: tf.Tensor,
        entropy_weight: tf.Tensor,
    ) -> tuple[tf.Tensor, Tensors]:
        """The policy's loss with the value's and the entropy's added, and a report of them."""
        critic, spread = value_loss(value, target), entropy_loss(entropy)
        total = policy_loss + self.settings.value_weight * critic + entropy_weight * spread
        return total, {
            "policy_loss": policy_loss,
            "value_loss": critic,
            "entropy": -spread,
            "value": tf.reduce_mean(value),
        }

    def clipped_gradient(
        self, tape: tf.GradientTape, loss: tf.Tensor, report: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        gradient, norm = self.clip(self.weights["actor_critic"].gradient(tape, loss))
        return gradient, report | {"grad_norm": norm}
