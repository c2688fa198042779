"""A3C (Mnih et al. 2016), with curiosity (Pathak et al. 2017) as an option.

Each worker unrolls its environments, computes one gradient, and trades it with the parameter
servers for the newest weights. They hold the optimiser's statistics, and take a step for every
`envs_per_update` environments' rollouts. No worker waits for another. That loop is in `on_policy`.

Departures from the paper: an update is of a batch of environments instead of one, advantages are
GAE(lambda), the loss is a mean instead of a sum, and the default optimiser is Adam. Curiosity's
error is divided by its running mean, much as Burda et al. (2018) do, since its size is arbitrary.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import GradientWorker
from rl_suite.algorithms.policy_agent import ActorCriticAgent, Steps
from rl_suite.algorithms.shared import SharedMoments, SharedState
from rl_suite.data.moments import Moments
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import barrier_weight
from rl_suite.networks.activations import recalling
from rl_suite.networks.auxiliary import unloaded
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.curiosity import Curiosity
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import merge_time
from rl_suite.schemas.algos import A3CSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec

SURPRISE = "surprise"
"""The shared moments of the forward model's error."""


class A3C(ActorCriticAgent):
    keeps_activations = trains_auxiliary = True
    settings: A3CSettings

    def __init__(self, settings: A3CSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        if settings.curiosity.enabled:
            self.curiosity = Curiosity(network, spec, settings.curiosity.hidden)
            self.weights["curiosity"] = FlatWeights(self.curiosity)
        self._observe: Callable[[str, np.ndarray], Moments] = lambda _, batch: Moments.of(batch)
        """A batch's own moments, until a role puts those of the whole run in their place."""
        self._gradient = Compiled(self._actor_critic_backward)
        self._curiosity_gradient = Compiled(self._curiosity_backward)

    def shared(self) -> SharedState:
        surprise = {SURPRISE: SharedMoments(1, inherited=False)}
        return {**super().shared(), **(surprise if self.settings.curiosity.enabled else {})}

    def role(self, name: str, context: Context) -> Role:
        self._observe = context.observe
        return GradientWorker(self, context, self.learn)

    def learn(self, rollout: Rollout, entropy_weight: float) -> tuple[Arrays, Report]:
        settings = self.settings
        observation = self.normalize(self.observed(rollout))
        gradients, report, reward = {}, {}, rollout.reward
        if settings.curiosity.enabled:
            gradients["curiosity"], surprise, report = self._curiosity_gradient(
                unloaded(observation), rollout.action, self.normalize(rollout.next_observation())
            )
            usual = self._observe(SURPRISE, surprise[:, None]).mean.item()
            bonus = settings.curiosity.bonus / (usual + 1e-30) * surprise
            reward = reward + bonus.reshape(reward.shape)
            report["curiosity_bonus"] = bonus.mean()

        advantage, target = self.advantages(
            rollout, rollout.value, reward, rollout.next_value, settings.gamma
        )
        gradients["actor_critic"], figures = self._gradient(
            observation,
            rollout.activations,
            rollout.first,
            rollout.initial_state,
            rollout.action,
            advantage,
            target,
            np.float32(entropy_weight),
        )
        return gradients, figures | report

    def _actor_critic_backward(
        self,
        observation: Tensors,
        activations: Tensors,
        first: tf.Tensor,
        state: tf.Tensor,
        action: Tensors,
        advantage: tf.Tensor,
        target: tf.Tensor,
        entropy_weight: tf.Tensor,
    ) -> tuple[tf.Tensor, Tensors]:
        with tf.GradientTape() as tape, recalling(activations):
            policy, value, extra, own = self.evaluate_steps(observation, first, state, action)
            taken = unloaded(observation), first, action, tf.stop_gradient(policy.log_prob(action))
            actor, figures = self.policy_loss(policy, Steps(*taken, advantage, target))
            entropy = policy.entropy(action)
            if self.settings.entropy_barrier:
                entropy_weight = barrier_weight(entropy_weight, entropy)
            loss, report = self.loss(actor, value, target, entropy, entropy_weight)
            loss, report = loss + extra, report | own | figures
        return self.clipped_gradient(tape, loss, report)

    def _curiosity_backward(
        self, s_tm1: Tensors, a_tm1: Tensors, s_t: Tensors
    ) -> tuple[tf.Tensor, tf.Tensor, Tensors]:
        settings = self.settings.curiosity
        with tf.GradientTape() as tape:
            inverse, forward = self.curiosity(*map(merge_time, (s_tm1, a_tm1, s_t)), training=True)
            share = settings.forward_weight
            loss = tf.reduce_mean((1 - share) * inverse + share * forward)
        gradient, _ = self.clip(self.weights["curiosity"].gradient(tape, loss))
        figures = {"inverse_loss": tf.reduce_mean(inverse), "forward_loss": tf.reduce_mean(forward)}
        return gradient, forward, figures
