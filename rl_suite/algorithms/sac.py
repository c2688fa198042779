"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018).

    V(s) = min of two Q(s, a) - alpha log pi(a | s),  with a drawn from pi
    for each minibatch from the replay:
        move each Q(s, a) towards r + gamma V(s'), by the target critics
        at every `delay`-th update:
            move pi to raise V(s)
            move alpha until the entropy of pi is as wanted

Departures from the paper: all three gradients are taken at the same weights, and the defaults are
today's. `experiment=sac_classic` has the paper's.
"""

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.off_policy import Choice, OffPolicy, when_due
from rl_suite.algorithms.shared import SharedWeights
from rl_suite.data.sampling import Sample
from rl_suite.networks.deterministic import Critics
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.squashed import SquashedActor, Temperature
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import NoiseSettings, SACSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import EnvSpec


class SAC(OffPolicy):
    noise = NoiseSettings(kind="gaussian", sigma=1, theta=1)  # the policy scales it
    trains_auxiliary = True
    settings: SACSettings

    def __init__(self, settings: SACSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.actor = SquashedActor(network, spec, self.bounds, self.auxiliary_layer)
        self.weights = {
            "actor": FlatWeights(self.actor),
            "critic": FlatWeights(Critics(network, spec, self.bounds, count=2)),
            "temperature": FlatWeights(Temperature()),
        }
        self.networks = SharedWeights(
            *(self.weights, settings.optimizer, settings.tau, settings.aggregate),
            targets=["critic"],
            periods=dict.fromkeys(("actor", "temperature"), settings.delay),
        )

    def action(self, observation: Tensors, noise: tf.Tensor) -> tf.Tensor:
        return self.actor(observation, noise)[0]

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        found = super().assess(observation, first, state, action)
        if action:
            seen = self.normalize.in_graph(observation)
            found["log_probability"] = self.actor.log_prob(seen, action["continuous"])
        return found

    def batch(
        self, transitions: Sample, rng: np.random.Generator
    ) -> tuple[Sample, np.ndarray, np.ndarray]:
        noise = rng.standard_normal((2, *transitions.action.shape), np.float32)
        return transitions, noise[0], noise[1]

    def gradients(
        self, values: Tensors, batch: tuple[Sample, tf.Tensor, tf.Tensor]
    ) -> tuple[Tensors, Tensors]:
        settings, (transitions, noise_tm1, noise_t) = self.settings, batch
        alpha = self.weights["temperature"].call(
            values["temperature"], tf.constant(settings.entropy)
        )

        def soft_value(critic: str, state: Tensors, noise: tf.Tensor) -> tuple[tf.Tensor, ...]:
            action, log_prob = self.weights["actor"].call(values["actor"], state, noise)
            q = self.weights["critic"].call(values[critic], state, action)
            return tf.reduce_min(q, axis=0) - alpha * log_prob, log_prob, action

        # The critics descend their squared distance from r + gamma V(s').
        v_t, *_ = soft_value("critic.target", transitions.next_observation, noise_t)
        critic, report = self.critic_gradient(values, transitions, v_t)

        def of_policy() -> tuple[Tensors, Tensors]:
            # The actor ascends V(s).
            with tf.GradientTape() as tape:
                tape.watch(values["actor"])
                v_tm1, log_prob, action = soft_value("critic", transitions.observation, noise_tm1)
                loss, figures = self.policy_loss(Choice(action, v_tm1, log_prob), transitions)
            # The temperature descends log(alpha) (entropy - wanted), whose slope is the surplus.
            entropy = -tf.reduce_mean(log_prob)
            surplus = entropy - settings.target_entropy * len(self.bounds.low)
            return {
                "actor": tape.gradient(loss, values["actor"]),
                "temperature": float(settings.learn_entropy) * surplus[None],
            }, {"actor_loss": loss, "entropy": entropy, **figures}

        gradients, figures = when_due(settings.delay, values, of_policy)
        return gradients | {"critic": critic}, report | {"entropy_weight": alpha} | figures
