"""FeUdal Networks (Vezhnevets et al. 2017), trained as A3C is.

A manager sets directions in a latent space, and is paid by the environment for those that the
agent then moves in. A worker acts, and is paid by the environment and for following them.

Departures from the paper: advantages are GAE(lambda); the manager's slots are pooled by their
mean; with a torso that has planes, each point's embedding is a 1x1 convolution of those.
"""

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import GradientWorker
from rl_suite.algorithms.policy_agent import PolicyAgent, Steps
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import entropy_loss, value_loss
from rl_suite.losses.feudal import intrinsic_reward, manager_loss
from rl_suite.networks.activations import recalling
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Joint
from rl_suite.networks.feudal import FeUdalNetwork
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import FeUdalSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec


class FeUdal(PolicyAgent):
    """Its recurrent state is the network's, and then the last `horizon` latents and goals."""

    keeps_activations = True
    settings: FeUdalSettings

    def __init__(self, settings: FeUdalSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.model = FeUdalNetwork(settings, network, spec)
        self.weights = {"feudal": FlatWeights(self.model)}
        self._memory_size = sum(self.model.state_sizes)
        self.state_size = self._memory_size + 2 * settings.horizon * settings.goal_size
        self._gradient = Compiled(self._backward)

    def role(self, name: str, context: Context) -> Role:
        return GradientWorker(self, context, self.learn)

    def forward(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Joint, tf.Tensor, tf.Tensor, Tensors]:
        settings, count = self.settings, first.shape[1]
        levels, memory = self.model.unroll(observation, first, state[:, : self._memory_size])
        history = tf.where(first[0, :, None], 0.0, state[:, self._memory_size :])
        latents, goals = tf.unstack(tf.reshape(history, [count, 2, settings.horizon, -1]), axis=1)

        latent, goal, own = levels.latent[0], levels.goal[0], tf.ones([count], tf.bool)
        if seed is not None:
            own = tf.random.stateless_uniform([count], seed - 1) >= settings.goal_epsilon
            noise = tf.random.stateless_normal(goal.shape, seed - 2)
            goal = tf.where(own[:, None], goal, tf.math.l2_normalize(noise, axis=1))
        reward = intrinsic_reward(latent, latents, goals)
        latents = tf.concat([latents[:, 1:], latent[:, None]], axis=1)
        goals = tf.concat([goals[:, 1:], goal[:, None]], axis=1)

        extra = {
            "goals": tf.reduce_sum(goals, axis=1),
            "own_goal": own,
            "intrinsic_reward": reward,
            "manager_value": levels.manager_value[0],
        }
        state = tf.concat([memory, tf.reshape(tf.stack([latents, goals], 1), [count, -1])], axis=1)
        policy = self.model.policy(levels, extra["goals"][None], observation)
        return policy, levels.worker_value[0], state, extra

    def task_value(self, value: tf.Tensor, extra: Tensors) -> tf.Tensor:
        return extra["manager_value"]

    def learn(self, rollout: Rollout, entropy_weight: float) -> tuple[Arrays, Report]:
        settings, now, then = self.settings, rollout.extra, rollout.next_extra
        # It shows after the action that earned it.
        intrinsic = np.where(rollout.terminated, 0, then["intrinsic_reward"])
        reward = rollout.reward + settings.intrinsic_weight * intrinsic
        worker = self.advantages(
            rollout, rollout.value, reward, rollout.next_value, settings.worker_gamma
        )
        manager = self.advantages(
            rollout, now["manager_value"], rollout.reward, then["manager_value"], settings.gamma
        )
        gradient, report = self._gradient(
            self.normalize(rollout.observation),
            rollout.activations,
            rollout.first,
            rollout.initial_state[:, : self._memory_size],
            rollout.action,
            now,
            worker,
            manager,
            np.float32(entropy_weight),
        )
        return {"feudal": gradient}, report | {"intrinsic_reward": intrinsic.mean()}

    def _backward(
        self,
        observation: Tensors,
        activations: Tensors,
        first: tf.Tensor,
        memory: tf.Tensor,
        action: Tensors,
        acted: Tensors,
        worker: tuple[tf.Tensor, tf.Tensor],
        manager: tuple[tf.Tensor, tf.Tensor],
        entropy_weight: tf.Tensor,
    ) -> tuple[tf.Tensor, Tensors]:
        """`worker` and `manager` are each level's advantages and targets."""
        settings = self.settings
        with tf.GradientTape() as tape, recalling(activations):
            levels, _ = self.model.unroll(observation, first, memory)
            policy = self.model.policy(levels, acted["goals"], observation)
            taken = observation, first, action, tf.stop_gradient(policy.log_prob(action))
            acting, figures = self.policy_loss(policy, Steps(*taken, *worker))
            spread = entropy_loss(policy.entropy(action))
            steering, cosine = manager_loss(
                levels.latent, levels.goal, manager[0], first, acted["own_goal"], settings.horizon
            )
            worker_critic = value_loss(levels.worker_value, worker[1])
            manager_critic = value_loss(levels.manager_value, manager[1])
            critics = settings.value_weight * (worker_critic + manager_critic)
            loss = acting + steering + critics + entropy_weight * spread
        gradient, norm = self.clip(self.weights["feudal"].gradient(tape, loss))
        return gradient, {
            **figures,
            "worker_loss": acting,
            "worker_value_loss": worker_critic,
            "manager_loss": steering,
            "manager_value_loss": manager_critic,
            "goal_cosine": cosine,
            "entropy": -spread,
            "grad_norm": norm,
        }
