"""Unrolls one policy in rows that sit some steps out: a game's agents, or a `NEXT_STEP` batch."""

from typing import Any

import numpy as np

from rl_suite.data.rollout import Collector, Decide, Decision, Rollout, swap_axes
from rl_suite.data.streams import OUTCOME, SEAT, Streams
from rl_suite.envs.base import VectorEnv
from rl_suite.specs import Arrays, TimeStep, nested, part_of


class SeatCollector(Collector):
    """A rollout's columns are rows of `Streams`, so a loss sees only steps that an agent took.

    Where agents do not all act at every step, a column may have begun under the last weights.
    """

    def __init__(self, env: VectorEnv, decide: Decide, initial_state: np.ndarray) -> None:
        super().__init__(env, decide, initial_state)
        self._seen, self._acting = self.observation, env.acting
        self._streams: Streams | None = None
        self.observation = {key: array[env.acting] for key, array in self._seen.items()}

    def collect(self, length: int) -> Rollout:
        streams = self._streams = self._streams or Streams(self._env.num_envs, length)
        ahead = None
        while (rows := streams.take()) is None:
            ahead = self._step(streams, ahead)
        del rows[SEAT]
        return _rollout(swap_axes(rows))

    def _step(self, streams: Streams, ahead: Decision | None) -> Decision | None:
        """Takes and returns the next step's decision, if that has been made already."""
        decision = ahead or self._decide(self._seen, self.first, self._state)
        begun = nested(observation=self._seen, action=decision.action, extra=decision.extra)
        begun |= {"first": self.first, "value": decision.value, "state": self._state}
        streams.write(self._acting, begun)
        self._state = np.where(self._acting[:, None], decision.state, self._state)

        step = self._env.step(decision.action)
        assert step.closed is not None
        # Elsewhere the seat's next decision, in the same row, will tell where this step led.
        ends_here = step.closed & (step.truncated | streams.at_last)
        there, ahead = decision, None
        if step.observation is step.last_observation and not (step.first & step.closed).any():
            there = ahead = self._decide(step.observation, step.first, self._state)
        elif (ends_here & ~step.terminated).any():
            there = self._decide(step.last_observation, np.zeros_like(self.first), self._state)
        ended = nested(
            last_observation=step.last_observation, next_extra=there.extra, info=step.info
        )
        ended |= {"next_value": there.value, "ends_here": ends_here}
        streams.write(step.closed, ended | {key: getattr(step, key) for key in OUTCOME})
        streams.close(step.closed)
        self._seen, self.first, self._acting = step.observation, step.first, self._env.acting
        return ahead


def _rollout(columns: Arrays) -> Rollout:
    columns = {key: np.ascontiguousarray(array) for key, array in columns.items()}
    ends_here, extra = columns["ends_here"], part_of(columns, "extra")

    def ahead(known: np.ndarray, by_step: np.ndarray) -> np.ndarray:
        following = np.roll(by_step, -1, axis=0)
        following[ends_here] = known[ends_here]
        return following

    outcome = [columns[key] for key in OUTCOME]
    steps = []
    for t, (reward, terminated, truncated) in enumerate(zip(*outcome, strict=True)):
        led_to = {key: array[t] for key, array in part_of(columns, "last_observation").items()}
        ends = (terminated, truncated, terminated | truncated)
        steps.append(TimeStep(led_to, led_to, reward, *ends, episodes=[]))
    plain: dict[str, Any] = {key: columns[key] for key in ("first", "value", *OUTCOME)}
    return Rollout(
        observation=part_of(columns, "observation"),
        action=part_of(columns, "action"),
        **plain,
        next_value=ahead(columns["next_value"], columns["value"]),
        extra=extra,
        next_extra={key: ahead(columns[f"next_extra/{key}"], part) for key, part in extra.items()},
        initial_state=columns["state"][0],
        steps=steps,
        info=part_of(columns, "info"),
    )
