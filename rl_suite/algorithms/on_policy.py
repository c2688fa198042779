"""What A3C and FeUdal share: workers that each trade the gradient of a rollout for new weights."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.normalization import Normalization
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.heat_maps import policy_picture
from rl_suite.data.rollout import Collector, Decision, Rollout, stack
from rl_suite.losses.returns import generalized_advantages
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Joint
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import OnPolicySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec


class OnPolicy(Algorithm):
    weights: dict[str, FlatWeights]
    state_size: int

    def __init__(self, settings: OnPolicySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background
        )
        self._decide = Compiled(self._choose)
        self._point_maps = Compiled(lambda *step: self.forward(*step)[0].point_maps())

    @abstractmethod
    def forward(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Joint, tf.Tensor, tf.Tensor, Tensors]:
        """From one step as [1, N, ...]: the policy, and the rest of a `Decision` as [N, ...]."""

    @abstractmethod
    def learn(self, rollout: Rollout, entropy_weight: float) -> tuple[Arrays, Report]:
        """The gradient of each network on one rollout, which the current weights produced."""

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
        if self.settings.normalize_advantages and advantage.size > 1:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        return advantage, target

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
    ) -> tuple[Tensors, tf.Tensor, tf.Tensor, Tensors]:
        policy, value, state, extra = self.forward(observation, first, state, seed)
        action = policy.mode() if seed is None else policy.sample(seed)
        return {name: part[0] for name, part in action.items()}, value, state, extra


class Worker(Role):
    def __init__(self, agent: OnPolicy, context: Context) -> None:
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
            if agent.spec.points and context.wants_pictures():
                context.show("policy", agent.picture(rollout))
            yield {**report, "lr": lr, "entropy_weight": entropy_weight}

    def state(self) -> Arrays:
        return self.collector.state()

    def load(self, state: Arrays) -> None:
        self.collector.load(state)
