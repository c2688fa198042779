"""A trained agent that speaks its environment's own language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from rl_suite.envs.base import describe_env, env_class
from rl_suite.envs.codecs import Codecs
from rl_suite.errors import Refusal
from rl_suite.games.tables import Tables
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config
from rl_suite.specs import MASK, Arrays, EnvSpec

if TYPE_CHECKING:
    import keras

    from rl_suite.algorithms.base import Algorithm
    from rl_suite.games.arena.players import SearchPlayer


LACKS = {
    "value": "This agent gives no values.",
    "q": "This agent has no Q function. DQN, DDPG, TD3 and SAC do.",
    "probabilities": "This agent gives no probabilities of discrete choices. For real-valued "
    "actions, log_probability gives the density.",
    "log_probability": "This agent gives no probability of an action.",
}


class Policy(ABC):
    @abstractmethod
    def act(self, observation: Any, state: Any = None, action_mask: Any = None) -> tuple[Any, Any]:
        """The action, and the state to pass next. At the start of an episode, pass None."""

    @abstractmethod
    def initial_state(self) -> Any:
        """Means the same as None."""

    @property
    @abstractmethod
    def model(self) -> "keras.Model":
        """The trained networks."""

    def value(self, observation: Any, state: Any = None, action_mask: Any = None) -> Any:
        """The discounted return that it expects, in the environment's own units of reward."""
        return self._assessed("value", observation, state, action_mask)

    def q_value(self, observation: Any, action: Any, action_mask: Any = None) -> Any:
        """The same, if it takes `action` first."""
        return self._assessed("q", observation, mask=action_mask, action=action)

    def probabilities(self, observation: Any, state: Any = None, action_mask: Any = None) -> Any:
        """Of each discrete choice, side by side as in a mask."""
        return self._assessed("probabilities", observation, state, action_mask)

    def log_probability(
        self, observation: Any, action: Any, state: Any = None, action_mask: Any = None
    ) -> Any:
        """Of sampling `action`. For real numbers it is a density, in the environment's units."""
        return self._assessed("log_probability", observation, state, action_mask, action)

    def _assessed(
        self, what: str, observation: Any, state: Any = None, mask: Any = None, action: Any = None
    ) -> Any:
        raise Refusal(LACKS[what])


def codecs_for(env: EnvSettings, spec: EnvSpec) -> Codecs | None:
    """None where an environment has no other spaces than the suite's."""
    if codecs := env_class(env).codecs(env):
        if difference := spec.mismatch(spec.carried_to(describe_env(env))):
            raise Refusal(f"The environment no longer fits the agent, {difference}.")
        codecs.serve(spec)
    return codecs


class NetworkPolicy(Policy):
    """Takes one observation or a batch. A state's first number is 0 at the start of an episode."""

    def __init__(self, algorithm: "Algorithm", env: EnvSettings, config: Config) -> None:
        self._algorithm, self._spec = algorithm, algorithm.spec
        self._whole, self._reward_scale = codecs_for(env, self._spec), config.env.reward_scale
        self._codecs = self._whole and self._whole.for_policy()
        self._rng = np.random.default_rng(config.seed) if config.eval.policy == "sample" else None

    def initial_state(self) -> np.ndarray:
        return np.pad(self._algorithm.initial_state(1)[0], (1, 0))

    def act(
        self, observation: Any, state: Any = None, action_mask: Any = None
    ) -> tuple[Any, np.ndarray]:
        batch, rows, count = self._inputs(self._codecs, observation, state, action_mask)
        action, rows = self._algorithm.act(batch, rows[:, 0] == 0, rows[:, 1:], self._rng)
        rows = np.pad(rows, [(0, 0), (1, 0)], constant_values=1)
        return self._decode(action, count), rows if count else rows[0]

    @cached_property
    def model(self) -> "keras.Model":
        from rl_suite.deploy.keras_model import AgentModel

        return AgentModel(self._algorithm, self._reward_scale)

    def _assessed(
        self, what: str, observation: Any, state: Any = None, mask: Any = None, action: Any = None
    ) -> Any:
        codecs = self._whole if what in ("value", "q") else self._codecs
        batch, rows, count = self._inputs(codecs, observation, state, mask)
        taken = None if action is None else self._encode_action(action, count)
        try:
            found = self.model(batch, state=rows, action=taken)[what].numpy()
        except (KeyError, Refusal):
            raise Refusal(LACKS[what]) from None
        if what == "log_probability" and self._codecs:
            found -= np.log(self._codecs.actions.radius).sum()
        return found if count else found[0]

    def _inputs(
        self, codecs: Codecs | None, observation: Any, state: Any, mask: Any
    ) -> tuple[Arrays, np.ndarray, int | None]:
        if mask is not None and not self._codecs:
            raise ValueError("This policy takes a mask only as a part of its observation.")
        try:
            batch, count = self._encode(codecs, observation, mask)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            expected = codecs.observations.space if codecs else self._spec.observation
            raise ValueError(f"The observation does not fit {expected}: {error}") from None
        start = self.initial_state()
        rows = np.broadcast_to(start if state is None else state, (count or 1, len(start)))
        return batch, rows.astype(np.float32), count

    def _encode_action(self, action: Any, count: int | None) -> Arrays:
        if not self._codecs:
            return dict.fromkeys(self._spec.action, np.int32(action).reshape(count or 1, -1))
        space = self._codecs.actions.space
        try:
            each = list(iterate(batch_space(space, count), action)) if count else [action]
            if len(each) != (count or 1):
                raise ValueError(f"there are {len(each)} for {count} observations")
            return self._codecs.actions.encode(each)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"The action does not fit {space}: {error}") from None

    def _encode(
        self, codecs: Codecs | None, observation: Any, mask: Any
    ) -> tuple[Arrays, int | None]:
        """A batch, and its size if it came as one."""
        parts = self._spec.observation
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
                batch[MASK][row] = codecs.actions.encode_mask(flags, MASK)
            if codecs.mask_parts:
                batch[MASK] &= codecs.observed_masks(each)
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

    def __init__(self, player: "SearchPlayer", seed: int, build: Callable[[], "Algorithm"]) -> None:
        """Only `model` calls `build`, so playing needs no TensorFlow."""
        self._player, self._rng, self._build = player, np.random.default_rng(seed), build

    def initial_state(self) -> None:
        return None

    def act(
        self, observation: Sequence[Any] | str, state: Any = None, action_mask: Any = None
    ) -> tuple[str, None]:
        tables = self._after(observation)
        move = int(self._player.choose(tables, np.zeros(1, int), [], self._rng)[0])
        return self._player.searcher.game.name_move(tables.positions[0], move), None

    @cached_property
    def model(self) -> "keras.Model":
        algorithm = self._build()
        from rl_suite.deploy.keras_model import AgentModel

        return AgentModel(algorithm)

    def value(
        self, observation: Sequence[Any] | str, state: Any = None, action_mask: Any = None
    ) -> float:
        """That of its search, from -1 to 1, for the player to move."""
        player, tables = self._player, self._after(observation)
        player.searcher.allow()
        reach = (player.depth, player.quiescence)
        return float(
            np.tanh(player.searcher.search(tables.positions, *reach, tables.histories).score[0])
        )

    def _after(self, moves: Sequence[Any] | str) -> Tables:
        game = self._player.searcher.game
        tables = Tables(game, 1)
        for name in moves.split() if isinstance(moves, str) else moves:
            if (move := game.parse_move(tables.positions[0], str(name))) is None:
                raise ValueError(f"{name} is not a legal move there.")
            tables.play(np.zeros(1, int), np.array([move]))
        if game.is_over(tables.positions[0]):
            raise ValueError("That game is over.")
        return tables
