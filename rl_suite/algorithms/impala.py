"""IMPALA (Espeholt et al. 2018).

Actors put each environment's rollout on a queue. One learner takes them in batches, and corrects
for their age with V-trace.

Departures from the paper: the value beyond a trajectory's end or a time limit is the actor's, so
no extra observation travels; the loss is a mean; and the default optimiser is Adam.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import Unroller
from rl_suite.algorithms.policy_agent import ActorCriticAgent, Steps
from rl_suite.algorithms.shared import SharedQueue, SharedState
from rl_suite.data.rollout import Rollout, swap_axes
from rl_suite.losses.vtrace import vtrace
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import swap_time
from rl_suite.schemas.algos import ImpalaSettings
from rl_suite.specs import Arrays, nested, part_of
from rl_suite.training import feeding


class Impala(ActorCriticAgent):
    keeps_log_prob = trains_auxiliary = True
    settings: ImpalaSettings

    def shared(self) -> SharedState:
        queue = SharedQueue(self.settings.batch_size, self.settings.queue_batches)
        return {**super().shared(), Learner.queue: queue}

    def role(self, name: str, context: Context) -> Role:
        return Actor(self, context) if name == "actor" else Learner(self, context)

    def trajectories(self, rollout: Rollout) -> Arrays:
        """A row for each environment. Where a return is cut, its reward holds all the rest."""
        gamma, cut = np.float32(self.settings.gamma), rollout.truncated.copy()
        cut[-1] = True
        beyond = np.where(cut & ~rollout.terminated, rollout.next_value, 0)
        by_step = nested(observation=self.observed(rollout), action=rollout.action) | {
            "first": rollout.first,
            "log_prob": rollout.extra["log_prob"],
            "reward": rollout.reward + gamma * beyond,
            "discount": gamma * ~(cut | rollout.terminated),
        }
        return swap_axes(by_step) | {"state": rollout.initial_state}

    def gradients(
        self, _: Tensors, batch: tuple[Tensors, Any, tf.Tensor]
    ) -> tuple[Tensors, Tensors]:
        """Of `trajectories`, with the statistics of `normalize` and the entropy's weight."""
        settings, (rows, statistics, entropy_weight) = self.settings, batch
        steps = {key: swap_time(each) for key, each in rows.items()}
        seen, action = part_of(steps, "observation"), part_of(steps, "action")
        with tf.GradientTape() as tape:
            policy, value, extra, own = self.evaluate_steps(
                seen, steps["first"], rows["state"], action, statistics
            )
            log_prob = policy.log_prob(action)
            log_rho, next_value = log_prob - steps["log_prob"], tf.roll(value, -1, axis=0)
            target, advantage = vtrace(
                value, steps["reward"], next_value, steps["discount"], log_rho, settings.gae_lambda
            )
            if settings.normalize_advantages and advantage.shape.num_elements() > 1:
                advantage -= tf.reduce_mean(advantage)
                advantage /= tf.math.reduce_std(advantage) + 1e-8
            taken = self.normalize.in_graph(seen, statistics), steps["first"], action
            held = map(tf.stop_gradient, (log_prob, advantage, target))
            actor, figures = self.policy_loss(policy, Steps(*taken, *held))
            loss, report = self.loss(actor, value, target, policy.entropy(action), entropy_weight)
            loss, report = loss + extra, report | own | figures
        report["importance"] = tf.reduce_mean(tf.exp(tf.minimum(log_rho, 0)))
        gradient, report = self.clipped_gradient(tape, loss, report)
        return {"actor_critic": gradient}, report


class Actor(Unroller, feeding.Actor):
    agent: Impala

    def rows(self, experience: Rollout) -> dict[str, Arrays]:
        return {Learner.queue: self.agent.trajectories(experience)}


class Learner(feeding.Learner):
    agent: Impala
    queue = "trajectories"

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        agent = self.agent
        agent.normalize.load(agent.normalize.pull(self.context))
        lr, entropy_weight = agent.settings.annealed(progress)
        given = batch, agent.normalize.statistics(), np.float32(entropy_weight)
        report = self.optimizer.step(agent.gradients, given, {"actor_critic": lr})
        yield {**report, "lr": lr, "policy_lag": self.lag}
