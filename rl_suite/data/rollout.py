"""Unrolls a policy in a batch of environments."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rl_suite.data.alignment import SMALL_BYTES, aligned_empty
from rl_suite.envs.base import VectorEnv
from rl_suite.specs import Arrays, TimeStep, nested, part_of


class Decision(NamedTuple):
    action: Arrays
    value: np.ndarray
    state: np.ndarray
    extra: Arrays
    """Whatever else of this moment the algorithm needs when it learns."""
    activations: Arrays | None = None
    """Those of the network's that a gradient can use again."""


Decide: TypeAlias = Callable[[Arrays, np.ndarray, np.ndarray], Decision]
"""From the observation, its `first` flags and the recurrent state."""


@dataclass(frozen=True)
class Rollout:
    """Arrays of [T, N, ...]. Entry t holds an observation, the action on it, and what followed."""

    observation: Arrays
    first: np.ndarray
    action: Arrays
    value: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    next_value: np.ndarray
    """The value of where the action really led. Meaningless where `terminated`."""
    extra: Arrays
    next_extra: Arrays
    """Of where the action really led. Meaningless where `terminated`."""
    initial_state: np.ndarray
    """[N, S], from before the first step."""
    steps: Sequence[TimeStep]
    activations: Arrays = field(default_factory=dict)
    info: Arrays = field(default_factory=dict)
    """See `TimeStep`."""

    def next_observation(self) -> Arrays:
        """Where each action really led. Stacked on request, since few algorithms need it."""
        return stack([step.last_observation for step in self.steps])

    def without_faults(self, gamma: float) -> "Rollout":
        """A step whose reward is NaN gets no advantage, and earlier returns end at its value."""
        if not (void := np.isnan(self.reward)).any():
            return self
        next_extra = {key: array.copy() for key, array in self.next_extra.items()}
        for key, array in next_extra.items():
            array[void] = self.extra[key][void]
        return replace(
            self,
            reward=np.where(void, np.float32(1 - gamma) * self.value, self.reward),
            terminated=self.terminated & ~void,
            truncated=self.truncated | void,
            next_value=np.where(void, self.value, self.next_value),
            next_extra=next_extra,
        )

    def revalued(self, value: np.ndarray) -> "Rollout":
        """With newer values. One that lies beyond a cut is taken to move as the last before it."""
        cut = self.truncated.copy()
        cut[-1] = True
        beyond = self.next_value + (value - self.value)
        return replace(self, value=value, next_value=np.where(cut, beyond, _ahead(value)))

    def split(self, size: int | None) -> list["Rollout"]:
        """Into as few as have at most so many environments each."""
        count = len(self.initial_state)
        if (parts := -(-count // (size or count))) == 1:
            return [self]
        ends = [count * n // parts for n in range(parts + 1)]
        return [self._of_envs(slice(*span)) for span in itertools.pairwise(ends)]

    def _of_envs(self, own: slice) -> "Rollout":
        part = Rollout.of_rows({key: array[own] for key, array in self.rows().items()})
        led_to = ({key: x[own] for key, x in s.last_observation.items()} for s in self.steps)
        steps = [replace(s, last_observation=x) for s, x in zip(self.steps, led_to, strict=True)]
        kept = {key: array[:, own] for key, array in self.activations.items()}
        return replace(part, steps=steps, activations=kept)

    def rows(self) -> Arrays:
        """One for each environment, for a queue. They leave out `steps` and `activations`."""
        by_step = {key: getattr(self, key) for key in _PLAIN}
        by_step |= nested(**{key: getattr(self, key) for key in _NESTED})
        return swap_axes(by_step) | {"initial_state": self.initial_state}

    @classmethod
    def of_rows(cls, rows: Arrays) -> "Rollout":
        by_step = swap_axes({key: part for key, part in rows.items() if key != "initial_state"})
        fields: dict[str, Any] = {key: by_step[key] for key in _PLAIN}
        fields |= {key: part_of(by_step, key) for key in _NESTED}
        return cls(**fields, initial_state=rows["initial_state"], steps=())


_PLAIN = ("first", "value", "reward", "terminated", "truncated", "next_value")
_NESTED = ("observation", "action", "extra", "next_extra", "info")


class Collector:
    """Carries the observation and the recurrent state from each rollout to the next."""

    def __init__(self, env: VectorEnv, decide: Decide, initial_state: np.ndarray) -> None:
        self._env, self._decide, self._state = env, decide, initial_state
        self.observation = env.start()
        self.first = np.ones(env.num_envs, bool)

    def state(self) -> Arrays:
        episodes = self._env.state(self.observation)
        return episodes and nested(env=episodes) | {"recurrent": self._state}

    def load(self, state: Arrays) -> None:
        """Episodes go on if the environment could save them, and otherwise start afresh."""
        if observation := self._env.load(part_of(state, "env")):
            self.observation, self.first = observation, self._env.first
            self._state = state["recurrent"]

    def collect(self, length: int) -> Rollout:
        initial_state = self._state
        observations, firsts, decisions, steps = [], [], [], []
        for _ in range(length):
            decision = self._decide(self.observation, self.first, self._state)
            step = self._env.step(decision.action)
            observations.append(self.observation)
            firsts.append(self.first)
            decisions.append(decision)
            steps.append(step)
            self.observation, self.first = step.observation, step.first
            self._state = decision.state

        value = np.array([decision.value for decision in decisions])
        truncated = np.array([step.truncated for step in steps])
        next_value = _ahead(value)
        extra = stack([decision.extra for decision in decisions])
        next_extra = {name: _ahead(part) for name, part in extra.items()}
        unknown = truncated.copy()
        unknown[-1] = True
        going_on = np.zeros_like(self.first)
        for t in np.flatnonzero(unknown.any(axis=1)):
            there = self._decide(steps[t].last_observation, going_on, decisions[t].state)
            next_value[t, unknown[t]] = there.value[unknown[t]]
            for name, part in next_extra.items():
                part[t, unknown[t]] = there.extra[name][unknown[t]]
        return Rollout(
            observation=stack(observations),
            first=np.array(firsts),
            action=stack([decision.action for decision in decisions]),
            value=value,
            reward=np.array([step.reward for step in steps]),
            terminated=np.array([step.terminated for step in steps]),
            truncated=truncated,
            next_value=next_value,
            extra=extra,
            next_extra=next_extra,
            initial_state=initial_state,
            steps=steps,
            activations=stack([decision.activations or {} for decision in decisions]),
            info=stack([step.info for step in steps]),
        )


def _ahead(by_step: np.ndarray) -> np.ndarray:
    """Entry t is entry t + 1. The last is there to be replaced."""
    return np.concatenate([by_step[1:], by_step[:1]])


def stack(batches: Sequence[Arrays]) -> Arrays:
    return {name: _stacked([batch[name] for batch in batches]) for name in batches[0]}


def swap_axes(arrays: Arrays) -> Arrays:
    """Between [T, N, ...], as networks take steps, and [N, T, ...], as queues do."""
    return {key: array.swapaxes(0, 1) for key, array in arrays.items()}


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    if arrays[0].nbytes < SMALL_BYTES:
        return np.array(arrays)  # several times as fast as np.stack
    return np.stack(arrays, out=aligned_empty((len(arrays), *arrays[0].shape), arrays[0].dtype))
