"""A `Game` from rules in plain Python, which are checked and then compiled."""

import functools
import itertools
import types
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar

import numba
import numpy as np

from rl_suite.errors import Refusal
from rl_suite.games import base
from rl_suite.games.base import CLOCK, CODE, DRAWN, HISTORY, LOST, MAX_MOVES, OPEN, TURN, WON, Game
from rl_suite.games.checker import DRAW, check_board, check_compiled, check_rules

__all__ = ["DRAW", "Rules"]


class Rules(Game):
    """Two players, 0 and 1, take turns on a board. `player` is always the one who is to move.

    `moves`, `make` and `winner` are compiled by Numba, with any functions that they call by name.
    """

    board: ClassVar[Any]
    """At the start: an array of any shape, of whole numbers below the number of `symbols`."""
    symbols: ClassVar[Any] = ".XO"
    """What each content of a cell looks like."""

    @staticmethod
    @abstractmethod
    def moves(board: np.ndarray, player: int) -> Iterator[int]:
        """Yields each legal move, as a number from 0 to 65,535."""

    @staticmethod
    @abstractmethod
    def make(board: np.ndarray, player: int, move: int) -> None:
        """Changes the board as the move does."""

    @staticmethod
    @abstractmethod
    def winner(board: np.ndarray, player: int) -> int | None:
        """0, 1 or `DRAW`, or None if the game goes on."""

    def feature(self, place: tuple[int, ...], content: int, viewer: int) -> Hashable | None:
        """Names the network's input that is on when a player sees this, or is None for no input.

        Where both players' views give the same name, what one learns serves the other.
        """
        return place, content, viewer

    def show(self, board: np.ndarray) -> str:
        """The board in text."""
        rows = board.reshape(-1, board.shape[-1])
        words = [[str(y), *(self.symbols[x] for x in row)] for y, row in enumerate(rows)]
        words.append(["", *map(str, range(rows.shape[1]))])
        width = max(map(len, itertools.chain(*words)))
        return "\n".join(" ".join(word.rjust(width) for word in row) for row in words)

    def name(self, board: np.ndarray, move: int) -> str:
        """What a person types for a move."""
        return str(move)

    def __init__(self) -> None:
        vars(self).update(_prepared(type(self)))

    def draw(self, position: np.ndarray, viewer: int) -> str:
        return self.show(self.board_of(position))

    def name_move(self, position: np.ndarray, move: int) -> str:
        return self.name(self.board_of(position), move)

    def board_of(self, position: np.ndarray) -> np.ndarray:
        return position[:CLOCK].reshape(np.shape(self.board))


@functools.cache
def _prepared(kind: type[Rules]) -> dict[str, Any]:
    """The attributes of a `Game`."""
    game = object.__new__(kind)
    check_board(game)
    games = check_rules(game)  # first, since Python's errors are easier to read than Numba's
    game.start = np.array([*np.ravel(kind.board), 0, 0], np.int8)
    game.inputs = _inputs(game)
    game.material = np.zeros(game.inputs.shape[1:], np.float32)
    try:
        vars(game).update(_kernels(kind))
    except numba.NumbaError as error:
        raise Refusal(f"Numba cannot compile the rules of {kind.__name__}. {error}") from None
    check_compiled(game, games)
    return vars(game)


def _inputs(game: Rules) -> np.ndarray:
    numbers: dict[Hashable, int] = {None: -1}
    places, contents = [*np.ndindex(np.shape(game.board))], range(len(game.symbols))
    names = (game.feature(p, c, viewer) for viewer in (0, 1) for p in places for c in contents)
    inputs = np.array([numbers.setdefault(name, len(numbers) - 1) for name in names], np.int32)
    if len(numbers) == 1:
        raise Refusal(f"{type(game).__name__}.feature is always None, so nothing can be seen.")
    return inputs.reshape(2, len(places), -1)


def _jitted(function: Any, compiled: dict[Callable, Any]) -> Any:
    """A copy, whose globals have compiled copies of the functions that it calls."""
    if function not in compiled:
        known, code = {**function.__globals__}, function.__code__
        own = types.FunctionType(code, known, None, function.__defaults__, function.__closure__)
        compiled[function] = numba.njit(own, boundscheck=True, forceinline=True)
        for name in code.co_names:
            if isinstance(known.get(name), types.FunctionType):
                known[name] = _jitted(known[name], compiled)
    return compiled[function]


def _kernels(kind: type[Rules]) -> dict[str, Any]:
    """They are not stored, since that takes a second and could outlive an edit of a constant."""
    compiled: dict[Callable, Any] = {}
    moves, make, winner = (_jitted(each, compiled) for each in (kind.moves, kind.make, kind.winner))
    shape, contents = np.shape(kind.board), len(kind.symbols)

    @numba.njit((numba.types.CPointer(numba.int8),), forceinline=True)
    def board_at(address: Any) -> np.ndarray:
        """Unlike a view, it has a constant shape and no count of references."""
        return numba.carray(address, shape)

    @numba.njit(base.LIST_MOVES, nogil=True)
    def list_moves(position: np.ndarray, out: np.ndarray, only_forcing: bool) -> int:
        count = 0
        if not only_forcing:
            for move in moves(board_at(position.ctypes), np.int64(position[TURN])):
                if count == MAX_MOVES or not 0 <= move <= CODE:
                    raise ValueError("The rules gave over 512 moves, or one beyond 0 to 65,535.")
                out[count] = move
                count += 1
        return count

    @numba.njit(base.PLAY, nogil=True)
    def play(position: np.ndarray, move: int, out: np.ndarray) -> None:
        for index in range(len(position)):
            out[index] = position[index]
        make(board_at(out.ctypes), np.int64(position[TURN]), move & CODE)
        for index in range(len(position) + CLOCK):
            if not 0 <= out[index] < contents:
                raise ValueError("A move left a content in a cell that has no symbol.")
        out[CLOCK], out[TURN] = min(position[CLOCK] + 1, HISTORY), 1 - position[TURN]

    @numba.njit(base.STATUS, nogil=True)
    def status(position: np.ndarray, room: np.ndarray) -> int:
        board, player = board_at(position.ctypes), np.int64(position[TURN])
        found = winner(board, player)
        if found is not None:
            return DRAWN if found == DRAW else WON if found == player else LOST
        for _ in moves(board, player):
            return OPEN
        raise ValueError("A player has no move, but winner() gives None.")

    return {"list_moves": list_moves, "play": play, "status": status}
