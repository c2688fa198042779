"""Alpha-beta with iterative deepening, a transposition table, killer moves and quiescence.

Nothing is pruned that could change the result, so a score is the minimax value of its tree. It
comes with the leaf that it is the score of.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from rl_suite.games import base
from rl_suite.games.base import (
    CLOCK,
    CODE,
    DRAWN,
    FORCED,
    HISTORY,
    LOST,
    MAX_MOVES,
    OPEN,
    URGENCY,
    position_key,
)
from rl_suite.games.kernels import kernel
from rl_suite.search.evaluation import MAX_PLY, NETWORK, Network, copy, enter, enter_root, evaluate

WIN = 1000.0
"""A win scores this, less the plies to it."""

EVALUATED, LIMIT, STOP, QUIESCENCE, ROOT_MOVES, BEST, ROUND, FIRST_ROUND, REPEATS = range(9)
"""The registers. A round is one depth of one search."""

_KEY, _ROUND, _DEPTH, _BOUND, _MOVE = range(5)
_EXACT, _LOWER, _UPPER = range(3)
_KILLER, _HINT = 1, 0x7FFF


class Workspace(NamedTuple):
    registers: np.ndarray
    positions: np.ndarray
    leaves: np.ndarray
    """For each ply the best line's leaf, and a flag that the game is over there."""
    keys: np.ndarray
    """Of the game's history, and then of the line being searched."""
    moves: np.ndarray
    killers: np.ndarray
    entries: np.ndarray
    entry_scores: np.ndarray
    entry_leaves: np.ndarray

    @classmethod
    def blank(cls, size: int, entries: int) -> "Workspace":
        plies = MAX_PLY + 1
        return cls(
            registers=np.zeros(9, np.int64),
            positions=np.zeros((plies, size), np.int8),
            leaves=np.zeros((plies, size + 1), np.int8),
            keys=np.zeros(HISTORY + plies, np.int64),
            moves=np.zeros((plies, MAX_MOVES), np.int32),
            killers=np.zeros((plies, 2), np.int32),
            entries=np.zeros((entries, 5), np.int64),
            entry_scores=np.zeros(entries, np.float64),
            entry_leaves=np.zeros((entries, size + 1), np.int8),
        )


_ROWS, _INTEGERS = types.int8[:, ::1], types.int64[::1]
_WORKSPACE = types.NamedTuple(
    [
        *(_INTEGERS, _ROWS, _ROWS, _INTEGERS, types.int32[:, ::1], types.int32[:, ::1]),
        *(types.int64[:, ::1], types.float64[::1], _ROWS),
    ],
    Workspace,
)
_RULES = map(types.FunctionType, (base.LIST_MOVES, base.PLAY, base.STATUS, base.SUMMARIZE))
_SETTING = (*_RULES, NETWORK, _WORKSPACE)


@kernel()
def _end_line(work: Workspace, ply: int, over: bool) -> None:
    copy(work.leaves[ply], work.positions[ply])
    work.leaves[ply, -1] = over


@kernel()
def _repeats(work: Workspace, ply: int) -> bool:
    """One repetition is a draw here: what was best once would be best again."""
    now = HISTORY + ply
    for back in range(4, min(work.positions[ply, CLOCK], HISTORY) + 1, 2):
        if work.keys[now - back] == work.keys[now]:
            work.registers[REPEATS] += 1
            return True
    return False


@kernel()
def _order(moves: np.ndarray, hint: int, killers: np.ndarray) -> None:
    for index in range(len(moves)):
        move = moves[index]
        if move & CODE == hint:
            move |= _HINT << URGENCY
        elif move == killers[0] or move == killers[1]:
            move |= _KILLER << URGENCY
        while index and moves[index - 1] >> URGENCY < move >> URGENCY:
            moves[index] = moves[index - 1]
            index -= 1
        moves[index] = move


@kernel()
def _must_stop(registers: np.ndarray) -> bool:
    """The first round always ends, so that there is a move to give."""
    is_spent = registers[STOP] != 0 or registers[EVALUATED] >= registers[LIMIT]
    return is_spent and registers[ROUND] > registers[FIRST_ROUND]


@kernel(types.float64(*_SETTING, types.int64, types.int64, types.float64, types.float64))
def _search(
    list_moves: Any,
    play: Any,
    status: Any,
    summarize: Any,
    net: Network,
    work: Workspace,
    ply: int,
    depth: int,
    alpha: float,
    beta: float,
) -> float:
    """The score of the position at `ply`, or a bound on it if that is outside (alpha, beta)."""
    position, moves, registers = work.positions[ply], work.moves[ply], work.registers
    key = work.keys[HISTORY + ply] = position_key(position)
    state = OPEN
    if ply:
        state = DRAWN if _repeats(work, ply) else status(position, moves)
        if state >= LOST:
            _end_line(work, ply, np.bool_(True))
            return ply - WIN if state == LOST else 0.0
        enter(net, ply, work.positions[ply - 1], position)

    best, best_move, hint, slot = -2 * WIN, -1, -1, -1
    at_cap = depth <= -registers[QUIESCENCE] or ply == MAX_PLY
    is_quiet = at_cap or (depth <= 0 and state != FORCED)
    if is_quiet:  # the player may stand pat
        best = evaluate(summarize, net, ply, position)
        registers[EVALUATED] += 1
        _end_line(work, ply, np.bool_(False))
        if at_cap or best >= beta:
            return best
    elif ply and depth > 0 and len(work.entries):
        slot = (key >> 16) % len(work.entries)
        entry, score = work.entries[slot], work.entry_scores[slot]
        if entry[_KEY] == key and entry[_ROUND] >= registers[FIRST_ROUND]:
            hint, bound = entry[_MOVE], entry[_BOUND]
            # Only an entry of this round and depth is of the same tree, at the same distance.
            if (entry[_ROUND] == registers[ROUND] and entry[_DEPTH] == depth) and (
                bound == _EXACT or (score >= beta if bound == _LOWER else score <= alpha)
            ):
                copy(work.leaves[ply], work.entry_leaves[slot])
                return score

    count = registers[ROOT_MOVES]
    if ply:
        count = list_moves(position, moves, is_quiet)
        _order(moves[:count], hint, work.killers[ply])
    repeats = registers[REPEATS]
    for index in range(count):
        play(position, moves[index], work.positions[ply + 1])
        floor = max(alpha, best)
        score = -_search(
            list_moves, play, status, summarize, net, work, ply + 1, depth - 1, -beta, -floor
        )
        if _must_stop(registers):
            return 0.0
        if score > best:
            best, best_move = score, moves[index] & CODE
            copy(work.leaves[ply], work.leaves[ply + 1])
            if not ply:
                registers[BEST] = index
        if best >= beta:
            if depth > 0 and not moves[index] >> URGENCY:
                work.killers[ply, 0], work.killers[ply, 1] = best_move, work.killers[ply, 0]
            break

    if slot >= 0:
        entry = work.entries[slot]
        entry[_KEY], entry[_ROUND], entry[_MOVE] = key, registers[ROUND], best_move
        entry[_DEPTH] = depth if registers[REPEATS] == repeats else -1  # it hangs on the path
        entry[_BOUND] = _LOWER if best >= beta else _UPPER if best <= alpha else _EXACT
        work.entry_scores[slot] = best
        copy(work.entry_leaves[slot], work.leaves[ply])
    return best


@kernel()
def _shuffle(moves: np.ndarray, seed: int) -> None:
    for index in range(len(moves) - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = (seed >> 33) % (index + 1)
        moves[index], moves[other] = moves[other], moves[index]


@kernel(
    types.void(
        *(*_SETTING, _ROWS, types.int64[:, ::1], _INTEGERS, types.int32[:, ::1], types.int64),
        *(base.MOVES, types.float64[::1], _ROWS, _INTEGERS),
    )
)
def search_each(
    list_moves: Any,
    play: Any,
    status: Any,
    summarize: Any,
    net: Network,
    work: Workspace,
    positions: np.ndarray,
    histories: np.ndarray,
    seeds: np.ndarray,
    only: np.ndarray,
    depth: int,
    best_moves: np.ndarray,
    scores: np.ndarray,
    leaves: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Fills the last four arrays from each position's deepest whole round. See `Searcher`."""
    registers, moves = work.registers, work.moves[0]
    for index in range(len(positions)):
        copy(work.positions[0], positions[index])
        for age in range(HISTORY):
            work.keys[HISTORY - 1 - age] = histories[index, age]
        for ply in range(len(work.killers)):
            work.killers[ply, 0] = work.killers[ply, 1] = -1
        enter_root(net, positions[index])
        registers[ROOT_MOVES] = list_moves(positions[index], moves, False)
        _shuffle(moves[: registers[ROOT_MOVES]], seeds[index] ^ position_key(positions[index]))
        if len(only):
            registers[ROOT_MOVES] = only.shape[1]
            copy(moves, only[index])

        registers[FIRST_ROUND] = registers[ROUND] + 1
        for reach in range(1, depth + 1):
            registers[ROUND] += 1
            registers[BEST] = 0
            score = _search(
                list_moves, play, status, summarize, net, work, 0, reach, -2 * WIN, 2 * WIN
            )
            if _must_stop(registers):
                break
            moves[0], moves[registers[BEST]] = moves[registers[BEST]], moves[0]
            best_moves[index], scores[index], depths[index] = moves[0] & CODE, score, reach
            copy(leaves[index], work.leaves[0])
