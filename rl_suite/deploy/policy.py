"""A trained agent that speaks its environment's own language."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from rl_suite.envs.base import env_class
from rl_suite.envs.spaces import Codecs
from rl_suite.errors import Refusal
from rl_suite.games.tables import Tables
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config
from rl_suite.specs import MASK, Arrays, EnvSpec

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm
    from rl_suite.arena.players import SearchPlayer


class Policy(ABC):
    @abstractmethod
    def act(self, observation: Any, state: Any = None, action_mask: Any = None) -> tuple[Any, Any]:
        """The action, and the state to pass next. At the start of an episode, pass None."""

    @abstractmethod
    def initial_state(self) -> Any:
        """Means the same as None."""


def codecs_for(env: EnvSettings, spec: EnvSpec) -> Codecs | None:
    """None where an environment has no other spaces than the suite's."""
    codecs = env_class(env).codecs(env)
    if codecs and (difference := spec.mismatch(env_class(env).describe(env))):
        raise Refusal(f"The environment no longer fits the agent, {difference}.")
    return codecs


class NetworkPolicy(Policy):
    """Takes one observation or a batch. A state's first number is 0 at the start of an episode."""

    def __init__(self, algorithm: "Algorithm", env: EnvSettings, config: Config) -> None:
        self._algorithm, self._spec = algorithm, algorithm.spec
        self._codecs = codecs_for(env, algorithm.spec)
        self._rng = np.random.default_rng(config.seed) if config.eval.policy == "sample" else None

    def initial_state(self) -> np.ndarray:
        return np.pad(self._algorithm.initial_state(1)[0], (1, 0))

    def act(
        self, observation: Any, state: Any = None, action_mask: Any = None
    ) -> tuple[Any, np.ndarray]:
        try:
            batch, count = self._encode(observation, action_mask)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            expected = self._codecs.observations.space if self._codecs else self._spec.observation
            raise ValueError(f"The observation does not fit {expected}: {error}") from None
        start = self.initial_state()
        rows = np.broadcast_to(start if state is None else state, (count or 1, len(start)))
        rows = rows.astype(np.float32)
        action, rows = self._algorithm.act(batch, rows[:, 0] == 0, rows[:, 1:], self._rng)
        rows = np.pad(rows, [(0, 0), (1, 0)], constant_values=1)
        return self._decode(action, count), rows if count else rows[0]

    def _encode(self, observation: Any, mask: Any) -> tuple[Arrays, int | None]:
        """A batch, and its size if it came as one."""
        parts, codecs = self._spec.observation, self._codecs
        if codecs:
            space, count = codecs.observations.space, codecs.observations.batch_size(observation)
            each = list(iterate(batch_space(space, count), observation)) if count else [observation]
            batch = codecs.observations.encode(each)
        else:
            batch = {
                name: np.asarray(observation[name], part.dtype) for name, part in parts.items()
            }
            name = next(iter(parts))
            count = len(batch[name]) if batch[name].ndim > len(parts[name].shape) else None
            batch = batch if count else {name: array[None] for name, array in batch.items()}
        if codecs and MASK in parts:
            batch[MASK] = np.ones((count or 1, *parts[MASK].shape), bool)
            for row, flags in enumerate([] if mask is None else mask if count else [mask]):
                batch[MASK][row] = codecs.actions.encode_mask(flags)
        for name, part in parts.items():
            if batch[name].shape[1:] != part.shape:
                raise ValueError(f"it gives a {name} of {list(batch[name].shape[1:])}")
        return batch, count

    def _decode(self, action: Arrays, count: int | None) -> Any:
        if not self._codecs:
            (rows,) = action.values()
            return rows if count else rows[0]
        space, each = self._codecs.actions.space, self._codecs.actions.decode(action)
        if not count:
            return each[0]
        empty: Any = create_empty_array(space, count)
        return concatenate(space, each, empty)


class BoardPolicy(Policy):
    """An observation is the game's moves so far, such as ["e4", "e5"], and an action the next."""

    def __init__(self, player: "SearchPlayer", seed: int) -> None:
        self._player, self._rng = player, np.random.default_rng(seed)

    def initial_state(self) -> None:
        return None

    def act(
        self, observation: Sequence[Any] | str, state: Any = None, action_mask: Any = None
    ) -> tuple[str, None]:
        game, table = self._player.searcher.game, np.zeros(1, int)
        tables = Tables(game, 1)
        for name in observation.split() if isinstance(observation, str) else observation:
            if (move := game.parse_move(tables.positions[0], str(name))) is None:
                raise ValueError(f"{name} is not a legal move there.")
            tables.play(table, np.array([move]))
        if game.is_over(position := tables.positions[0]):
            raise ValueError("That game is over.")
        move = int(self._player.choose(tables, table, [], self._rng)[0])
        return game.name_move(position, move), None
