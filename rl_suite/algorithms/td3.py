"""TD3 (Fujimoto et al. 2018): DDPG with two critics, smoothed targets and a slower actor.

Departure from the paper: the actor's and the critics' gradients are taken at the same weights.
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.ddpg import DDPG
from rl_suite.algorithms.off_policy import when_due
from rl_suite.data.sampling import Sample
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import TD3Settings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import EnvSpec


class TD3(DDPG):
    critic_count = 2
    settings: TD3Settings

    def __init__(self, settings: TD3Settings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        slow = ("actor", "actor.target", "critic.target")
        self.networks = replace(self.networks, periods=dict.fromkeys(slow, settings.delay))

    def batch(self, transitions: Sample, rng: np.random.Generator) -> tuple[Sample, np.ndarray]:
        sigma, limit = self.settings.target_noise, self.settings.target_noise_clip
        noise = sigma * rng.standard_normal(transitions.action.shape, np.float32)
        return transitions, noise.clip(-limit, limit)

    def gradients(
        self, values: Tensors, batch: tuple[Sample, tf.Tensor]
    ) -> tuple[Tensors, Tensors]:
        transitions, noise = batch
        s_t = transitions.next_observation
        a_t = self.actor.shifted(self.weights["actor"].call(values["actor.target"], s_t), noise)
        q_t = tf.reduce_min(self.weights["critic"].call(values["critic.target"], s_t, a_t), axis=0)
        critic, report = self.critic_gradient(values, transitions, q_t)

        def of_actor() -> tuple[Tensors, Tensors]:
            gradient, figures = self.actor_gradient(values, transitions)
            return {"actor": gradient}, figures

        gradients, figures = when_due(self.settings.delay, values, of_actor)
        return gradients | {"critic": critic}, report | figures
