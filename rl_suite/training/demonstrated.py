"""Demonstrations for an agent with a replay.

They are drawn beside its own steps, as in RLPD (Ball et al. 2023). A loss also pulls its policy
towards their actions, as in TD3+BC (Fujimoto and Gu 2021). Both fade over the run.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.sampling import Sample, Sampler
from rl_suite.specs import Arrays, part_of
from rl_suite.training.optimizer import Optimizer

SHARE = 0.5
"""Of each batch, at first. It falls in a line to 0 at the end of the schedule."""

FIRST_PULL, LAST_PULL = 4.0, 0.004
FADE_SHARE, FADE_STEPS = 0.3, (50_000, 100_000)
"""The pull fades over that share of the schedule, but over a number of steps between these."""

PRETRAINING_ROUNDS, UPDATES = 30, 100


class Demonstrated:
    def __init__(self, agent: Any, steps: Arrays) -> None:
        """`agent` is a `ReplayAgent`."""
        self._agent, (kind,) = agent, agent.spec.action
        self._seen, self._advice = part_of(steps, "observation"), steps[f"advice/{kind}"]
        transitions = Transitions.of(steps | {"action": steps[f"action/{kind}"]})
        replay = Replay(len(self._advice), transitions)
        replay.add(transitions, np.zeros(len(self._advice), int), steps["truncated"])
        self._sampler = Sampler(replay, agent.settings, None)

    def mixed_in(
        self, own: Sample, keys: np.ndarray, progress: float, rng: np.random.Generator
    ) -> tuple[Sample, np.ndarray]:
        """In place of some of each batch. Their keys are of no step in the agent's own replay."""
        chosen = rng.random(keys.shape) < SHARE * (1 - progress)
        if count := int(chosen.sum()):
            shown = self._sampler.draw((count,), progress, rng)[0]
            for array, new in zip(tf.nest.flatten(own), tf.nest.flatten(shown), strict=True):
                array[chosen] = new
        return own, np.where(chosen, -1, keys)

    def lesson(
        self, shape: tuple[int, ...], progress: float, env_steps: int, rng: np.random.Generator
    ) -> tuple[Any, ...]:
        """For `all_gradients`: observations, their actions and the pull. Empty once it is gone."""
        fewest, most = FADE_STEPS
        faded = np.clip(progress / FADE_SHARE, env_steps / most, env_steps / fewest)
        if faded >= 1:
            return ()
        rows = rng.integers(len(self._advice), size=shape)
        seen = self._agent.normalize({key: part[rows] for key, part in self._seen.items()})
        pull = np.full(shape[:-1], FIRST_PULL * (LAST_PULL / FIRST_PULL) ** faded, np.float32)
        return seen, self._advice[rows], pull

    def pretrain(self, xla: bool, rng: np.random.Generator) -> Arrays:
        """The agent's shared values, after updates on the demonstrations alone."""
        agent, part = self._agent, self._agent.shared()["agent"]
        optimizer, shape = (
            Optimizer(part, part.initial_values()),
            (UPDATES, agent.settings.batch_size),
        )
        for _ in range(PRETRAINING_ROUNDS):
            batch = agent.prepared(self._sampler.draw(shape, 0, rng)[0], rng)
            batches = *batch, *self.lesson(shape, 0, 0, rng)
            optimizer.steps(agent.all_gradients, batches, agent.learning_rates(), UPDATES, xla)
        return optimizer.values()
