"""PPO (Schulman et al. 2017).

A round is one rollout of every environment, and then `epochs` passes over them all in minibatches.
It is the same on any cluster, and `gradients_by` says only who computes it:

- One `Learner` calls on the `Actor`s for rollouts, takes the updates, and publishes the weights.
- Each `Worker` computes the gradient of its own environments' part of a minibatch, and the servers
  apply the mean. Rounds end at multiples of their number of updates, which is all that keeps the
  workers in step: one that is late or was restarted joins the round in progress.

Departures from common implementations: the value's loss is not clipped, advantages are normalised
over the round, a minibatch takes equally many steps from each environment where it can, and
rewards are scaled as `reward_scaling` says, without clipping.
"""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import Unroller
from rl_suite.algorithms.policy_agent import ActorCriticAgent
from rl_suite.data.moments import Moments
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import clipped_surrogate_loss
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import is_finite
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import PPOSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec
from rl_suite.training.optimizer import LocalOptimizer
from rl_suite.training.shared import (
    UPDATES,
    SharedCounter,
    SharedMoments,
    SharedQueue,
    SharedState,
    SharedWeights,
)
from rl_suite.training.timeouts import Patience


class Steps(NamedTuple):
    """Arrays of [T, N, ...]."""

    observation: Arrays
    first: np.ndarray
    action: Arrays
    log_prob: np.ndarray
    advantage: np.ndarray
    target: np.ndarray


class PPO(ActorCriticAgent):
    keeps_log_prob = trains_auxiliary = True
    settings: PPOSettings

    def __init__(self, settings: PPOSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.gradient = Compiled(self._backward)
        self.round_envs: int | None = None
        """How many environments a round has, where that is more than this process sees."""
        self.round_advantages: Moments | None = None
        """Likewise, the moments of the whole round's."""

    @property
    def servers_clip(self) -> bool:
        return bool(self.settings.minibatch_size) and self.settings.gradients_by != "learner"

    def shared(self) -> SharedState:
        shared = super().shared()
        if self.settings.gradients_by == "learner":
            return {
                **shared,
                "agent": SharedWeights(self.weights, self.settings.optimizer),
                "rounds": SharedCounter(),
                "rollouts": SharedQueue(batches=1),
            }
        if self.settings.minibatch_size and self.settings.normalize_advantages:
            return {**shared, "advantages": SharedMoments(1, inherited=False)}
        return shared

    def role(self, name: str, context: Context) -> Role:
        if self.settings.minibatch_size:
            self.round_envs = context.total_envs
        if name == "learner":
            return Learner(self, context)
        return Actor(self, context) if name == "actor" else Worker(self, context)

    def mean_and_spread(self, advantage: np.ndarray, is_main: bool) -> tuple[float, float]:
        if (moments := self.round_advantages) and moments.total > 1:
            return moments.mean.item(), (moments.squares / moments.total).item() ** 0.5
        return super().mean_and_spread(advantage, is_main)

    def batch_shape(self, num_envs: int) -> tuple[int, int]:
        """How many minibatches an epoch has, and how many steps each takes from so many
        environments, or whole rollouts for an LSTM."""
        count = self.settings.minibatch_count(self.round_envs or num_envs, bool(self.state_size))
        rows = num_envs if self.state_size else num_envs * self.settings.unroll
        return min(count, rows), max(rows // count, 1)

    def minibatches(
        self, rollout: Rollout, rng: np.random.Generator
    ) -> Iterator[tuple[Steps, np.ndarray]]:
        """One shuffled epoch after another. With each minibatch, the state from before it."""
        judged = self.advantages(
            rollout, rollout.value, rollout.reward, rollout.next_value, self.settings.gamma
        )
        seen = (self.observed(rollout), rollout.first, rollout.action, rollout.extra["log_prob"])
        steps, state = Steps(*seen, *judged), rollout.initial_state
        count, size = self.batch_shape(len(state))
        places = np.arange(rollout.first.size).reshape(rollout.first.shape)
        if not self.state_size:  # each step is then a sequence of its own
            steps = tf.nest.map_structure(lambda x: x.reshape(1, -1, *x.shape[2:]), steps)
            state = self.initial_state(rollout.first.size)
        while True:
            if self.state_size or len(places) % count:
                order = rng.permutation(len(state))[: count * size]
            else:  # whoever has an environment can then work out its part alone
                order = rng.permuted(places, axis=0).ravel()
            for rows in np.split(order, count):
                batch = tf.nest.map_structure(lambda x, rows=rows: x.take(rows, 1), steps)
                yield batch._replace(observation=self.normalize(batch.observation)), state[rows]

    def _backward(
        self, batch: Steps, state: tf.Tensor, entropy_weight: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        clip = self.settings.clip
        with tf.GradientTape() as tape:
            policy, value, extra, own = self.evaluate_steps(
                batch.observation, batch.first, state, batch.action
            )
            log_ratio = policy.log_prob(batch.action) - batch.log_prob
            actor = clipped_surrogate_loss(log_ratio, batch.advantage, clip)
            entropy = policy.entropy(batch.action)
            loss, report = self.loss(actor, value, batch.target, entropy, entropy_weight)
            loss, report = loss + extra, report | own
        change = tf.math.expm1(log_ratio)
        report["kl"] = tf.reduce_mean(change - log_ratio)
        report["clipped"] = tf.reduce_mean(tf.cast(tf.abs(change) > clip, tf.float32))
        return self.clipped_gradient(tape, loss, report)


def _summary(reports: Sequence[Report], lr: float, entropy_weight: float) -> Report:
    means = {key: fmean(report[key] for report in reports) for key in reports[0]}
    return means | {"lr": lr, "entropy_weight": entropy_weight}


class Actor(Unroller):
    def __init__(self, agent: PPO, context: Context) -> None:
        super().__init__(agent, context)
        self.busy = not context.is_stopping

    def run(self) -> Iterator[Report | None]:
        context, answered = self.context, None
        while True:
            called = context.advance("rounds", 0)
            # The last call may have come just before the budget ran out.
            self.busy = called != answered or not context.is_stopping
            if called == answered:
                yield None
                continue
            answered = called
            self.agent.load(
                {"agent": context.policy("agent"), **self.agent.normalize.pull(context)}
            )
            rollout = self.collect()
            number = np.full(len(rollout.initial_state), called)
            yield from context.put("rollouts", rollout.rows() | {"round": number})
            self.show(rollout)
            yield {}


class Learner(Role):
    def __init__(self, agent: PPO, context: Context) -> None:
        self.agent, self.context, self._patience = agent, context, Patience()
        self._round = context.advance("rounds")  # a predecessor may have died with the last one's
        self.busy = True  # until it has learned from the last rollout that was taken

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.agent.settings
        values, part = context.pull("agent"), agent.shared()["agent"]
        assert isinstance(part, SharedWeights)
        agent.load({"agent": values, **agent.normalize.pull(context)})
        optimizer = LocalOptimizer(part, values)
        while True:
            lr, entropy_weight = settings.annealed(context.progress)
            rollout = yield from self.gather()
            batches, reports = agent.minibatches(rollout, context.rng), []
            for _ in range(settings.epochs * agent.batch_shape(context.total_envs)[0]):
                gradient, report = agent.gradient(*next(batches), np.float32(entropy_weight))
                reports.append(report)
                context.vouch("update", finite := is_finite({"": gradient}))
                if not finite:  # every epoch would meet it again
                    break
                optimizer.step({"actor_critic": gradient}, {"actor_critic": lr})
            context.publish("agent", optimizer.values())
            agent.normalize.learn(context, rollout.observation)
            if not context.is_stopping:
                self._round = context.advance("rounds")
            missing = context.total_envs - len(rollout.initial_state)
            yield {**_summary(reports, lr, entropy_weight), "missing_rollouts": missing}

    def gather(self) -> Generator[None, None, Rollout]:
        """The round's rollouts. If some never come, it goes on with the rest."""
        context, patience, began = self.context, self._patience, time.monotonic()
        parts, missing, deadline = list[Arrays](), context.total_envs, math.inf
        while missing:
            is_over = context.others_have_stopped()
            if not (rows := context.drain("rollouts")):
                if parts and (is_over or time.monotonic() > deadline):
                    break
                self.busy = not is_over
                yield
                continue
            is_fresh = rows.pop("round") == self._round
            if not is_fresh.all():  # their actor is slow, and not dead
                patience.ran_out, deadline = False, math.inf
            if len(fresh := np.flatnonzero(is_fresh)[:missing]):
                parts.append({key: part[fresh] for key, part in rows.items()})
                missing -= len(fresh)
            if parts:
                deadline = min(deadline, patience.deadline(time.monotonic() - began))
        patience.ran_out = missing > 0
        return Rollout.of_rows({key: np.concatenate([p[key] for p in parts]) for key in parts[0]})


class Worker(Unroller):
    agent: PPO

    def __init__(self, agent: PPO, context: Context) -> None:
        super().__init__(agent, context)
        self._pool = AdvantagePool(context) if "advantages" in agent.shared() else None
        self.busy = not context.is_stopping

    def run(self) -> Iterator[Report | None]:
        agent, context, settings, pool = self.agent, self.context, self.agent.settings, self._pool
        own = len(self.collector.first)
        weight = np.float32(own * context.peers / context.total_envs)
        length = settings.epochs * agent.batch_shape(own)[0]
        self.catch_up()
        while True:
            lr, entropy_weight = settings.annealed(context.progress)
            rollout = self.collect()
            if pool:
                seen = (rollout.value, rollout.reward, rollout.next_value, settings.gamma)
                _, target = agent.advantages(rollout, *seen)
                agent.round_advantages = yield from pool.moments(target - rollout.value)
            batches, reports = agent.minibatches(rollout, context.rng), []
            values = context.weights("agent")
            end = (values[UPDATES] // length + 1) * length
            while values[UPDATES] < end:
                agent.load({"agent": values})
                gradient, report = agent.gradient(*next(batches), np.float32(entropy_weight))
                reports.append(report)
                gradients = {"actor_critic": gradient if weight == 1 else weight * gradient}
                values = yield from context.push("agent", gradients, {"actor_critic": lr})
                if pool and len(reports) == 1:
                    pool.begin_anew()
                if not np.isfinite(report["grad_norm"]):  # every epoch would meet it again
                    break
            agent.load({"agent": values})
            self.finish(rollout)
            self.busy = not context.is_stopping  # or the others may begin a round that needs it
            yield _summary(reports, lr, entropy_weight)


class AdvantagePool:
    """The moments of all workers' advantages in a round, from shared ones that only grow."""

    def __init__(self, context: Context) -> None:
        self._context, self._patience = context, Patience()
        self.begin_anew()

    def begin_anew(self) -> None:
        """Call it when all have added one round's advantages, and none the next's."""
        self._before, self._began = Moments(**self._context.pull("advantages")), time.monotonic()

    def moments(self, advantage: np.ndarray) -> Generator[None, None, Moments | None]:
        """Adds this worker's, as [T, N], and waits for the others'."""
        context, before = self._context, self._before
        deadline = self._patience.deadline(time.monotonic() - self._began)
        wanted = before.total + len(advantage) * context.total_envs
        now = context.observe("advantages", advantage[..., None])
        while now.total < wanted and time.monotonic() < deadline:
            yield
            now = Moments(**context.pull("advantages"))
        self._patience.ran_out = now.total < wanted
        return now.without(before) if now.total > before.total else None
