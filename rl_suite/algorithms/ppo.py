"""PPO (Schulman et al. 2017), with synchronous workers.

A round is one rollout on each worker and then a fixed number of updates, each the mean of one
minibatch's gradient from every worker. Rounds end at multiples of that number, which is all that
keeps the workers in step: one that is late or was restarted joins the round in progress.

Departures from common implementations: the value's loss is not clipped, advantages are normalised
over a worker's rollout, and rewards are scaled by a constant instead of by running statistics.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import Unroller
from rl_suite.algorithms.policy_agent import ActorCriticAgent
from rl_suite.algorithms.shared import UPDATES
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import clipped_surrogate_loss
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import PPOSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec


class Steps(NamedTuple):
    """Arrays of [T, N, ...]."""

    observation: Arrays
    first: np.ndarray
    action: Arrays
    log_prob: np.ndarray
    advantage: np.ndarray
    target: np.ndarray


class PPO(ActorCriticAgent):
    keeps_log_prob = True
    settings: PPOSettings

    def __init__(self, settings: PPOSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.gradient = Compiled(self._backward)

    def role(self, name: str, context: Context) -> Role:
        return Worker(self, context)

    def batch_shape(self, num_envs: int) -> tuple[int, int]:
        """How many minibatches an epoch has, and how many steps each, or sequences for an LSTM."""
        size, unroll = self.settings.batch_size, self.settings.unroll
        rows, size = (num_envs, size // unroll) if self.state_size else (num_envs * unroll, size)
        count = max(rows // max(size, 1), 1)
        return count, rows // count

    def minibatches(
        self, rollout: Rollout, rng: np.random.Generator
    ) -> Iterator[tuple[Steps, np.ndarray]]:
        """One shuffled epoch after another. With each minibatch, the state from before it."""
        judged = self.advantages(
            rollout, rollout.value, rollout.reward, rollout.next_value, self.settings.gamma
        )
        seen = (rollout.observation, rollout.first, rollout.action, rollout.extra["log_prob"])
        steps, state = Steps(*seen, *judged), rollout.initial_state
        count, size = self.batch_shape(len(state))
        if not self.state_size:  # each step is then a sequence of its own
            steps = tf.nest.map_structure(lambda x: x.reshape(1, -1, *x.shape[2:]), steps)
            state = self.initial_state(rollout.first.size)
        while True:
            for rows in np.split(rng.permutation(len(state))[: count * size], count):
                batch = tf.nest.map_structure(lambda x, rows=rows: x.take(rows, 1), steps)
                yield batch._replace(observation=self.normalize(batch.observation)), state[rows]

    def _backward(
        self, batch: Steps, state: tf.Tensor, entropy_weight: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        clip = self.settings.clip
        with tf.GradientTape() as tape:
            policy, value, _ = self.model.unroll(batch.observation, batch.first, state)
            log_ratio = policy.log_prob(batch.action) - batch.log_prob
            actor = clipped_surrogate_loss(log_ratio, batch.advantage, clip)
            entropy = policy.entropy(batch.action)
            loss, report = self.loss(actor, value, batch.target, entropy, entropy_weight)
        change = tf.math.expm1(log_ratio)
        report["kl"] = tf.reduce_mean(change - log_ratio)
        report["clipped"] = tf.reduce_mean(tf.cast(tf.abs(change) > clip, tf.float32))
        return self.clipped_gradient(tape, loss, report)


class Worker(Unroller):
    agent: PPO

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.agent.settings
        self.catch_up()
        while True:
            lr, entropy_weight = settings.annealed(context.progress)
            rollout = self.collect()
            batches, reports = agent.minibatches(rollout, context.rng), []
            length = settings.epochs * agent.batch_shape(len(rollout.initial_state))[0]
            values = context.weights("agent")
            end = (values[UPDATES] // length + 1) * length
            while values[UPDATES] < end:
                agent.load({"agent": values})
                gradient, report = agent.gradient(*next(batches), np.float32(entropy_weight))
                reports.append(report)
                values = yield from context.push(
                    "agent", {"actor_critic": gradient}, {"actor_critic": lr}
                )
                if not np.isfinite(report["grad_norm"]):  # every epoch would meet it again
                    break
            agent.load({"agent": values})
            self.finish(rollout)
            means = {key: fmean(report[key] for report in reports) for key in reports[0]}
            yield means | {"lr": lr, "entropy_weight": entropy_weight}
