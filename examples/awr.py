"""An algorithm of your own: advantage-weighted regression (Peng et al. 2019), without replay."""

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import GradientWorker
from rl_suite.algorithms.policy_agent import ActorCriticAgent
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import policy_gradient_loss
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import OnPolicySettings
from rl_suite.schemas.base import Positive
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec


class AWRSettings(OnPolicySettings):
    temperature: Positive


class AWR(ActorCriticAgent):
    """The policy imitates its own actions, each weighted by exp(advantage / temperature)."""

    settings: AWRSettings

    def __init__(self, settings: AWRSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.gradient = Compiled(self.backward)

    def role(self, name: str, context: Context) -> Role:
        return GradientWorker(self, context, self.learn)

    def learn(self, rollout: Rollout, entropy_weight: float) -> tuple[Arrays, Report]:
        advantage, target = self.advantages(
            rollout, rollout.value, rollout.reward, rollout.next_value, self.settings.gamma
        )
        weight = np.exp(np.minimum(advantage / self.settings.temperature, 3))
        seen = (self.normalize(rollout.observation), rollout.first, rollout.initial_state)
        gradient, report = self.gradient(
            seen, rollout.action, weight, target, np.float32(entropy_weight)
        )
        return {"actor_critic": gradient}, report

    def backward(
        self,
        seen: tuple,
        action: Tensors,
        weight: tf.Tensor,
        target: tf.Tensor,
        entropy_weight: tf.Tensor,
    ) -> tuple[tf.Tensor, Tensors]:
        with tf.GradientTape() as tape:
            policy, value, _ = self.model.unroll(*seen)
            imitation = policy_gradient_loss(policy.log_prob(action), weight)
            entropy = policy.entropy(action)
            loss, report = self.loss(imitation, value, target, entropy, entropy_weight)
        return self.clipped_gradient(tape, loss, report)
