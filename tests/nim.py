"""Nim: take one stone or two, and whoever takes the last wins. The one cell holds the stones."""

import numpy as np

from rl_suite.games import base
from rl_suite.games.base import CODE, LOST, OPEN, TURN, Game
from rl_suite.games.kernels import kernel

STONES = 10
NIM = ("env=tictactoe", "env.rules=nim.Nim", "algo=td_leaf", "network.hidden=[32]")


@kernel(base.LIST_MOVES)
def list_moves(position, out, only_forcing):
    out[0], out[1] = 1, 2
    return 0 if only_forcing else min(position[0], 2)


@kernel(base.PLAY)
def play(position, move, out):
    out[0], out[1], out[TURN] = position[0] - (move & CODE), 0, 1 - position[TURN]


@kernel(base.STATUS)
def status(position, moves):
    return OPEN if position[0] else LOST


class Nim(Game):
    list_moves, play, status = map(staticmethod, (list_moves, play, status))
    longest = STONES

    def __init__(self):
        self.start = np.array([STONES, 0, 0], np.int8)
        self.inputs = np.tile(np.arange(STONES + 1, dtype=np.int32), (2, 1, 1))
        self.material = np.zeros((1, STONES + 1), np.float32)

    def draw(self, position, viewer):
        return "o" * position[0]

    def name_move(self, position, move):
        return str(move)
