"""A3C (Mnih et al. 2016), with curiosity (Pathak et al. 2017) as an option.

Each worker unrolls its environments, computes one gradient, and trades it with the parameter
servers for the newest weights. The optimiser's statistics live there too.

Departures from the paper: a worker steps a batch of environments instead of one, advantages are
GAE(lambda), the loss is a mean instead of a sum, and the default optimiser is Adam.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.normalization import Normalization
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.rollout import Collector, Decision, Rollout, stack
from rl_suite.losses.actor_critic import entropy_loss, policy_gradient_loss, value_loss
from rl_suite.losses.returns import generalized_advantages
from rl_suite.networks.actor_critic import ActorCritic, merge_time
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.curiosity import Curiosity
from rl_suite.networks.flat import FlatWeights, clip_norm
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import A3CSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec


class A3C(Algorithm):
    def __init__(self, settings: A3CSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.model = ActorCritic(network, spec)
        self.weights = {"actor_critic": FlatWeights(self.model)}
        if settings.curiosity.enabled:
            self.curiosity = Curiosity(network, spec, settings.curiosity.hidden)
            self.weights["curiosity"] = FlatWeights(self.curiosity)
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background
        )
        self._decide = Compiled(self._forward)
        self._gradient = Compiled(self._actor_critic_backward)
        self._curiosity_gradient = Compiled(self._curiosity_backward)

    def shared(self) -> SharedState:
        agent = SharedWeights(self.weights, self.settings.optimizer, quorum=self.settings.aggregate)
        return {"agent": agent, **self.normalize.shared()}

    def role(self, name: str, context: Context) -> Role:
        return Worker(self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        for name, weights in self.weights.items():
            weights.load(shared["agent"][name])
        self.normalize.load(shared)

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, self.model.state_size), np.float32)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        decision = self.decide(observation, first, state, rng)
        return decision.action, decision.state

    def decide(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> Decision:
        seed = None if rng is None else rng.integers(2**62, size=2)
        return Decision(*self._decide(self.normalize(observation), first, state, seed))

    def learn(self, rollout: Rollout, entropy_weight: float) -> tuple[Arrays, Report]:
        """The gradient of each network on one rollout, which the current weights produced."""
        settings = self.settings
        observation = self.normalize(rollout.observation)
        gradients, report, reward = {}, {}, rollout.reward
        if settings.curiosity.enabled:
            gradients["curiosity"], bonus, report = self._curiosity_gradient(
                observation, rollout.action, self.normalize(rollout.next_observation())
            )
            reward = reward + bonus.reshape(reward.shape)

        advantage = generalized_advantages(
            rollout.value,
            reward,
            rollout.next_value,
            rollout.terminated,
            rollout.truncated,
            settings.gamma,
            settings.gae_lambda,
        )
        target = rollout.value + advantage
        if settings.normalize_advantages and advantage.size > 1:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        gradients["actor_critic"], figures = self._gradient(
            observation,
            rollout.first,
            rollout.initial_state,
            rollout.action,
            advantage,
            target,
            np.float32(entropy_weight),
        )
        return gradients, figures | report

    def _forward(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor, tf.Tensor]:
        one_step = {name: part[None] for name, part in observation.items()}
        policy, value, state = self.model.unroll(one_step, first[None], state)
        action = policy.mode() if seed is None else policy.sample(seed)
        return {name: part[0] for name, part in action.items()}, value[0], state

    def _actor_critic_backward(
        self,
        observation: Tensors,
        first: tf.Tensor,
        state: tf.Tensor,
        action: Tensors,
        advantage: tf.Tensor,
        target: tf.Tensor,
        entropy_weight: tf.Tensor,
    ) -> tuple[tf.Tensor, Tensors]:
        settings = self.settings
        with tf.GradientTape() as tape:
            policy, value, _ = self.model.unroll(observation, first, state)
            actor = policy_gradient_loss(policy.log_prob(action), advantage)
            critic = value_loss(value, target)
            spread = entropy_loss(policy.entropy())
            loss = actor + settings.value_weight * critic + entropy_weight * spread
        gradient = self.weights["actor_critic"].gradient(tape, loss)
        gradient, norm = clip_norm(gradient, settings.max_grad_norm)
        return gradient, {
            "policy_loss": actor,
            "value_loss": critic,
            "entropy": -spread,
            "value": tf.reduce_mean(value),
            "grad_norm": norm,
        }

    def _curiosity_backward(
        self, s_tm1: Tensors, a_tm1: Tensors, s_t: Tensors
    ) -> tuple[tf.Tensor, tf.Tensor, Tensors]:
        settings = self.settings.curiosity
        with tf.GradientTape() as tape:
            inverse, forward = self.curiosity(*map(merge_time, (s_tm1, a_tm1, s_t)))
            share = settings.forward_weight
            loss = tf.reduce_mean((1 - share) * inverse + share * forward)
        gradient = self.weights["curiosity"].gradient(tape, loss)
        gradient, _ = clip_norm(gradient, self.settings.max_grad_norm)
        bonus = settings.bonus * forward
        figures = {"inverse_loss": inverse, "forward_loss": forward, "curiosity_bonus": bonus}
        return gradient, bonus, {name: tf.reduce_mean(each) for name, each in figures.items()}


class Worker(Role):
    def __init__(self, agent: A3C, context: Context) -> None:
        self.agent, self.context = agent, context
        env = context.make_env()
        self.collector = Collector(
            env,
            lambda observation, first, state: agent.decide(observation, first, state, context.rng),
            agent.initial_state(env.num_envs),
        )

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.agent.settings
        agent.load({name: context.pull(name) for name in agent.shared()})
        if not context.env_steps:  # the first gradient should not see raw observations
            agent.normalize.learn(context, stack([self.collector.observation]))
        while True:
            left = 1 - context.progress
            lr = settings.lr * (left if settings.anneal_lr else 1)
            entropy_weight = settings.entropy * (left if settings.anneal_entropy else 1)
            rollout = self.collector.collect(settings.unroll)
            gradients, report = agent.learn(rollout, entropy_weight)
            values = yield from context.push("agent", gradients, dict.fromkeys(gradients, lr))
            agent.load({"agent": values})
            agent.normalize.learn(context, rollout.observation)
            yield {**report, "lr": lr, "entropy_weight": entropy_weight}
