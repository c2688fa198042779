"""PPO (Schulman et al. 2017).

    for each round:
        the actors unroll every environment, with the newest weights
        estimate each step's advantage
        for each epoch, and each minibatch:
            descend the clipped loss, with the value's and the entropy's

Departures from common implementations: the value's loss is not clipped, advantages are normalised
over the round, and rewards are scaled as `reward_scaling` says.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import Unroller
from rl_suite.algorithms.policy_agent import ActorCriticAgent
from rl_suite.algorithms.shared import SharedState
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import clipped_surrogate_loss
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Joint
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import PPOSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec
from rl_suite.training.rounds import ROUNDS, RoundActor, RoundLearner
from rl_suite.training.shared import UPDATES


class Steps(NamedTuple):
    """Arrays of [T, N, ...]."""

    observation: Arrays
    first: np.ndarray
    action: Arrays
    log_prob: np.ndarray
    """Under the policy that acted."""
    advantage: np.ndarray
    target: np.ndarray


class PPO(ActorCriticAgent):
    keeps_log_prob = trains_auxiliary = True
    settings: PPOSettings

    def __init__(self, settings: PPOSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.gradient = Compiled(self._backward)

    def shared(self) -> SharedState:
        return {**super().shared(), **ROUNDS}

    def role(self, name: str, context: Context) -> Role:
        return Actor(self, context) if name == "actor" else Learner(self, context)

    def minibatches(
        self, rollout: Rollout, rng: np.random.Generator
    ) -> Iterator[tuple[Steps, np.ndarray]]:
        """Those of all a round's epochs. With each, the recurrent state from before it."""
        settings = self.settings
        judged = self.advantages(
            rollout, rollout.value, rollout.reward, rollout.next_value, settings.gamma
        )
        seen = (self.observed(rollout), rollout.first, rollout.action, rollout.extra["log_prob"])
        steps, state = Steps(*seen, *judged), rollout.initial_state
        if not self.state_size:  # each step is then a sequence of its own
            steps = tf.nest.map_structure(_as_one_step, steps)
            state = self.initial_state(rollout.first.size)
        count = max(len(state) // max(settings.minibatch_size // len(steps.first), 1), 1)
        for _ in range(settings.epochs):
            for rows in np.split(rng.permutation(len(state))[: len(state) // count * count], count):
                batch = tf.nest.map_structure(lambda x, rows=rows: x.take(rows, 1), steps)
                yield batch._replace(observation=self.normalize(batch.observation)), state[rows]

    def policy_loss(self, policy: Joint, batch: Steps) -> tuple[tf.Tensor, Tensors]:
        """-min(r A, clip(r) A), where r = pi(a) / pi_old(a), and figures to log."""
        log_ratio = policy.log_prob(batch.action) - batch.log_prob
        change = tf.math.expm1(log_ratio)
        return clipped_surrogate_loss(log_ratio, batch.advantage, self.settings.clip), {
            "kl": tf.reduce_mean(change - log_ratio),
            "clipped": tf.reduce_mean(tf.cast(tf.abs(change) > self.settings.clip, tf.float32)),
        }

    def _backward(
        self, batch: Steps, state: tf.Tensor, entropy_weight: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        with tf.GradientTape() as tape:
            policy, value, extra, own = self.evaluate_steps(
                batch.observation, batch.first, state, batch.action
            )
            actor, figures = self.policy_loss(policy, batch)
            entropy = policy.entropy(batch.action)
            loss, report = self.loss(actor, value, batch.target, entropy, entropy_weight)
            loss += extra
        return self.clipped_gradient(tape, loss, report | own | figures)


class Actor(Unroller, RoundActor):
    def rows(self, experience: Rollout) -> dict[str, Arrays]:
        number = np.full(len(experience.initial_state), self.round)
        return {Learner.queue: experience.rows() | {"round": number}}

    def finish(self, experience: Rollout) -> None:
        self.show(experience)  # the learner adds to the statistics


class Learner(RoundLearner):
    agent: PPO

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        agent, rollout, reports = self.agent, Rollout.of_rows(batch), []
        lr, entropy_weight = agent.settings.annealed(progress)
        if is_first := not self._published[UPDATES]:  # so far the statistics know only resets
            agent.normalize.learn(self.context, rollout.observation)
        for minibatch, state in agent.minibatches(rollout, self.context.rng):
            gradient, report = agent.gradient(minibatch, state, np.float32(entropy_weight))
            self.optimizer.step({"actor_critic": gradient}, {"actor_critic": lr})
            reports.append(report)
        if not is_first:  # until now they stay as the actors had them, so that r starts at 1
            agent.normalize.learn(self.context, rollout.observation)
        means = {key: fmean(report[key] for report in reports) for key in reports[0]}
        yield means | {"lr": lr, "entropy_weight": entropy_weight}


def _as_one_step(array: np.ndarray) -> np.ndarray:
    """[1, N T, ...] from [T, N, ...], in the order in which it arrived, so with no copy."""
    return array.swapaxes(0, 1).reshape(1, -1, *array.shape[2:])
