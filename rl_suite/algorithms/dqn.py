"""DQN (Mnih et al. 2015), with later additions that can each be switched off.

They are double Q-learning (van Hasselt et al. 2016), dueling heads, quantile regression, Munchausen
targets, and an epsilon for each environment (Horgan et al. 2018). From `ReplayAgent` it has
n-step returns, priorities and hindsight.

Departures from the papers: dueling streams share all but the last layer, and a Munchausen bonus is
paid for only the first of n steps. `experiment=dqn_classic` has the first paper's settings.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context
from rl_suite.algorithms.replay_agent import ERRORS, Explorer, ReplayAgent, explained_share
from rl_suite.algorithms.shared import SharedWeights
from rl_suite.data.sampling import Sample
from rl_suite.losses.q_learning import munchausen_bonus, quantile_loss, soft_value
from rl_suite.networks.action_values import ActionValues, JointActions
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import FlatWeights, clip_norm
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import DQNSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, Discrete, EnvSpec

MARGIN = 0.3


class Estimate(NamedTuple):
    """Quantiles of returns, at a batch's observations."""

    every: tf.Tensor
    """[B, actions, quantiles]."""
    taken: tf.Tensor
    """[B, quantiles], of the batch's own actions."""
    target: tf.Tensor


class DQN(ReplayAgent):
    acting = "q"
    settings: DQNSettings

    def __init__(self, settings: DQNSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        choices = spec.action["discrete"]
        assert isinstance(choices, Discrete)
        self.actions = JointActions(choices.sizes)
        self.q = FlatWeights(
            ActionValues(network, spec, len(self.actions), settings.quantiles, settings.dueling)
        )
        self.networks = SharedWeights(
            {"q": self.q},
            settings.optimizer,
            settings.tau,
            settings.aggregate,
            periods={"q.target": settings.target_every},
        )
        self._choose = Compiled(self.choose)

    def choose(self, observation: Tensors, explores: tf.Tensor, luck: tf.Tensor) -> tf.Tensor:
        """The allowed action with the highest value or, where it `explores`, the most `luck`."""
        scores = tf.where(explores[:, None], luck, tf.reduce_mean(self.q.network(observation), -1))
        best = tf.argmax(self.actions.masked(scores, observation), axis=1, output_type=tf.int32)
        return tf.gather(self.actions.choices, best)

    def gradients(self, values: Tensors, batch: Sample) -> tuple[Tensors, Tensors]:
        a_tm1 = self.actions.number(batch.action)
        target = self.target(values, batch, a_tm1)
        with tf.GradientTape() as tape:
            tape.watch(values["q"])
            quantiles = self.q.call(values["q"], batch.observation)
            z_tm1 = _of_action(quantiles, a_tm1)
            loss, figures = self.policy_loss(Estimate(quantiles, z_tm1, target), batch)
        gradient, norm = clip_norm(tape.gradient(loss, values["q"]), self.settings.max_grad_norm)
        q_tm1, wanted = tf.reduce_mean(z_tm1, axis=1), tf.reduce_mean(target, axis=1)
        return {"q": gradient}, {
            **figures,
            "critic_loss": loss,
            "q": tf.reduce_mean(q_tm1),
            "grad_norm": norm,
            "explained_variance": explained_share(q_tm1, wanted),
            ERRORS: wanted - q_tm1,
        }

    def policy_loss(self, policy: Estimate, batch: Sample) -> tuple[tf.Tensor, Tensors]:
        """What the network descends, and figures to log."""
        return tf.reduce_mean(batch.weight * quantile_loss(policy.taken, policy.target)), {}

    def imitation_loss(self, observation: Tensors, action: tf.Tensor, q: tf.Tensor) -> tf.Tensor:
        """The shown action is to lead every other by a margin (Hester et al. 2018)."""
        values, shown = (
            self._means(self.q.network(observation), observation),
            self.actions.number(action),
        )
        rivals = values + MARGIN * tf.one_hot(shown, len(self.actions), 0.0, 1.0)
        return tf.reduce_mean(
            tf.reduce_max(rivals, axis=1) - tf.gather(values, shown, batch_dims=1)
        )

    def target(self, values: Tensors, batch: Sample, a_tm1: tf.Tensor) -> tf.Tensor:
        """[B, quantiles]: the reward, and what the best allowed action then gives."""
        settings, munchausen = self.settings, self.settings.munchausen
        s_t, r_t = batch.next_observation, batch.reward
        z_t = self.q.call(values["q.target"], s_t)
        q_t = self._means(self.q.call(values["q"], s_t) if settings.double else z_t, s_t)
        if munchausen.enabled:
            s_tm1 = batch.observation
            q_tm1 = self._means(self.q.call(values["q.target"], s_tm1), s_tm1)
            r_t += tf.gather(self._bonus(q_tm1), a_tm1, batch_dims=1)
            v_t = soft_value(z_t, q_t, munchausen.temperature)
        else:
            v_t = _of_action(z_t, tf.argmax(q_t, axis=1, output_type=tf.int32))
        return r_t[:, None] + batch.discount[:, None] * v_t

    def explorer(self, context: Context, envs: np.ndarray) -> Explorer:
        return EpsilonGreedy(self, context, envs)

    def epsilon_greedy(
        self, observation: Arrays, epsilon: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(next(iter(observation.values())))
        luck = rng.random((count, len(self.actions)), np.float32)
        return self._choose(self.normalize(observation), rng.random(count) < epsilon, luck)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        epsilon = 0 if rng is None else self.settings.epsilon.evaluation
        action = self.epsilon_greedy(observation, epsilon, rng or np.random.default_rng(0))
        return {"discrete": action}, state

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        shape = [first.shape[0], 1 + len(self.actions)]
        draws = tf.ones(shape) if seed is None else tf.random.stateless_uniform(shape, seed)
        explores = draws[:, 0] < self.settings.epsilon.evaluation
        action = self.choose(self.normalize.in_graph(observation), explores, draws[:, 1:])
        return {"discrete": action}, state

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        """Without the Munchausen bonus of the action itself, which is no part of the return."""
        seen = self.normalize.in_graph(observation)
        q = self._means(self.q.network(seen), seen)
        q = (q - self._bonus(q)) / self.reward_scaling.factor
        found = {"value": tf.reduce_max(q, axis=1)}
        if action:
            found["q"] = tf.gather(q, self.actions.number(action["discrete"]), batch_dims=1)
        return found

    def _bonus(self, q: tf.Tensor) -> tf.Tensor:
        own = self.settings.munchausen
        return own.enabled * own.weight * munchausen_bonus(q, own.temperature, own.floor)

    def _means(self, quantiles: tf.Tensor, observation: Tensors) -> tf.Tensor:
        return self.actions.masked(tf.reduce_mean(quantiles, axis=-1), observation)


class EpsilonGreedy(Explorer):
    """Epsilon falls in a line to end^(1 + spread i / (N - 1)) in environment i of the run's N.

    It belongs to an environment and not to an actor, so the number of actors changes nothing.
    """

    def __init__(self, agent: DQN, context: Context, envs: np.ndarray) -> None:
        self._agent, self._context, self._epsilon = agent, context, agent.settings.epsilon
        place = envs / max(context.total_envs - 1, 1)
        self._last = self._epsilon.end ** (1 + self._epsilon.spread * place)

    @property
    def epsilon(self) -> np.ndarray:
        left = max(1 - self._context.env_steps / steps, 0) if (steps := self._epsilon.steps) else 0
        return self._last + left * (self._epsilon.start - self._last)

    def __call__(self, observation: Arrays, first: np.ndarray, at_random: bool) -> np.ndarray:
        epsilon = 1 if at_random else self.epsilon
        return self._agent.epsilon_greedy(observation, epsilon, self._context.rng)

    def report(self) -> Mapping[str, float]:
        return {"epsilon": self.epsilon.mean()}


def _of_action(quantiles: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """[B, N] from [B, A, N]. Unlike a gather, this has a dense gradient."""
    return tf.reduce_sum(quantiles * tf.one_hot(action, quantiles.shape[1])[..., None], axis=1)
