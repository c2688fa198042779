"""The rules of chess, compiled. `chess_attacks` says what the squares hold.

A move's code is `origin | target << 6 | promotion << 12`, and castling is the king's move.
"""

import numpy as np

from rl_suite.games import base
from rl_suite.games.base import CLOCK, DRAWN, FORCED, LOST, OPEN, TURN, URGENCY
from rl_suite.games.bits import above, holding, lowest, pop
from rl_suite.games.chess_attacks import (
    BETWEEN,
    BISHOP,
    JUMPS,
    KING,
    KING_ATTACKS,
    KNIGHT,
    KNIGHT_ATTACKS,
    LINES,
    PAWN,
    PAWN_ATTACKS,
    QUEEN,
    RAYS,
    ROOK,
    attackers,
    diagonal,
    sliders,
    straight,
    type_of,
)
from rl_suite.games.kernels import kernel

CASTLING, EN_PASSANT, KINGS, SIZE = 64, 65, 66, 70
"""Cells after the squares: a bit for each of `CORNERS`, the square where a pawn can legally take
en passant (or 0), and each king's square."""

CORNERS = (7, 0, 63, 56)
FIFTY_MOVES = 100
PAWNS = (1, 3, 3, 5, 9, 0)
"""What each type of piece is worth."""

_ALL, _FORCING, _ANY = range(3)
_WORTH = np.array([0, *PAWNS])
_LIGHT_SQUARES = 0x55AA55AA55AA55AA
_BEARINGS = np.zeros((64, 65), np.int8)
_BEARINGS[np.arange(64)[:, None], RAYS.reshape(64, -1)] = np.arange(64)
_BEARINGS[np.arange(64)[:, None], JUMPS[:, :, 0]] = np.arange(8)
_RIGHTS_KEPT = np.full(64, 15, np.int8)
_RIGHTS_KEPT[[*CORNERS, 4, 60]] = ~np.array([1, 2, 4, 8, 3, 12]) & 15


@kernel(inline=True)
def _pieces(p: np.ndarray, side: int) -> int:
    return above(p, 6) if side else above(p, 0) ^ above(p, 6)


@kernel(inline=True)
def _both(p: np.ndarray, kind: int) -> int:
    return holding(p, kind) | holding(p, kind + 6)


@kernel(inline=True)
def _checkers(p: np.ndarray) -> int:
    side = np.int64(p[TURN])
    return attackers(p, np.int64(p[KINGS + side]), 1 - side, above(p, 0))


@kernel()
def _is_safe(p: np.ndarray, origin: int, target: int, taken: int) -> bool:
    """Whether the mover's king is out of check after a move that empties the square `taken`."""
    side, king = np.int64(p[TURN]), np.int64(p[KINGS + p[TURN]])
    occupied = above(p, 0) & ~(1 << origin | 1 << taken) | 1 << target
    threats = attackers(p, target if origin == king else king, 1 - side, occupied)
    return not threats & ~(1 << target)


@kernel(inline=True)
def _pinned(p: np.ndarray, side: int, king: int) -> int:
    """The pieces that may be pinned: all that stand between the king and a slider."""
    snipers, between = sliders(p, king, 1 - side, _pieces(p, 1 - side)), 0
    while snipers:
        square, snipers = pop(snipers)
        between |= BETWEEN[king, square]
    return between


@kernel(inline=True)
def _reach(kind: int, origin: int, side: int, occupied: int) -> int:
    """Where a piece could go, if neither its own side's pieces nor check were in the way."""
    if kind == PAWN:
        step = 8 - 16 * side
        ahead = 1 << (origin + step) & ~occupied
        if ahead and origin >> 3 == 1 + 5 * side:
            ahead |= 1 << (origin + 2 * step) & ~occupied
        return ahead | PAWN_ATTACKS[side, origin] & occupied
    if kind == KNIGHT:
        return KNIGHT_ATTACKS[origin]
    if kind == KING:
        return KING_ATTACKS[origin]
    lines = 0 if kind == BISHOP else straight(origin, occupied)
    return lines if kind == ROOK else lines | diagonal(origin, occupied)


@kernel(inline=True)
def _listed(kind: int, origin: int, target: int, victim: int) -> int:
    """Captures go by the most valuable victim, and then the least valuable attacker."""
    return origin | target << 6 | (8 * victim + KING - kind if victim else 0) << URGENCY


@kernel()
def _generate(p: np.ndarray, out: np.ndarray, mode: int, checkers: int) -> int:
    side, count = np.int64(p[TURN]), 0
    king, occupied, own = np.int64(p[KINGS + side]), above(p, 0), _pieces(p, side)
    doubtful = (
        ~0 if checkers else 1 << king | (LINES[king] if mode == _ANY else _pinned(p, side, king))
    )
    answers = checkers | BETWEEN[king, lowest(checkers)] if checkers else ~0
    for kind in range(PAWN, KING + 1):
        origins = holding(p, kind + 6 * side)
        while origins:
            origin, origins = pop(origins)
            promotes = kind == PAWN and origin >> 3 == 6 - 5 * side
            targets = _reach(kind, origin, side, occupied) & ~own
            targets &= ~0 if kind == KING else answers
            targets &= occupied if mode == _FORCING and not promotes else ~0
            while targets:
                target, targets = pop(targets)
                if doubtful >> origin & 1 and not _is_safe(p, origin, target, target):
                    continue
                if mode == _ANY:
                    return 1
                out[count] = _listed(kind, origin, target, type_of(p[target]))
                count += 1
                if promotes:
                    out[count - 1] += QUEEN << 12 | 8 * QUEEN << URGENCY
                    for lesser in range(KNIGHT, KNIGHT if mode == _FORCING else QUEEN):
                        out[count] = origin | target << 6 | lesser << 12
                        count += 1

    passed = np.int64(p[EN_PASSANT])
    origins = PAWN_ATTACKS[1 - side, passed] & holding(p, PAWN + 6 * side) if passed else 0
    while origins:
        origin, origins = pop(origins)
        if _is_safe(p, origin, passed, passed ^ 8):
            out[count] = _listed(PAWN, origin, passed, PAWN)
            count += 1

    for wing in range(2 if mode == _ALL and not checkers else 0):
        step = 1 - 2 * wing
        if (
            p[CASTLING] >> (2 * side + wing) & 1
            and not (p[king + step] or p[king + 2 * step] or (wing and p[king - 3]))
            and _is_safe(p, king, king + step, king + step)
            and _is_safe(p, king, king + 2 * step, king + 2 * step)
        ):
            out[count] = king | (king + 2 * step) << 6
            count += 1
    return count


@kernel(base.LIST_MOVES)
def quick_moves(p: np.ndarray, out: np.ndarray, only_forcing: bool) -> int:
    """Captures and promotions to a queen are forcing."""
    return _generate(p, out, _FORCING if only_forcing else _ALL, _checkers(p))


@kernel(inline=True)
def _place(p: np.ndarray, move: int) -> int:
    origin, target, kind = move & 63, move >> 6 & 63, type_of(p[move & 63])
    if kind == KING and abs(target - origin) == 2:
        return (64 << 8) - target
    return (
        origin << 8 | _BEARINGS[origin, target] | (kind == PAWN and not (origin ^ target) & 7) << 7
    )


@kernel(base.LIST_MOVES)
def list_moves(p: np.ndarray, out: np.ndarray, only_forcing: bool) -> int:
    """By origin, direction and distance, with a pawn's captures first and castling last.

    Seeded matches draw moves by their place, so with another order stored ones would not repeat.
    """
    count = quick_moves(p, out, only_forcing)
    for index in range(count):
        move, place = out[index], _place(p, out[index])
        while index and _place(p, out[index - 1]) > place:
            out[index] = out[index - 1]
            index -= 1
        out[index] = move
    return count


@kernel(base.PLAY)
def play(p: np.ndarray, move: int, out: np.ndarray) -> None:
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    side, kind = p[TURN], type_of(p[origin])
    for index in range(SIZE):
        out[index] = p[index]
    out[EN_PASSANT], out[TURN] = 0, 1 - side
    out[origin], out[target] = 0, promotion + 6 * side if promotion else p[origin]
    out[CASTLING] &= _RIGHTS_KEPT[origin] & _RIGHTS_KEPT[target]
    out[CLOCK] = 0 if kind == PAWN or p[target] else min(p[CLOCK] + 1, FIFTY_MOVES)
    passed = (origin + target) // 2
    if kind == KING:
        out[KINGS + side] = target
        if abs(target - origin) == 2:
            out[target + 1 if target > origin else target - 2], out[passed] = 0, ROOK + 6 * side
    elif kind == PAWN and target and target == p[EN_PASSANT]:
        out[target ^ 8] = 0
    elif kind == PAWN and abs(target - origin) == 16:
        takers = PAWN_ATTACKS[side, passed] & holding(p, PAWN + 6 * (1 - side))
        while takers:
            taker, takers = pop(takers)
            if _is_safe(out, taker, passed, target):
                out[EN_PASSANT] = passed


@kernel(base.PASSES)
def passes(p: np.ndarray, out: np.ndarray) -> bool:
    """A side with only pawns is often in zugzwang. No repetition reaches back across a pass."""
    side = np.int64(p[TURN])
    for index in range(SIZE):
        out[index] = p[index]
    out[EN_PASSANT], out[CLOCK], out[TURN] = 0, 0, 1 - side
    return _pieces(p, side) & ~_both(p, PAWN) & ~_both(p, KING) != 0


@kernel(inline=True)
def _nobody_can_mate(p: np.ndarray) -> bool:
    """Besides the kings there is at most one knight, or there are only bishops of one colour."""
    if _both(p, PAWN) or _both(p, ROOK) or _both(p, QUEEN):
        return False
    knights, bishops = _both(p, KNIGHT), _both(p, BISHOP)
    if knights:
        return not bishops and not pop(knights)[1]
    return not (bishops & _LIGHT_SQUARES and bishops & ~_LIGHT_SQUARES)


@kernel(base.STATUS)
def status(p: np.ndarray, moves: np.ndarray) -> int:
    checkers = _checkers(p)
    if not _generate(p, moves, np.int64(_ANY), checkers):
        return LOST if checkers else DRAWN
    if p[CLOCK] >= FIFTY_MOVES or _nobody_can_mate(p):
        return DRAWN
    return FORCED if checkers else OPEN


@kernel(base.LOSES)
def loses(p: np.ndarray, move: int, pawns: float) -> bool:
    """Each side takes on the move's square with its cheapest piece, for as long as that pays."""
    origin, target, mover = move & 63, move >> 6 & 63, np.int64(p[TURN])
    at_stake, side = int(type_of(p[origin])), mover
    if move >> 12 & 7 or (at_stake == PAWN and target == p[EN_PASSANT]):
        return False
    occupied, lead = above(p, 0) ^ 1 << origin, pawns + _WORTH[type_of(p[target])]
    while (lead >= 0) == (side == mover):  # whoever took last is content, so the other tries
        side = 1 - side
        takers = attackers(p, target, side, occupied)
        if not takers:
            break
        if at_stake == KING:  # which may not take a defended piece
            return side != mover
        lead += _WORTH[at_stake] if side == mover else -_WORTH[at_stake]
        at_stake = PAWN
        while not takers & holding(p, at_stake + 6 * side):
            at_stake += 1
        occupied ^= 1 << lowest(takers & holding(p, at_stake + 6 * side))
    return lead < 0
