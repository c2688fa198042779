"""PPO (Schulman et al. 2017), with actors that do not wait for the learner.

    for each round:
        the actors unroll every environment, while the learner works on the round before
        take each step's value, and its action's probability, anew at the learner's weights
        estimate each step's advantage
        for each epoch, and each minibatch:
            descend the clipped loss, with the value's and the entropy's

The weights that acted are thus one round old. As in Hilton et al. (2021), the ratio is clipped
against the weights at the start of the update, and each advantage is weighed by the ratio of those
to the ones that acted.

Departures from common implementations: the value's loss is not clipped, advantages are normalised
over the round, rewards are scaled as `reward_scaling` says, the values' mean is solved for, and
`max_kl` may hold the learning rate down.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.on_policy import Unroller
from rl_suite.algorithms.policy_agent import ActorCriticAgent, Steps
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import clipped_surrogate_loss, importance_weight
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Joint, unbounded
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import swap_time
from rl_suite.schemas.algos import PPOSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec
from rl_suite.training.rounds import ROUNDS, RoundActor, RoundLearner
from rl_suite.training.shared import ROUND


class PPO(ActorCriticAgent):
    keeps_log_prob = trains_auxiliary = True
    settings: PPOSettings

    def __init__(self, settings: PPOSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self._reassess = Compiled(self._forward_all)
        for raw in self.model.policy.log_stds.values():
            raw.assign(unbounded(np.log(np.full(raw.shape, settings.initial_std))))

    def shared(self) -> SharedState:
        shared = super().shared()
        weights = shared["agent"]
        assert isinstance(weights, SharedWeights)
        return {**shared, "agent": replace(weights, in_rounds=True), **ROUNDS}

    def role(self, name: str, context: Context) -> Role:
        return Actor(self, context) if name == "actor" else Learner(self, context)

    def minibatches(self, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
        """For each update of a round, which of `count` sequences of that length it learns from."""
        updates = max(count // self._per_minibatch(length), 1)
        orders = [rng.permutation(count) for _ in range(self.settings.epochs)]
        return np.array(orders, np.int32)[:, : count // updates * updates].reshape(
            -1, count // updates
        )

    def sequences(self, rollout: Rollout) -> tuple[Steps, Any]:
        """A round as [sequences, T, ...] on the learner's device, and the state before each.

        It may move the value layer's bias.
        """
        (length, envs), state = rollout.first.shape, rollout.initial_state
        if not self.state_size:  # each step is then a sequence of its own
            state = self.initial_state(length * envs)

        def by_sequence(by_step: np.ndarray) -> np.ndarray:  # as it arrived, so with no copy
            return by_step.swapaxes(0, 1).reshape(
                len(state), rollout.first.size // len(state), *by_step.shape[2:]
            )

        taken = (self.observed(rollout), rollout.first, rollout.action)
        taken = tf.nest.map_structure(lambda x: tf.convert_to_tensor(by_sequence(x)), taken)
        found = self._reassess(taken, state, self.normalize.statistics())
        log_prob, value = (each.reshape(envs, length).T for each in found)
        rollout = self._centered(rollout.revalued(value))
        advantage, target = self.advantages(
            rollout, rollout.value, rollout.reward, rollout.next_value, self.settings.gamma
        )
        weight = importance_weight(log_prob, rollout.extra["log_prob"]).numpy()
        return Steps(*taken, *map(by_sequence, (log_prob, weight * advantage, target))), state

    def policy_loss(self, policy: Joint, batch: Steps) -> tuple[tf.Tensor, Tensors]:
        """-min(r A, clip(r) A), where r = pi(a) / pi_old(a), and figures to log."""
        log_ratio = policy.log_prob(batch.action) - batch.log_prob
        change = tf.math.expm1(log_ratio)
        return clipped_surrogate_loss(log_ratio, batch.advantage, self.settings.clip), {
            "kl": tf.reduce_mean(change - log_ratio),
            "clipped": tf.reduce_mean(tf.cast(tf.abs(change) > self.settings.clip, tf.float32)),
        }

    def gradients(
        self,
        values: Tensors,
        rows: tf.Tensor,
        sequences: tuple[Steps, tf.Tensor],
        statistics: Any,
        entropy_weight: tf.Tensor,
    ) -> tuple[Tensors, Tensors]:
        self.weights["actor_critic"].assign(values["actor_critic"])
        batch, state = _chosen(*sequences, rows)
        with tf.GradientTape() as tape:
            policy, value, extra, own = self.evaluate_steps(
                batch.observation, batch.first, state, batch.action, statistics
            )
            seen = self.normalize.in_graph(batch.observation, statistics)
            actor, figures = self.policy_loss(policy, batch._replace(observation=seen))
            entropy = policy.entropy(batch.action)
            loss, report = self.loss(actor, value, batch.target, entropy, entropy_weight)
            loss += extra
        gradient, report = self.clipped_gradient(tape, loss, report | own | figures)
        return {"actor_critic": gradient}, report

    def _centered(self, rollout: Rollout) -> Rollout:
        """With the values, and the value layer's bias, moved until the mean TD error is 0.

        In control that never ends, most of a value is a constant, which bootstrapping is slow to
        find and which saturates the hidden layers. Where episodes terminate, that pins the values.
        """
        if rollout.terminated.any() or "continuous" not in self.spec.action:
            return rollout
        gamma = self.settings.gamma
        error = np.mean(rollout.reward + gamma * rollout.next_value - rollout.value)
        shift = np.float32(error / max(1 - gamma, 0.01))
        self.model.value.bias.assign_add([shift])
        return replace(rollout, value=rollout.value + shift, next_value=rollout.next_value + shift)

    def _forward_all(self, taken: Any, state: tf.Tensor, statistics: Any) -> tuple[tf.Tensor, ...]:
        """Each step's log-probability and value, a minibatch at a time to spare memory."""
        count, length = taken[1].shape
        size = min(self._per_minibatch(length), count)

        def forward(rows: tf.Tensor) -> tf.Tensor:
            (seen, first, action), own = _chosen(taken, state, rows)
            policy, value, *_ = self.evaluate_steps(seen, first, own, action, statistics)
            return tf.transpose([policy.log_prob(action), value])

        rows = tf.reshape(tf.range(-(-count // size) * size) % count, [-1, size])
        found = tf.map_fn(forward, rows, parallel_iterations=1, fn_output_signature=tf.float32)
        return tuple(tf.unstack(tf.reshape(found, [-1, length, 2])[:count], axis=2))

    def _per_minibatch(self, length: int) -> int:
        return max(self.settings.minibatch_size // length, 1)


class Actor(Unroller, RoundActor):
    def rows(self, experience: Rollout) -> dict[str, Arrays]:
        self.agent.normalize.learn(
            self.context, experience.observation
        )  # before the learner's turn
        number = np.full(len(experience.initial_state), self.round)
        return {Learner.queue: experience.rows() | {ROUND: number}}

    def finish(self, experience: Rollout) -> None:
        self.show(experience)


class Learner(RoundLearner):
    agent: PPO
    _restraint = 1.0
    """The share of the scheduled learning rate that `max_kl` allows."""

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        agent, context = self.agent, self.context
        agent.normalize.load(agent.normalize.pull(context))
        lr, entropy_weight = agent.settings.annealed(progress)
        sequences = agent.sequences(Rollout.of_rows(batch))
        self.optimizer.take_on_networks()
        count, length = sequences[0].first.shape
        rows = agent.minibatches(count, length, context.rng)
        common = sequences, agent.normalize.statistics(), np.float32(entropy_weight)
        rates = {"actor_critic": (lr := lr * self._restraint)}
        report = self.optimizer.steps(agent.gradients, rows, rates, len(rows), False, common)
        if (most := agent.settings.max_kl) and np.isfinite(kl := report.get("kl", np.nan)):
            self._restraint = restraint_after(self._restraint, float(kl) / most)
        yield report | {"lr": lr, "entropy_weight": entropy_weight, "policy_lag": self.lag}

    def state(self) -> Arrays:
        return super().state() | {"restraint": np.array(self._restraint)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._restraint = float(state.get("restraint", 1))


def restraint_after(before: float, excess: float) -> float:
    """After a round whose KL divergence was `excess` times the most that is wanted.

    The divergence grows with the number of actions, so no fixed rate suits both 3 and 17 of them.
    """
    return float(np.clip(before * np.clip(max(excess, 1e-9) ** -0.25, 0.5, 1.2), 0.01, 1))


def _chosen(sequences: Any, state: tf.Tensor, rows: tf.Tensor) -> tuple[Any, tf.Tensor]:
    """Those rows of [sequences, T, ...], as [T, rows, ...], and their states."""
    chosen = tf.nest.map_structure(lambda x: swap_time(tf.gather(x, rows)), sequences)
    return chosen, tf.gather(state, rows)
