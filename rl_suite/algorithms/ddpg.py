"""DDPG (Lillicrap et al. 2015).

Departures from the paper: the actor's and the critic's gradients are taken at the same weights,
layer norm stands in for batch norm, a saturated action can come back, and the defaults are today's.
`experiment=ddpg_classic` has the paper's.
"""

from typing import Any, ClassVar

import tensorflow as tf

from rl_suite.algorithms.off_policy import Choice, OffPolicy
from rl_suite.algorithms.shared import SharedWeights
from rl_suite.networks.deterministic import Actor, Critics
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import DDPGSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import EnvSpec


class DDPG(OffPolicy):
    critic_count: ClassVar[int] = 1
    trains_auxiliary = True

    def __init__(self, settings: DDPGSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.noise = settings.noise
        self.actor = Actor(network, spec, self.bounds, self.auxiliary_layer)
        self.critic = Critics(network, spec, self.bounds, self.critic_count)
        self.weights = {"actor": FlatWeights(self.actor), "critic": FlatWeights(self.critic)}
        self.networks = SharedWeights(
            self.weights, settings.optimizer, settings.tau, settings.aggregate
        )

    def action(self, observation: Tensors, noise: tf.Tensor) -> tf.Tensor:
        return self.actor.shifted(self.actor(observation), noise)

    def gradients(self, values: Tensors, batch: Any) -> tuple[Tensors, Tensors]:
        s_t = batch.next_observation
        a_t = self.weights["actor"].call(values["actor.target"], s_t)
        q_t = self.weights["critic"].call(values["critic.target"], s_t, a_t)[0]
        critic, report = self.critic_gradient(values, batch, q_t)
        actor, figures = self.actor_gradient(values, batch)
        return {"actor": actor, "critic": critic}, report | figures

    def actor_gradient(self, values: Tensors, batch: Any) -> tuple[tf.Tensor, Tensors]:
        """Of -Q(s, mu(s)), by the first critic, and a report."""
        observation = batch.observation
        with tf.GradientTape() as tape:
            tape.watch(values["actor"])
            mu = self.weights["actor"].call(values["actor"], observation)
            q = self.weights["critic"].call(values["critic"], observation, mu, only_first=True)
            loss, figures = self.policy_loss(Choice(mu, q[0]), batch)
        return tape.gradient(loss, values["actor"]), {"actor_loss": loss, **figures}
