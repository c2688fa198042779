"""Which squares chess pieces attack, as sets of `bits`.

Cells 0 to 63 of a position are the squares from a1 to h8. They hold 0, or a piece's type plus 6
if it is black.
"""

import numpy as np

from rl_suite.games.bits import highest, holding, lowest
from rl_suite.games.kernels import kernel

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)


def _paths(steps: list[tuple[int, int]], reach: int) -> np.ndarray:
    """[square, direction, distance]: the squares passed, and then -1."""
    paths = np.full((64, len(steps), reach + 1), -1, np.int8)
    for square, direction, distance in np.ndindex(64, len(steps), reach):
        file = square % 8 + steps[direction][0] * (distance + 1)
        rank = square // 8 + steps[direction][1] * (distance + 1)
        if 0 <= file < 8 and 0 <= rank < 8:
            paths[square, direction, distance] = 8 * rank + file
    return paths


def _sets(squares: np.ndarray) -> np.ndarray:
    """The squares along the last axis, as one set."""
    each = np.where(squares >= 0, np.left_shift(1, squares, dtype=np.int64), 0)
    return np.ascontiguousarray(np.bitwise_or.reduce(each, axis=-1))


def _between() -> np.ndarray:
    sets = np.zeros((64, 64), np.int64)
    for distance in range(7):
        origins, ways = np.nonzero(RAYS[:, :, distance] >= 0)
        sets[origins, RAYS[origins, ways, distance]] = _sets(RAYS[origins, ways, :distance])
    return sets


# Four straight directions, then the two in which white pawns take, and then Black's two.
RAYS = _paths([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)], 7)
JUMPS = _paths([(f, r) for f in (-2, -1, 1, 2) for r in (-2, -1, 1, 2) if (f + r) % 2], 1)

KNIGHT_ATTACKS, KING_ATTACKS = _sets(JUMPS[:, :, 0]), _sets(RAYS[:, :, 0])
PAWN_ATTACKS = _sets(np.stack([RAYS[:, 4:6, 0], RAYS[:, 6:8, 0]]))
"""[side, square]."""
BETWEEN = _between()
"""[square, square]: empty unless the two are in line."""
LINES = _sets(RAYS.reshape(64, -1))
"""[square]: all that are in line with it."""
_RAY_SETS = _sets(RAYS)


@kernel(inline=True)
def type_of(piece: int) -> int:
    return piece - 6 if piece > 6 else piece


@kernel(inline=True)
def _line(square: int, occupied: int, up: int, down: int) -> int:
    """Two rays, each as far as its first piece. No ray goes on from h8 up or from a1 down."""
    upper, lower = _RAY_SETS[square & 63, up], _RAY_SETS[square & 63, down]
    upper ^= _RAY_SETS[lowest(upper & occupied | 1 << 63), up]
    return upper | lower ^ _RAY_SETS[highest(lower & occupied | 1), down]


@kernel(inline=True)
def straight(square: int, occupied: int) -> int:
    return _line(square, occupied, 0, 1) | _line(square, occupied, 2, 3)


@kernel(inline=True)
def diagonal(square: int, occupied: int) -> int:
    return _line(square, occupied, 4, 7) | _line(square, occupied, 5, 6)


@kernel(inline=True)
def sliders(p: np.ndarray, square: int, by: int, occupied: int) -> int:
    """The bishops, rooks and queens of a side that attack a square, if only `occupied` blocks."""
    queens = holding(p, QUEEN + 6 * by)
    rooks, bishops = queens | holding(p, ROOK + 6 * by), queens | holding(p, BISHOP + 6 * by)
    return straight(square, occupied) & rooks | diagonal(square, occupied) & bishops


@kernel()
def attackers(p: np.ndarray, square: int, by: int, occupied: int) -> int:
    """The pieces of a side that attack a square, as if only those on `occupied` were there."""
    return occupied & (
        sliders(p, square, by, occupied)
        | KNIGHT_ATTACKS[square] & holding(p, KNIGHT + 6 * by)
        | KING_ATTACKS[square] & holding(p, KING + 6 * by)
        | PAWN_ATTACKS[1 - by, square] & holding(p, PAWN + 6 * by)
    )
