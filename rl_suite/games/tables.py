"""A batch of games in progress, with the history that the rule of repetition needs."""

from typing import Any

import numpy as np
from numba import types

from rl_suite.games import base
from rl_suite.games.base import CODE, DRAWN, HISTORY, LOST, MAX_MOVES, TURN, WON, Game, position_key
from rl_suite.games.kernels import kernel

_POSITIONS = types.int8[:, ::1]


class Tables:
    """`histories` holds the keys of each game's earlier positions, the latest first."""

    def __init__(self, game: Game, count: int) -> None:
        self.game = game
        self.positions = np.tile(game.start, (count, 1))
        self.histories = np.zeros((count, HISTORY), np.int64)

    def set_up(self, table: int, position: np.ndarray) -> None:
        self.positions[table], self.histories[table] = position, 0

    def random_moves(self, tables: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _pick(self.game.list_moves, self.positions[tables], rng.random(len(tables)))

    def play(self, tables: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Makes legal moves. Returns which games they end, and the first player's 1, 0 or -1."""
        rules = (self.game.play, self.game.status)
        status = _play(*rules, self.positions, self.histories, tables, moves.astype(np.int32))
        movers = 1.0 * (status == WON) - (status == LOST)
        return status >= LOST, movers * (1 - 2 * self.positions[tables, TURN]) + 0.0


def random_opening(
    game: Game, plies: int, rng: np.random.Generator
) -> tuple[list[int], np.ndarray]:
    """Random moves and where they lead. They stop short of one that would end the game."""
    moves, position = [], game.start
    for _ in range(plies):
        legal = game.legal(position)
        move = legal[rng.integers(len(legal))]
        if game.is_over(after := game.after(position, move)):
            break
        moves.append(move)
        position = after
    return moves, position


@kernel(base.MOVES(types.FunctionType(base.LIST_MOVES), _POSITIONS, types.float64[::1]), True)
def _pick(list_moves: Any, positions: np.ndarray, draws: np.ndarray) -> np.ndarray:
    moves, picked = np.empty(MAX_MOVES, np.int32), np.empty(len(positions), np.int32)
    for table in range(len(positions)):
        picked[table] = moves[int(draws[table] * list_moves(positions[table], moves, False))] & CODE
    return picked


@kernel(
    types.int64[::1](
        types.FunctionType(base.PLAY),
        types.FunctionType(base.STATUS),
        _POSITIONS,
        types.int64[:, ::1],
        types.int64[::1],
        base.MOVES,
    ),
    allocates=True,
)
def _play(
    play: Any,
    status: Any,
    positions: np.ndarray,
    histories: np.ndarray,
    tables: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    room, statuses = np.empty(MAX_MOVES, np.int32), np.empty(len(tables), np.int64)
    for index, table in enumerate(tables):
        position, history = positions[table], histories[table]
        for age in range(HISTORY - 1, 0, -1):
            history[age] = history[age - 1]
        history[0] = position_key(position)
        play(position.copy(), moves[index], position)
        key, repeats = position_key(position), 0
        for earlier in history:
            repeats += earlier == key
        statuses[index] = DRAWN if repeats >= 2 else status(position, room)
    return statuses
