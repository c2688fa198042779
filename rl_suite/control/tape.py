"""Writes down the steps of an evaluation."""

from typing import Any

import numpy as np

from rl_suite.envs.trial import any_action
from rl_suite.specs import Arrays, Continuous, TimeStep, nested

SLIP, JITTER = 0.05, 0.2
"""The chance of a random choice, and the noise of real numbers as a share of half their range."""


class Tape:
    """Stands in for a player. `advice` is what that chose, and `action` what was done.

    Args:
        rng: makes every second environment stray a little, so that the advice shows the way back.
    """

    def __init__(self, player: Any, rng: np.random.Generator | None = None) -> None:
        self._player, self._rng, self.spec = player, rng, player.spec
        self.initial_state = player.initial_state
        self._rows: list[Arrays] = []

    def act(self, observation: Arrays, first: np.ndarray, *more: Any) -> tuple[Arrays, np.ndarray]:
        advice, state = self._player.act(observation, first, *more)
        advice = {key: self._within_bounds(key, part) for key, part in advice.items()}
        action = self._strayed(advice, observation, self._rng) if self._rng else advice
        self._begun = nested(observation=observation, advice=advice, action=action)
        return action, state

    def note(self, step: TimeStep, counts: np.ndarray) -> None:
        """Takes what followed the last action, for the environments whose episode `counts`."""
        ended = np.isin(np.arange(len(counts)), [episode.env for episode in step.episodes])
        terminated = step.terminated & ended  # a lost life is no end
        row = self._begun | nested(next_observation=step.last_observation)
        row |= {"reward": np.nan_to_num(step.reward), "terminated": terminated}
        row |= {"truncated": ended & ~terminated, "env": np.arange(len(counts))}
        kept = counts if step.closed is None else counts & step.closed
        self._rows.append({key: array[kept] for key, array in row.items()})

    def take(self) -> Arrays:
        """Whole episodes, one after another."""
        rows, self._rows = self._rows, []
        steps = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
        order = steps.pop("env").argsort(kind="stable")
        return {key: array[order] for key, array in steps.items()}

    def _within_bounds(self, key: str, action: np.ndarray) -> np.ndarray:
        part = self.spec.action[key]
        return (
            action.clip(part.low, part.high).astype("f") if isinstance(part, Continuous) else action
        )

    def _strayed(self, advice: Arrays, observation: Arrays, rng: np.random.Generator) -> Arrays:
        action = any_action(self.spec, observation, rng)
        for key, part in self.spec.action.items():
            own = advice[key]
            strays = np.arange(len(own))[:, None] % 2
            if isinstance(part, Continuous):
                noise = strays * JITTER * part.radius * rng.standard_normal(own.shape)
                action[key] = self._within_bounds(key, own + noise)
            else:
                slips = strays * rng.random(own.shape) > 1 - SLIP
                action[key] = np.where(slips, action[key], own).astype(own.dtype)
        return action
