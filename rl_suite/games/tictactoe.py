"""Tic-tac-toe. Cells run from a1 to c3, and hold nothing (0), X (1) or O (2)."""

import numpy as np

from rl_suite.games import base
from rl_suite.games.base import CODE, DRAWN, LOST, OPEN, TURN, Game
from rl_suite.games.kernels import kernel

_GRID = np.arange(9).reshape(3, 3)
_LINES = np.array([*_GRID, *_GRID.T, _GRID.diagonal(), _GRID[::-1].diagonal()])


@kernel(base.LIST_MOVES)
def list_moves(position: np.ndarray, out: np.ndarray, only_forcing: bool) -> int:
    count = 0
    for cell in range(0 if only_forcing else 9):
        if not position[cell]:
            out[count] = cell
            count += 1
    return count


@kernel(base.PLAY)
def play(position: np.ndarray, move: int, out: np.ndarray) -> None:
    for index in range(len(position)):
        out[index] = position[index]
    out[move & CODE] = 1 + position[TURN]
    out[TURN] = 1 - position[TURN]


@kernel(base.STATUS)
def status(position: np.ndarray, moves: np.ndarray) -> int:
    theirs = 2 - position[TURN]
    for line in _LINES:
        if position[line[0]] == position[line[1]] == position[line[2]] == theirs:
            return LOST
    return OPEN if list_moves(position, moves, False) else DRAWN


class TicTacToe(Game):
    list_moves, play, status = map(staticmethod, (list_moves, play, status))
    longest = 9
    sides = ("x", "o")

    def __init__(self) -> None:
        self.start = np.zeros(11, np.int8)
        planes = np.arange(27, dtype=np.int32).reshape(9, 3)  # empty, one's own, the other's
        self.inputs = np.ascontiguousarray([planes, planes[:, [0, 2, 1]]])
        self.material = np.zeros((9, 3), np.float32)

    def draw(self, position: np.ndarray, viewer: int) -> str:
        rows = (" ".join(".XO"[mark] for mark in position[row]) for row in _GRID[::-1])
        return "\n".join([*(f"{3 - index} {row}" for index, row in enumerate(rows)), "  a b c"])

    def name_move(self, position: np.ndarray, move: int) -> str:
        return f"{'abc'[move % 3]}{move // 3 + 1}"
