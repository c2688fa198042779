"""The rules of chess, compiled.

Cells 0 to 63 are the squares from a1 to h8. They hold 0, or a piece's type plus 6 if it is black.
A move's code is `origin | target << 6 | promotion << 12`, and castling is the king's move.
"""

import numpy as np

from rl_suite.games import base
from rl_suite.games.base import CLOCK, DRAWN, FORCED, LOST, OPEN, TURN, URGENCY
from rl_suite.games.kernels import kernel

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)

CASTLING, EN_PASSANT, KINGS, SIZE = 64, 65, 66, 70
"""Cells after the squares: a bit for each of `CORNERS`, the square where a pawn can legally take
en passant (or 0), and each king's square."""

CORNERS = (7, 0, 63, 56)
FIFTY_MOVES = 100

_ALL, _FORCING, _ANY = range(3)
_NOWHERE = -1


def _paths(steps: list[tuple[int, int]], reach: int) -> np.ndarray:
    """[square, direction, distance]: the squares passed, and then `_NOWHERE`."""
    paths = np.full((64, len(steps), reach + 1), _NOWHERE, np.int8)
    for square, direction, distance in np.ndindex(64, len(steps), reach):
        file = square % 8 + steps[direction][0] * (distance + 1)
        rank = square // 8 + steps[direction][1] * (distance + 1)
        if 0 <= file < 8 and 0 <= rank < 8:
            paths[square, direction, distance] = 8 * rank + file
    return paths


# Four straight directions, then the two in which white pawns take, and then Black's two.
RAYS = _paths([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)], 7)
JUMPS = _paths([(f, r) for f in (-2, -1, 1, 2) for r in (-2, -1, 1, 2) if (f + r) % 2], 1)
_IN_LINE = np.array([np.isin(np.arange(64), rays) for rays in RAYS])
_RIGHTS_KEPT = np.full(64, 15, np.int8)
_RIGHTS_KEPT[[*CORNERS, 4, 60]] = ~np.array([1, 2, 4, 8, 3, 12]) & 15


@kernel()
def type_of(piece: int) -> int:
    return piece - 6 if piece > 6 else piece


@kernel()
def directions(kind: int, side: int) -> tuple[int, int]:
    """The range of directions in which a piece takes."""
    if kind == PAWN:
        return 4 + 2 * side, 6 + 2 * side
    return (4 if kind == BISHOP else 0), (4 if kind == ROOK else 8)


@kernel()
def _is_attacked(p: np.ndarray, square: int, by: int, left: int, entered: int, taken: int) -> bool:
    """As if the other side had moved from `left` to `entered`, emptying `taken` on the way."""
    for direction in range(8):
        there = JUMPS[square, direction, 0]
        if there != _NOWHERE and there != entered and p[there] == KNIGHT + 6 * by:
            return True
        for distance in range(7):
            there = RAYS[square, direction, distance]
            if there == _NOWHERE or there == entered:  # noqa: SIM109
                break
            if not p[there] or there == left or there == taken:  # noqa: SIM109
                continue
            kind = p[there] - 6 * by
            if kind == QUEEN or kind == (ROOK if direction < 4 else BISHOP):
                return True
            if distance == 0 and (kind == KING or (kind == PAWN and direction // 2 == 3 - by)):
                return True
            break
    return False


@kernel()
def _is_check(p: np.ndarray) -> bool:
    return _is_attacked(p, p[KINGS + p[TURN]], 1 - p[TURN], _NOWHERE, _NOWHERE, _NOWHERE)


@kernel()
def _is_safe(p: np.ndarray, origin: int, target: int, taken: int, check: bool) -> bool:
    king = p[KINGS + p[TURN]]
    if origin == king:
        return not _is_attacked(p, target, 1 - p[TURN], origin, _NOWHERE, _NOWHERE)
    if not check and taken == target and not _IN_LINE[king, origin]:
        return True
    return not _is_attacked(p, king, 1 - p[TURN], origin, target, taken)


@kernel()
def _add(p: np.ndarray, out: np.ndarray, count: int, origin: int, target: int, victim: int) -> int:
    """Captures go by the most valuable victim, and then the least valuable attacker."""
    urgency = 8 * victim + KING - type_of(p[origin]) if victim else 0
    out[count] = origin | target << 6 | urgency << URGENCY
    return count + 1


@kernel()
def _pawn_moves(
    p: np.ndarray, out: np.ndarray, count: int, origin: int, mode: int, check: bool
) -> int:
    side = p[TURN]
    step = 8 - 16 * side
    ahead = origin + step
    promotes = ahead < 8 or ahead >= 56
    for option in range(4):
        victim = 0
        if option < 2:
            target = taken = np.int64(RAYS[origin, 4 + 2 * side + option, 0])
            if target == _NOWHERE:
                continue
            if target and target == p[EN_PASSANT]:
                taken = target - step
            if not p[taken] or (p[taken] > 6) == side:
                continue
            victim = type_of(p[taken])
        else:
            target = taken = ahead + step * (option - 2)
            if p[ahead] or (mode == _FORCING and not promotes):
                break
            if option == 3 and (origin // 8 != 1 + 5 * side or p[target]):
                break
        if not _is_safe(p, origin, target, taken, check):
            continue
        count = _add(p, out, count, origin, target, victim)
        if promotes:
            for kind in range(KNIGHT, KNIGHT if mode == _FORCING else QUEEN):
                out[count] = origin | target << 6 | kind << 12
                count += 1
            first = count - 1 if mode == _FORCING else count - 4
            out[first] += QUEEN << 12 | 8 * QUEEN << URGENCY
    return count


@kernel()
def _castlings(p: np.ndarray, out: np.ndarray, count: int) -> int:
    side = p[TURN]
    king = np.int64(p[KINGS + side])
    for wing in range(2):
        step = 1 - 2 * wing
        if (
            p[CASTLING] >> (2 * side + wing) & 1
            and not (p[king + step] or p[king + 2 * step] or (wing and p[king - 3]))
            and _is_safe(p, king, king + step, king + step, False)
            and _is_safe(p, king, king + 2 * step, king + 2 * step, False)
        ):
            count = _add(p, out, count, king, king + 2 * step, 0)
    return count


@kernel()
def _generate(p: np.ndarray, out: np.ndarray, mode: int, check: bool) -> int:
    side, count = p[TURN], 0
    for origin in range(64):
        kind = p[origin] - 6 * side
        if not PAWN <= kind <= KING:
            continue
        if kind == PAWN:
            count = _pawn_moves(p, out, count, origin, mode, check)
        else:
            for direction in range(*directions(kind, side)):
                for distance in range(1 if kind in (KNIGHT, KING) else 7):
                    target = np.int64(
                        JUMPS[origin, direction, 0]
                        if kind == KNIGHT
                        else RAYS[origin, direction, distance]
                    )
                    if target == _NOWHERE or (p[target] and (p[target] > 6) == side):
                        break
                    victim = type_of(p[target])
                    if (victim or mode != _FORCING) and _is_safe(p, origin, target, target, check):
                        count = _add(p, out, count, origin, target, victim)
                    if victim:
                        break
        if count and mode == _ANY:
            return count
    return _castlings(p, out, count) if mode == _ALL and not check else count


@kernel(base.LIST_MOVES)
def list_moves(p: np.ndarray, out: np.ndarray, only_forcing: bool) -> int:
    """Captures and promotions to a queen are forcing."""
    return _generate(p, out, _FORCING if only_forcing else _ALL, _is_check(p))


@kernel(base.PLAY)
def play(p: np.ndarray, move: int, out: np.ndarray) -> None:
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    side, kind = p[TURN], type_of(p[origin])
    for index in range(SIZE):
        out[index] = p[index]
    out[origin], out[target] = 0, promotion + 6 * side if promotion else p[origin]
    out[CASTLING] &= _RIGHTS_KEPT[origin] & _RIGHTS_KEPT[target]
    out[CLOCK] = 0 if kind == PAWN or p[target] else min(p[CLOCK] + 1, FIFTY_MOVES)
    out[EN_PASSANT], out[TURN] = 0, 1 - side
    passed = (origin + target) // 2
    if kind == KING:
        out[KINGS + side] = target
        if abs(target - origin) == 2:
            out[target + 1 if target > origin else target - 2], out[passed] = 0, ROOK + 6 * side
    elif kind == PAWN and target and target == p[EN_PASSANT]:
        out[target ^ 8] = 0
    elif kind == PAWN and abs(target - origin) == 16:
        for direction in range(*directions(PAWN, side)):
            taker = np.int64(RAYS[passed, direction, 0])
            is_pawn = taker != _NOWHERE and out[taker] == PAWN + 6 * (1 - side)
            if is_pawn and _is_safe(out, taker, passed, target, True):
                out[EN_PASSANT] = passed


@kernel()
def _nobody_can_mate(p: np.ndarray) -> bool:
    """Besides the kings there is at most one knight, or there are only bishops of one colour."""
    knights = colours = 0
    for square in range(64):
        kind = type_of(p[square])
        if kind in (PAWN, ROOK, QUEEN):
            return False
        knights += kind == KNIGHT
        colours |= (kind == BISHOP) << (square + square // 8) % 2
    return knights + (colours & 1) + (colours >> 1) <= 1


@kernel(base.STATUS)
def status(p: np.ndarray, moves: np.ndarray) -> int:
    check = _is_check(p)
    if not _generate(p, moves, np.int64(_ANY), check):
        return LOST if check else DRAWN
    if p[CLOCK] >= FIFTY_MOVES or _nobody_can_mate(p):
        return DRAWN
    return FORCED if check else OPEN
