"""Who sits where in an evaluation: the agent in every seat, or in one against an opponent."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rl_suite.envs.trial import any_action
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.evaluation.opponents import RANDOM, opponent_config, opponent_name
from rl_suite.runtime.seeding import borrowed_globals
from rl_suite.schemas.run import EvalSettings
from rl_suite.specs import OWN_RETURN, Arrays, Continuous, EnvSpec, Episode

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm


class Lineup:
    """Acts in a batch with so many `rows`, and keeps each one's recurrent state.

    Against an opponent, the agent's seat moves on by one from each game to the next, and after
    each episode.
    """

    def __init__(
        self,
        algorithm: "Algorithm",
        spec: EnvSpec,
        rows: int,
        settings: EvalSettings,
        rng: np.random.Generator,
        trust: bool = False,
    ) -> None:
        self._spec, self._rng, self._rows = spec, rng, np.arange(rows)
        self._sampler = rng if settings.policy == "sample" else None
        self._opponent = opponent_name(spec, settings)
        self._players = [algorithm]
        if self._opponent not in (None, RANDOM):
            self._players.append(_trained(str(self._opponent), spec, trust))
        self._states = [player.initial_state(rows) for player in self._players]
        self._seats = np.arange(rows // spec.seats) % spec.seats

    def act(self, observation: Arrays, first: np.ndarray, acting: np.ndarray | None) -> Arrays:
        actions = []
        for number, player in enumerate(self._players):
            action, state = player.act(observation, first, self._states[number], self._sampler)
            if acting is not None:
                state = np.where(acting[:, None], state, self._states[number])
            self._states[number] = state
            actions.append(action)
        if not self._opponent:
            return actions[0]
        theirs = self._at_random(observation) if self._opponent == RANDOM else actions[1]
        game, seat = np.divmod(self._rows, self._spec.seats)
        is_own = (seat == self._seats[game])[:, None]
        return {key: np.where(is_own, own, theirs[key]) for key, own in actions[0].items()}

    def judged(self, episode: Episode) -> Episode | None:
        """Call it for every episode. None if the agent's seat stayed empty.

        The agent has won if it alone has the highest return of those who took part.
        """
        if not (self._opponent and self._spec.agents):
            return episode
        returns = [episode.info.get(OWN_RETURN + name) for name in self._spec.agents.names]
        seat = self._seats[episode.env]
        self._seats[episode.env] = (seat + 1) % self._spec.seats
        if (own := returns.pop(seat)) is None:
            return None
        best = max((each for each in returns if each is not None), default=own)
        info = {key: x for key, x in episode.info.items() if not key.startswith(OWN_RETURN)}
        results = {"won": float(own > best), "drawn": float(own == best), "lost": float(own < best)}
        return replace(episode, score=own, info=info | results)

    def _at_random(self, observation: Arrays) -> Arrays:
        action = any_action(self._spec, observation, self._rng)
        for key, part in self._spec.action.items():
            if isinstance(part, Continuous):
                low, high = np.nan_to_num([part.low, part.high], neginf=-1, posinf=1)
                action[key] = (low + (high - low) * self._rng.random(action[key].shape)).astype("f")
        return action


def _trained(name: str, spec: EnvSpec, trust: bool) -> "Algorithm":
    from rl_suite.runtime.agents import build_algorithm, restore

    config, run = opponent_config(name, spec, trust), Run(name)
    with borrowed_globals(np.random.default_rng(0)):
        algorithm = build_algorithm(config, run.read_spec())
    restore(algorithm, Checkpoints(run).choose(), str(run))
    return algorithm
