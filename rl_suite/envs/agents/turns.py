"""PettingZoo's two interfaces as one: some agents act, and then some are due to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from rl_suite.envs.agents.earnings import Earnings

Name: TypeAlias = Any
"""Of an agent. Usually a string."""


@dataclass
class Turn:
    """What followed a reset or some actions. The game is over when nobody is due."""

    due: list[Name] = field(default_factory=list)
    rewards: dict[Name, Any] = field(default_factory=dict)
    gone: dict[Name, bool] = field(default_factory=dict)
    """Those who have just left, and whether it was only a limit that stopped them."""
    observations: dict[Name, Any] = field(default_factory=dict)
    """Of those who are due, and those whom a limit stopped."""
    infos: dict[Name, Mapping[str, Any]] = field(default_factory=dict)


class Game(ABC):
    def __init__(self, env: Any) -> None:
        self.env, self.is_filmed = env, False
        self.picture: Any = None
        """If it is filmed, the latest. It is taken before those who have ended are removed."""

    @abstractmethod
    def reset(self, seed: int | None) -> Turn: ...

    @abstractmethod
    def step(self, actions: dict[Name, Any]) -> Turn:
        """Takes an action for each agent that is due."""

    def cut(self, turn: Turn) -> None:
        """Changes the latest turn into the last, as a time limit does."""
        turn.gone |= dict.fromkeys(turn.due, True)
        turn.due = []

    def _film(self) -> None:
        if self.is_filmed:
            self.picture = np.array(self.env.render())


class Parallel(Game):
    def reset(self, seed: int | None) -> Turn:
        observations, infos = self.env.reset(seed=seed)
        self._film()
        self._due = list(self.env.agents)
        return Turn(self._due, {}, {}, observations, infos)

    def step(self, actions: dict[Name, Any]) -> Turn:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        self._film()
        due = [
            name for name in self.env.agents if not (terminated.get(name) or truncated.get(name))
        ]
        gone = {
            name: bool(truncated.get(name) and not terminated.get(name) and name in observations)
            for name in self._due
            if name not in due
        }
        self._due = due
        return Turn(due, rewards, gone, observations, infos)


class TurnBased(Game):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._earnings = Earnings(env)

    def reset(self, seed: int | None) -> Turn:
        self.env.reset(seed=seed)
        self._earnings.reset()
        return self._next()

    def step(self, actions: dict[Name, Any]) -> Turn:
        self.env.step(actions[mover := self.env.agent_selection])
        self._earnings.moved(mover)
        return self._next()

    def cut(self, turn: Turn) -> None:
        turn.rewards |= self._earnings.of_the_rest()
        turn.due = [name for name in self.env.agents if not self.env.terminations[name]]
        self._look(turn, turn.due)
        super().cut(turn)

    def _next(self) -> Turn:
        """An agent that has ended gets one more turn, in which its action must be None."""
        env, turn = self.env, Turn()
        self._film()
        while env.agents and not turn.due:
            name = env.agent_selection
            turn.rewards[name], turn.infos[name] = self._earnings.of_selected(), env.infos[name]
            if not env.terminations[name]:
                self._look(turn, [name])
            if env.terminations[name] or env.truncations[name]:
                turn.gone[name] = not env.terminations[name]
                env.step(None)
            else:
                turn.due = [name]
        if not turn.due:
            turn.rewards |= self._earnings.of_the_rest()
        return turn

    def _look(self, turn: Turn, names: Iterable[Name]) -> None:
        for name in names:
            turn.observations[name], turn.infos[name] = self.env.observe(name), self.env.infos[name]
