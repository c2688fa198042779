"""Starts an actor-critic from demonstrations: the policy copies them, and the critic values them.

Training then lets go gradually, by a learning rate that rises from nearly 0.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.losses.actor_critic import value_loss
from rl_suite.losses.returns import generalized_advantages
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import Gaussian, unbounded
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.specs import Arrays, part_of
from rl_suite.training.optimizer import Optimizer
from rl_suite.training.shared import SharedWeights

ADAM = OptimizerSettings(name="adam", momentum=0.9, decay=0.999, epsilon=1e-8)
LR, PHASES, UPDATES, BATCH = 3e-3, 20, 100, 256
"""The value's targets and the recurrent states are worked out anew in each phase."""

WINDOW, COLUMNS = 32, 32
"""All steps lie in so many columns, which a memory is carried down a window at a time."""

DOUBT, LEAST_SPREAD = 0.2, 0.3
"""The weight of choices' entropy, and a deviation as a share of half the range. Both leave room to
explore."""


class Cloning:
    def __init__(self, agent: Any, steps: Arrays) -> None:
        """`agent` is an `ActorCriticAgent` that has the demonstrations' statistics."""
        self._agent, self._steps, count = agent, steps, len(steps["reward"])
        length = WINDOW * math.ceil(count / WINDOW / COLUMNS)
        self._grid = np.arange(length * COLUMNS).reshape(COLUMNS, length).T % count
        self._first = np.roll(steps["terminated"] | steps["truncated"], 1)
        self._forward = Compiled(lambda *given: agent.model.unroll(*given)[1:])

    def run(self, rng: np.random.Generator) -> None:
        agent, grid = self._agent, self._grid
        shared = SharedWeights(agent.weights, ADAM)
        optimizer, length = (
            Optimizer(shared, shared.initial_values()),
            WINDOW if agent.state_size else 1,
        )
        for phase in range(PHASES):
            target, states = self._targets()
            rates, errors = dict.fromkeys(agent.weights, LR * (1 - phase / PHASES)), []
            for _ in range(UPDATES):
                starts = length * rng.integers(len(grid) // length, size=BATCH // length)
                columns = rng.integers(COLUMNS, size=len(starts))
                rows = grid[times := starts + np.arange(length)[:, None], columns]
                given = (*self._inputs(rows), states[starts // WINDOW, columns])
                advice = {key: part[rows] for key, part in part_of(self._steps, "advice").items()}
                batch = given, advice, target[times, columns]
                errors.append(optimizer.step(self._gradients, batch, rates))
        for name, raw in agent.model.policy.log_stds.items():
            radius = agent.spec.action[name].radius
            spread = np.sqrt(np.mean([each[name] for each in errors], axis=0))
            raw.assign(unbounded(np.log(spread.clip(LEAST_SPREAD * radius, radius))))

    def _inputs(self, rows: np.ndarray) -> tuple[Arrays, np.ndarray]:
        seen = {key: part[rows] for key, part in part_of(self._steps, "observation").items()}
        return self._agent.normalize(seen), self._first[rows]

    def _targets(self) -> tuple[np.ndarray, np.ndarray]:
        """Of every step's value, and the state before each window."""
        agent, grid = self._agent, self._grid
        values, states = [], [agent.initial_state(COLUMNS)]
        for rows in np.split(grid, len(grid) // WINDOW):
            value, state = self._forward(*self._inputs(rows), states[-1])
            values.append(value)
            states.append(state)
        value = np.concatenate(values)
        reward, terminated, cut = (
            self._steps[k][grid] for k in ("reward", "terminated", "truncated")
        )
        cut[-1] = True
        beyond = np.where(cut, value, np.roll(value, -1, axis=0))  # a cut changes little
        reward = reward * agent.reward_scaling.factor
        errors = generalized_advantages(
            value, reward, beyond, terminated, cut, agent.settings.gamma, 0.97
        )
        return value + errors, np.array(states)

    def _gradients(self, _: Tensors, batch: Any) -> tuple[Tensors, Tensors]:
        """The report has each real-valued action's squared error."""
        (given, advice, target), squares = batch, {}
        with tf.GradientTape() as tape:
            policy, value, _ = self._agent.model.unroll(*given)
            loss = 0.02 * value_loss(value, target)  # small, since they may share a torso
            for name, part in policy.parts.items():
                if isinstance(part, Gaussian):
                    squares[name] = tf.reduce_mean((part.mean - advice[name]) ** 2, axis=(0, 1))
                    loss += 10 * tf.reduce_sum(squares[name])
                else:
                    loss -= tf.reduce_mean(part.log_prob(advice[name]) + DOUBT * part.entropy())
        return {
            key: each.gradient(tape, loss) for key, each in self._agent.weights.items()
        }, squares
