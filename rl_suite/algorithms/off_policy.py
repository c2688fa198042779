"""What DDPG, TD3 and SAC share: an actor network and a critic."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context
from rl_suite.algorithms.replay_agent import ERRORS, Explorer, ReplayAgent, explained_share
from rl_suite.algorithms.shared import UPDATES
from rl_suite.data.noise import Noise
from rl_suite.data.sampling import Sample
from rl_suite.losses.q_learning import td_error
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import NoiseSettings, OffPolicySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, Continuous, EnvSpec


class Choice(NamedTuple):
    """What the actor would do at a batch's observations, as tensors of [B, ...]."""

    action: tf.Tensor
    value: tf.Tensor
    """The critic's of that action. SAC's includes its entropy bonus."""
    log_prob: tf.Tensor | None = None


class OffPolicy(ReplayAgent):
    """Its `networks` have an `actor` and a `critic`."""

    acting = "actor"
    settings: OffPolicySettings
    noise: NoiseSettings
    """Of exploration."""

    def __init__(self, settings: OffPolicySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        bounds = spec.action["continuous"]
        assert isinstance(bounds, Continuous)
        self.bounds, self._action = bounds, Compiled(self.action)

    @abstractmethod
    def action(self, observation: Tensors, noise: tf.Tensor) -> tf.Tensor:
        """Within the bounds, from normalised observations. It is greedy where the noise is 0."""

    def policy_loss(self, policy: Choice, batch: Sample) -> tuple[tf.Tensor, Tensors]:
        """What the actor descends, and figures to log."""
        return -tf.reduce_mean(policy.value), {}

    def imitation_loss(self, observation: Tensors, action: tf.Tensor, q: tf.Tensor) -> tf.Tensor:
        errors = (self.action(observation, tf.zeros_like(action)) - action) / self.bounds.radius
        return tf.maximum(tf.abs(q), 1) * tf.reduce_mean(errors**2)

    def explorer(self, context: Context, envs: np.ndarray) -> Explorer:
        return Noisy(self, context.rng, len(envs))

    def learning_rates(self) -> dict[str, float]:
        return super().learning_rates() | {"critic": self.settings.critic_lr}

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        shape = (len(first), len(self.bounds.low))
        noise = np.zeros(shape) if rng is None else rng.normal(0, self.noise.sigma, shape)
        return {"continuous": self.perturbed(observation, noise)}, state

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        noise = tf.zeros([first.shape[0], len(self.bounds.low)])
        if seed is not None:
            noise = tf.random.stateless_normal(noise.shape, seed, stddev=self.noise.sigma)
        return {"continuous": self.action(self.normalize.in_graph(observation), noise)}, state

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        """The value is that of the greedy action. Of two critics, the lower counts."""
        seen, critics = self.normalize.in_graph(observation), self.networks.networks["critic"]

        def q(action: tf.Tensor) -> tf.Tensor:
            return tf.reduce_min(critics.network(seen, action), 0) / self.reward_scaling.factor

        found = {"value": q(self.action(seen, tf.zeros([len(first), len(self.bounds.low)])))}
        return found | ({"q": q(action["continuous"])} if action else {})

    def perturbed(self, observation: Arrays, noise: np.ndarray) -> np.ndarray:
        return self._action(self.normalize(observation), noise.astype(np.float32))

    def critic_gradient(
        self, values: Tensors, batch: Sample, q_t: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """Of the squared distance to r + discount `q_t`, summed over the critics."""
        s_tm1, a_tm1, r_t = batch.observation, batch.action, batch.reward
        with tf.GradientTape() as tape:
            tape.watch(values["critic"])
            q_tm1 = self.networks.networks["critic"].call(values["critic"], s_tm1, a_tm1)
            errors = [td_error(q, r_t, batch.discount, q_t) for q in tf.unstack(q_tm1)]
            loss = sum(tf.reduce_mean(batch.weight * error**2) for error in errors)
        gradient = tape.gradient(loss, values["critic"])
        gradient += self.settings.critic_weight_decay * values["critic"]
        report = {
            "critic_loss": loss,
            "q": tf.reduce_mean(q_tm1),
            "explained_variance": explained_share(q_tm1[0], q_tm1[0] + errors[0]),
        }
        if self.settings.weighs_samples:
            report[ERRORS] = tf.reduce_mean(tf.abs(errors), axis=0)
        return gradient, report


def when_due(
    delay: int, values: Tensors, find: Callable[[], tuple[Tensors, Tensors]]
) -> tuple[Tensors, Tensors]:
    """The gradients and the report of `find`, for networks that move at every `delay`-th update.

    A learner knows each update's number, and skips the work where it would go unused.
    """
    if delay == 1 or UPDATES not in values:
        return find()
    found = list[Tensors]()

    def due() -> tuple[Tensors, Tensors]:
        found[:] = gradients, report = find()
        return gradients, {k: delay * x for k, x in report.items()}  # the skipped ones count too

    def skipped() -> tuple[Tensors, Tensors]:
        return tf.nest.map_structure(lambda x: tf.zeros(x.shape), tuple(found))

    return tf.cond(tf.equal((values[UPDATES] + 1) % delay, 0), due, skipped)


class Noisy(Explorer):
    def __init__(self, agent: OffPolicy, rng: np.random.Generator, envs: int) -> None:
        self._agent, self._rng, self.shape = agent, rng, (envs, len(agent.bounds.low))
        self.noise = Noise(agent.noise, self.shape)

    def __call__(self, observation: Arrays, first: np.ndarray, at_random: bool) -> np.ndarray:
        if at_random:
            bounds = self._agent.bounds
            return self._rng.uniform(bounds.low, bounds.high, self.shape).astype(np.float32)
        return self._agent.perturbed(observation, self.noise.sample(first, self._rng))

    def state(self) -> Arrays:
        return {"noise": self.noise.value}

    def load(self, state: Arrays) -> None:
        self.noise.value = state["noise"]
