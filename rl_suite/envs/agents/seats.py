"""One observation space and one action space for all agents, so that they can share a policy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_suite.envs.agents.turns import Name
from rl_suite.envs.spaces import is_bytes
from rl_suite.errors import RunError
from rl_suite.specs import MASK

OBSERVATION, AGENT = "observation", "agent"


class Seats:
    """Shorter vectors are padded with zeros, and choices that an agent lacks are masked."""

    def __init__(self, env: Any, with_ids: bool) -> None:
        if not (names := getattr(env, "possible_agents", None)):
            raise RunError("It needs possible_agents, a list of all who may ever take part.")
        self.names: list[Name] = list(names)
        self.numbers = {name: number for number, name in enumerate(names)}
        self._with_ids = with_ids
        whole = [env.observation_space(name) for name in names]
        self._has_mask = [isinstance(s, spaces.Dict) and MASK in s.spaces for s in whole]
        own = [_unmasked(s) if has else s for s, has in zip(whole, self._has_mask, strict=True)]
        self._own_observations = [spaces.Dict(s) if isinstance(s, dict) else s for s in own]
        self._own_actions = [env.action_space(name) for name in names]
        self._seen = self._common_observation(self._own_observations)
        self.action_space = self._common_action(self._own_actions)
        self.observation_space = self._seen
        if with_ids:
            ids = spaces.Discrete(len(names))
            self.observation_space = spaces.Dict({AGENT: ids, OBSERVATION: self._seen})
        self._is_short = [each.shape != self._seen.shape for each in self._own_observations]
        self._lacks_choices = [each != self.action_space for each in self._own_actions]

    def number(self, name: Name) -> int:
        if name not in self.numbers:
            raise RunError(f"{name!r} is not one of possible_agents, {self.names}.")
        return self.numbers[name]

    def shared(self, name: Name, observation: Any, mask: Any = None) -> tuple[Any, Any]:
        """An agent's own observation in the common space, and its mask or None."""
        number = self.number(name)
        if self._has_mask[number]:
            if not isinstance(observation, Mapping) or MASK not in observation:
                raise RunError(f"The observation of {name} lacks the {MASK} of its space.")
            observation, mask = _unmasked(observation), observation[MASK]
        if self._is_short[number]:
            own = self._own_observations[number].shape
            if np.shape(observation) != own:
                shape = np.shape(observation)
                raise RunError(f"{name} observes the shape {shape}, but its space says {own}.")
            observation = _padded(observation, self._seen.shape[0])
        if self._lacks_choices[number]:
            own = np.ones(self._own_actions[number].n, bool) if mask is None else mask
            mask = _padded(own, self.action_space.n)
        return {AGENT: number, OBSERVATION: observation} if self._with_ids else observation, mask

    def _common_observation(self, own: Sequence[Any]) -> Any:
        first = own[0]
        if all(each == first for each in own):
            return first
        if all(isinstance(each, spaces.Box) for each in own):
            kinds = {is_bytes(each) for each in own}
            shapes = {each.shape for each in own}
            if len(kinds) == 1 and (len(shapes) == 1 or {*map(len, shapes)} == {1}):
                if is_bytes(first):
                    return spaces.Box(0, 255, max(shapes), np.uint8)
                return spaces.Box(-np.inf, np.inf, max(shapes), np.float32)
        raise self._unlike(own, "observation", "Only flat Boxes can be padded")

    def _common_action(self, own: Sequence[Any]) -> Any:
        if all(each == own[0] for each in own):
            return own[0]
        if all(isinstance(each, spaces.Discrete) and each.start == own[0].start for each in own):
            return max(own, key=lambda each: each.n)
        raise self._unlike(own, "action", "Only Discrete ones with one start can be padded")

    def _unlike(self, own: Sequence[Any], what: str, rule: str) -> RunError:
        other = next(number for number, each in enumerate(own) if each != own[0])
        return RunError(
            f"Agents share one policy, but the {what} space of {self.names[0]} is {own[0]}, and "
            f"that of {self.names[other]} is {own[other]}. {rule}, so make them alike in a wrapper."
        )


def _unmasked(parts: Any) -> Any:
    rest = {key: part for key, part in parts.items() if key != MASK}
    return rest[OBSERVATION] if rest.keys() == {OBSERVATION} else rest


def _padded(values: Any, size: int) -> np.ndarray:
    values = np.asarray(values)
    return np.concatenate([values, np.zeros(max(size - len(values), 0), values.dtype)])
