"""A changed loss: PPO whose clip leaves more room to raise a probability than to lower one."""

import tensorflow as tf

from rl_suite.algorithms.ppo import PPO


class LooseClip(PPO):
    def policy_loss(self, policy, batch):  # noqa: ANN001, ANN201
        ratio = tf.exp(policy.log_prob(batch.action) - batch.log_prob)
        held = tf.clip_by_value(ratio, 1 - self.settings.clip, 1 + 2 * self.settings.clip)
        gain = tf.minimum(ratio * batch.advantage, held * batch.advantage)
        return -tf.reduce_mean(gain), {"highest_ratio": tf.reduce_max(ratio)}
