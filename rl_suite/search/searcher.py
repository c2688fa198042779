"""The search's face in Python."""

from typing import NamedTuple

import numpy as np

from rl_suite.games.base import HISTORY, TURN, Game
from rl_suite.schemas.networks import BoardSettings
from rl_suite.search import alpha_beta
from rl_suite.search.alpha_beta import Workspace
from rl_suite.search.evaluation import load_weights, make_network

TABLE_ENTRIES = 1 << 17

_ANY_MOVE = np.zeros((0, 0), np.int32)


class Found(NamedTuple):
    """One entry for each position that was searched."""

    move: np.ndarray
    score: np.ndarray
    """For the player to move, before the tanh."""
    value: np.ndarray
    """For the first player, from -1 to 1."""
    leaf: np.ndarray
    """Where the best line ends."""
    is_over: np.ndarray
    """Whether the game is over at the leaf, so that `value` is its result."""
    depth: np.ndarray


class Searcher:
    """Searches with a copy of a value network. With no `settings` it counts material alone."""

    def __init__(
        self, game: Game, settings: BoardSettings | None = None, entries: int = TABLE_ENTRIES
    ) -> None:
        self.game = game
        self._network = make_network(game, settings)
        self._work = Workspace.blank(len(game.start), entries)
        self.allow()

    @property
    def evaluated(self) -> int:
        """How many positions the network has scored since `allow`."""
        return int(self._work.registers[alpha_beta.EVALUATED])

    def load(self, weights: np.ndarray) -> None:
        load_weights(self._network, weights)

    def allow(self, evaluations: int = 2**62) -> None:
        """Lets searches run, until they have scored that many positions or `stop` is called."""
        registers = [alpha_beta.EVALUATED, alpha_beta.STOP, alpha_beta.LIMIT]
        self._work.registers[registers] = 0, 0, evaluations

    def stop(self) -> None:
        """From any thread: ends searches once they have been one ply deep."""
        self._work.registers[alpha_beta.STOP] = 1

    def search(
        self,
        positions: np.ndarray,
        depth: int,
        quiescence: int,
        histories: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
        only: np.ndarray | None = None,
    ) -> Found:
        """Searches positions that each have a legal move.

        Args:
            depth: in plies. At 0 nothing is searched past the move itself, not even captures.
            quiescence: the most plies of captures and escapes from check past `depth`.
            rng: breaks ties. Without it a position always gets the same move.
            only: int32 [positions, n], the legal moves to choose among.
        """
        game, (count, size) = self.game, positions.shape
        if histories is None:
            histories = np.zeros((count, HISTORY), np.int64)
        seeds = rng.integers(2**62, size=count) if rng else np.zeros(count, np.int64)
        moves, scores = np.zeros(count, np.int32), np.zeros(count)
        leaves, depths = np.zeros((count, size + 1), np.int8), np.zeros(count, np.int64)
        self._work.registers[alpha_beta.QUIESCENCE] = quiescence if depth else 0
        alpha_beta.search_each(
            *(game.list_moves, game.play, game.status, game.summarize, self._network, self._work),
            *(np.ascontiguousarray(positions), np.ascontiguousarray(histories), seeds),
            *(_ANY_MOVE if only is None else only, max(depth, 1), moves, scores, leaves, depths),
        )
        values = (np.tanh(scores) * (1 - 2 * positions[:, TURN])).astype(np.float32)
        return Found(moves, scores, values, leaves[:, :-1], leaves[:, -1] != 0, depths)
