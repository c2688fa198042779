"""The classic dense features of a chess position, after Lai (2015), with castling rights.

Each side has 16 slots: its king, queen, rooks, bishops, knights and pawns. A promoted piece takes
a pawn's. A slot holds the file, the rank, the cheapest defender, the cheapest attacker and the
mobility, all 0 if it is empty. Then come the turn, ten counts of pieces and four rights.
"""

import numpy as np

from rl_suite.games import base
from rl_suite.games.base import TURN
from rl_suite.games.chess_attacks import BISHOP, JUMPS, KING, KNIGHT, PAWN, RAYS, ROOK, type_of
from rl_suite.games.chess_rules import CASTLING
from rl_suite.games.kernels import kernel

SUMMARY_SIZE = 32 * 5 + 1 + 10 + 4

_FIRST_SLOT = np.array([0, 8, 6, 4, 2, 1, 0])
_SLOTS = np.array([0, 8, 2, 2, 2, 1, 1])


@kernel()
def _directions(kind: int, side: int) -> tuple[int, int]:
    """The range of directions in which a piece takes."""
    if kind == PAWN:
        return 4 + 2 * side, 6 + 2 * side
    return (4 if kind == BISHOP else 0), (4 if kind == ROOK else 8)


@kernel(base.SUMMARIZE, allocates=True)
def summarize(p: np.ndarray, out: np.ndarray) -> None:
    cheapness, mobility = np.zeros((2, 64)), np.zeros(64)
    for square in range(64):
        kind, side = type_of(p[square]), int(p[square] > 6)
        for direction in range(*_directions(kind, side)):
            for distance in range(0 if not kind else 1 if kind in (PAWN, KNIGHT, KING) else 7):
                there = (JUMPS if kind == KNIGHT else RAYS)[square, direction, distance]
                if there < 0:
                    break
                cheapness[side, there] = max(cheapness[side, there], (7 - kind) / 6)
                mobility[square] += not p[there] or (p[there] > 6) != side
                if p[there]:
                    break

    out[:] = 0
    counts, pawn_slots = np.zeros((2, 7), np.int64), np.zeros(2, np.int64)
    for square in range(64):
        if not p[square]:
            continue
        kind, side = type_of(p[square]), int(p[square] > 6)
        slot = _FIRST_SLOT[kind] + counts[side, kind]
        if kind == PAWN or counts[side, kind] >= _SLOTS[kind]:
            slot = min(_FIRST_SLOT[PAWN] + pawn_slots[side], 15)
            pawn_slots[side] += 1
        counts[side, kind] += 1
        own = out[5 * (16 * side + slot) :]
        own[0], own[1] = (square % 8 + 1) / 8, (square // 8 + 1) / 8
        own[2], own[3] = cheapness[side, square], cheapness[1 - side, square]
        own[4] = mobility[square] / 14
        if kind != KING:
            out[160 + 5 * side + kind] = counts[side, kind] / _SLOTS[kind]
    out[160] = 1 - 2 * p[TURN]
    for right in range(4):
        out[171 + right] = p[CASTLING] >> right & 1
