"""The search's face in Python."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rl_suite.games.base import HISTORY, TURN, Game
from rl_suite.games.search.alpha_beta import SELECTIVE, search_each
from rl_suite.games.search.evaluation import load_weights, make_network
from rl_suite.games.search.setting import ENTRY, pack
from rl_suite.games.search.workspace import PLIES, RESULT, STATE, Task
from rl_suite.schemas.networks import BoardSettings

TABLE_ENTRIES = 1 << 17

USUAL_PAWN = 0.2
"""What a pawn is taken to score, in a network that was not told."""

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
    lines: np.ndarray

    def line(self, index: int) -> list[int]:
        """The principal variation: the moves from a position to its leaf."""
        return self.lines["moves"][index, : self.lines["length"][index]].tolist()


class Searcher:
    """Searches with a copy of a value network. With no `settings` it counts material alone."""

    def __init__(
        self,
        game: Game,
        settings: BoardSettings | None = None,
        entries: int = TABLE_ENTRIES,
        selective: bool = False,
    ) -> None:
        if selective and not game.may_be_pruned:
            raise ValueError(f"{type(game).__name__} may not be pruned, so its search is exact.")
        self.game, self._settings = game, settings
        self.pawn = (settings.material or USUAL_PAWN) if settings else 1.0
        self._network = make_network(game, settings)
        self._state = np.zeros(1, STATE)[0]
        self._state["pawn"] = self.pawn
        self._positions = np.zeros((PLIES, len(game.start)), np.int8)
        self._table = np.zeros(max(entries, 1), ENTRY)
        pack(self._state, game, self._network, self._positions, self._table)
        self._knows_game = False
        self.leave_out(0 if selective else SELECTIVE)
        self.allow()

    def twin(self, selective: bool | None = None, table_bytes: int | None = None) -> "Searcher":
        """Another with these weights, for another thread or another kind of search."""
        entries = (table_bytes or 0) // ENTRY.itemsize or len(self._table)
        other = Searcher(self.game, self._settings, entries, bool(selective))
        other._network.first[:], other._network.rest[:] = self._network.first, self._network.rest
        if selective is None:
            other._state["techniques"] = self._state["techniques"]
        return other

    @property
    def evaluated(self) -> int:
        """How many positions the network has scored since `allow`."""
        return int(self._state["evaluated"])

    def load(self, weights: np.ndarray) -> None:
        load_weights(self._network, weights)

    def leave_out(self, techniques: int) -> None:
        """Does without some `Technique`s. Without all that are `SELECTIVE`, the search is exact."""
        self._state["techniques"] = ~int(techniques)

    def allow(self, evaluations: int = 2**62, each: bool = False) -> None:
        """Lets searches run until `stop` is called, or until they have scored that many
        positions: together, or `each`."""
        self._state["ration"] = evaluations if each else 0
        self._state["evaluated"], self._state["stop"], self._state["limit"] = 0, 0, evaluations

    def stop(self) -> None:
        """From any thread: ends searches once they have been one ply deep."""
        self._state["stop"] = 1

    def forget(self) -> None:
        """Ends a game, so that the next search owes nothing to earlier ones."""
        self._knows_game = False

    def search(
        self,
        positions: np.ndarray,
        depth: int,
        quiescence: int,
        histories: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
        only: np.ndarray | None = None,
        remembers: bool = False,
    ) -> Found:
        """Searches positions that each have a legal move.

        Args:
            depth: in plies. At 0 nothing is searched past the move itself, not even captures.
            quiescence: the most plies of captures and escapes from check past `depth`.
            rng: breaks ties. Without it a position always gets the same move.
            only: int32 [positions, n], the legal moves to choose among.
            remembers: uses what was learned about this game's earlier positions. See `forget`.
        """
        task = self._task(positions, quiescence if depth else 0, histories, rng, only)
        return self._run(task, 1, max(depth, 1), remembers)

    def rounds(
        self, position: np.ndarray, quiescence: int, history: np.ndarray, only: np.ndarray | None
    ) -> Iterator[Found]:
        """A search that `remembers`, one depth after another, until it is stopped."""
        task = self._task(position[None], quiescence, history[None], None, only)
        for depth in range(1, PLIES):
            found = self._run(task, depth, depth, True)
            if found.depth[0] < depth:
                return
            yield found

    def _task(
        self,
        positions: np.ndarray,
        quiescence: int,
        histories: np.ndarray | None,
        rng: np.random.Generator | None,
        only: np.ndarray | None,
    ) -> Task:
        count, self._state["quiescence"] = len(positions), quiescence
        return Task(
            np.ascontiguousarray(positions),
            np.zeros((count, HISTORY), "i8") if histories is None else histories.copy(),
            rng.integers(2**62, size=count) if rng else np.zeros(count, np.int64),
            _ANY_MOVE if only is None else only,
            np.zeros(count, RESULT),
            np.zeros(positions.shape, np.int8),
        )

    def _run(self, task: Task, first: int, last: int, remembers: bool) -> Found:
        forgets = not (remembers and self._knows_game)
        self._knows_game = remembers and (self._knows_game or len(task.positions) > 0)
        # Straight to the one compiled form, which saves working out the type of every argument.
        (compiled,) = search_each.overloads.values()
        compiled.entry_point(self._state, task, first, last, forgets)
        lines, scores, depths = (task.results[key].copy() for key in ("line", "score", "depth"))
        values = (np.tanh(scores) * (1 - 2 * task.positions[:, TURN])).astype(np.float32)
        moves, is_over = lines["moves"][:, 0].astype(np.int32), lines["is_over"].copy()
        return Found(moves, scores, values, task.leaves.copy(), is_over, depths, lines)
