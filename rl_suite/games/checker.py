"""Finds the usual mistakes in a game's `Rules`, by playing random games in Python."""

import logging
import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rl_suite.errors import Refusal
from rl_suite.games.base import CODE, DRAWN, LOST, MAX_MOVES, OPEN, TURN, WON
from rl_suite.plugins.user_code import origin

log = logging.getLogger(__name__)

DRAW = -1

MOST_CELLS, MOST_CONTENTS = 1000, 128
PLIES = 2000
"""Games are begun until there have been so many, and none may have more."""


class Ply(NamedTuple):
    board: np.ndarray
    played: list[int]
    """The moves that led to it."""
    winner: int | None
    moves: list[int]


class _Mistake(Exception):
    pass


def check_board(game: Any) -> None:
    name, board = type(game).__name__, np.asarray(getattr(game, "board", []))
    if not (board.ndim and 0 < board.size <= MOST_CELLS and len(game.symbols) <= MOST_CONTENTS):
        raise Refusal(
            f"{name}.board should be an array of 1 to {MOST_CELLS:,} cells, with at most "
            f"{MOST_CONTENTS} symbols."
        )
    if stray := _stray(game, board):
        raise Refusal(f"{name}.board has {stray}.")


def check_rules(game: Any) -> list[list[Ply]]:
    """The games that it played."""
    rng, games = np.random.default_rng(0), list[list[Ply]]()
    while sum(map(len, games)) < PLIES:
        games.append([*_random_game(game, rng)])
    winners = {plies[-1].winner for plies in games}
    if len(games) >= 30 and not winners >= {0, 1}:
        log.warning(
            "In %d random games of %s, player %d never won. Check winner().",
            *(len(games), type(game).__name__, min({0, 1} - winners)),
        )
    return games


def check_compiled(game: Any, games: list[list[Ply]]) -> None:
    """Compiled code has fixed the values of globals, and its whole numbers can overflow."""
    room = np.empty(MAX_MOVES, np.int32)
    for plies in games:
        position = game.start
        for ply in plies:
            position = game.after(position, ply.played[-1]) if ply.played else position
            ends = {None: OPEN, DRAW: DRAWN, int(position[TURN]): WON}
            if not (
                np.array_equal(game.board_of(position), ply.board)
                and game.status(position, room) == ends.get(ply.winner, LOST)
                and (ply.winner is not None or game.legal(position) == ply.moves)
            ):
                mistake = (
                    "its compiled rules differ from those in Python. They must depend on nothing "
                    "but their arguments, and a cell holds at most 127"
                )
                raise _refusal(game, mistake, ply.board, ply.played)


def _random_game(game: Any, rng: np.random.Generator) -> Iterator[Ply]:
    board, played = np.array(game.board, np.int8), list[int]()
    try:
        while True:
            yield (ply := _looked_at(game, board, played))
            if not ply.moves:
                return
            if len(played) == PLIES:
                raise _Mistake(f"a game has not ended after {PLIES:,} plies. End it in a DRAW")
            move = ply.moves[rng.integers(len(ply.moves))]
            board, played = _after(game, board, len(played) % 2, move), [*played, move]
    except _Mistake as mistake:
        raise _refusal(game, str(mistake), board, played) from None
    except Exception as error:
        refusal = _refusal(game, f"the rules raise {type(error).__name__}: {error}", board, played)
        raise Refusal(f"{refusal}{origin(error)}") from None


def _looked_at(game: Any, board: np.ndarray, played: list[int]) -> Ply:
    player, seen = len(played) % 2, board.copy()
    winner = game.winner(seen, player)
    if isinstance(winner, bool | np.bool_) or winner not in (None, 0, 1, DRAW):
        raise _Mistake(f"winner() gives {winner}, and should give 0, 1, DRAW or None")
    moves = [*game.moves(seen, player)] if winner is None else []
    if not np.array_equal(seen, board):
        raise _Mistake("winner() or moves() changes the board")
    if not (moves or played):
        raise _Mistake("the game is over before its first move")
    if not moves and winner is None:
        raise _Mistake("there is no move, but winner() gives None. Give a result, or a pass")
    for move in moves:
        if not (isinstance(move, numbers.Integral) and 0 <= int(move) <= CODE):
            raise _Mistake(f"moves() gives {move}, which is no whole number from 0 to {CODE:,}")
    if len(moves) > MAX_MOVES:
        raise _Mistake(f"moves() gives {len(moves):,} moves, and the most is {MAX_MOVES}")
    names = [game.name(board, move).lower() for move in moves]
    if len({*names}) < len(names):
        raise _Mistake(f"two moves are the same, or have one name: {max(names, key=names.count)}")
    return Ply(board, played, winner, [*map(int, moves)])


def _after(game: Any, board: np.ndarray, player: int, move: int) -> np.ndarray:
    after, again = board.copy(), board.copy()
    if game.make(after, player, move) is not None:
        raise _Mistake("make() returns a value, and should change the board that it is given")
    game.make(again, player, move)
    if not np.array_equal(after, again):
        raise _Mistake(f"the move {move} gives two different boards. The search allows no chance")
    if stray := _stray(game, after):
        raise _Mistake(f"the move {move} leaves {stray}")
    return after


def _stray(game: Any, board: np.ndarray) -> str | None:
    strays = board[~np.isin(board, range(len(game.symbols)))]
    allowed = f"its symbols are for 0 to {len(game.symbols) - 1}"
    return f"{strays[0]} in a cell, but {allowed}" if strays.size else None


def _refusal(game: Any, mistake: str, board: np.ndarray, played: list[int]) -> Refusal:
    moves = " ".join(["..."] * (len(played) > 60) + [*map(str, played[-60:])])
    when = f"after the moves {moves}" if played else "at the start"
    return Refusal(
        f"In {type(game).__name__}, {mistake}. This is {when}, with player {len(played) % 2} to "
        f"move:\n{game.show(board)}"
    )
