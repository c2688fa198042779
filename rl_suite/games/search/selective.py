"""The selective search: it looks further along promising lines, and may overlook others.

Most nodes are scouts, which only ask whether a move beats the best so far. They alone may answer
from the table or by a guess, and a move that they pass is searched again as a principal node. So
the root's score is the network's score of the end of the root's line.

There are no null moves and no reverse futility, which showed no gain in matches.
"""

import enum
from typing import Any

import numba
import numpy as np
from numba import types

from rl_suite.games.base import CODE, FORCED, HISTORY, LOST, MAX_MOVES, OPEN, TURN, URGENCY
from rl_suite.games.kernels import kernel
from rl_suite.games.search import workspace
from rl_suite.games.search.evaluation import MAX_PLY, MAX_SCORE, Network, enter, evaluate
from rl_suite.games.search.rules import PACKED, RULES, unpack
from rl_suite.games.search.workspace import (
    HABITS,
    PLIES,
    WIN,
    Task,
    arrive,
    end_line,
    join_line,
    must_stop,
)


class Technique(enum.IntFlag):
    """Each can be left out, to measure what it gains. With none the search is exact but for its
    table, which may answer with the score of a deeper search."""

    PRINCIPAL_VARIATION = enum.auto()
    LATE_MOVE_REDUCTIONS = enum.auto()
    FUTILITY = enum.auto()
    EXCHANGES = enum.auto()
    HISTORY_ORDERING = enum.auto()
    ASPIRATION = enum.auto()
    CHECK_EXTENSION = enum.auto()


(
    _SCOUTS,
    _REDUCES,
    _SKIPS_FUTILE,
    _TRADES,
    _RECALLS,
    _ASPIRES,
    _EXTENDS,
) = map(int, Technique)

ENTRY = np.dtype(
    [("key", "i8"), ("score", "f4"), ("move", "u2"), ("depth", "i1"), ("bound", "i1")], align=True
)

_YES = np.True_
"""Numba cannot load a stored recursion that was called with a literal."""
_LOWER, _UPPER = 1, 2
_HAIR, _ENDLESS = 1e-6, 2 * WIN
_SALT = 0x2545F4914F6CDD1D

_HABIT = 1 << 14
"""The most that a quiet move's record can be, for it or against it."""
_HINT, _FORCING, _KILLER, _LOSING = 1 << 24, 1 << 20, 1 << 16, -(1 << 20)
"""The ranks of the other moves."""

_LOGS = np.log(np.arange(MAX_MOVES + 1).clip(1))
_REDUCTIONS = (0.75 + np.outer(_LOGS[: PLIES + 1], _LOGS) / 2.25).astype(np.int8)
"""[depth, moves tried]: in plies."""

_SETTING = (RULES, *workspace.SETTING)
_TABLE = numba.from_dtype(ENTRY)[::1]
_NODE = (types.int64, types.int64, types.float64, types.float64)


@kernel(inline=True)
def _bring_forward(moves: np.ndarray, ranks: np.ndarray, index: int, count: int) -> None:
    """Most nodes need only a move or two, so this is quicker than sorting."""
    top = index
    for other in range(index + 1, count):
        top = other if ranks[other] > ranks[top] else top
    moves[index], moves[top] = moves[top], moves[index]
    ranks[index], ranks[top] = ranks[top], ranks[index]


@kernel(types.float64(*_SETTING, *_NODE, types.int64))
def _quiesce(
    rules: Any,
    net: Network,
    state: Any,
    positions: np.ndarray,
    ply: int,
    depth: int,
    alpha: float,
    beta: float,
    status: int,
) -> float:
    """Follows forcing moves, and all ways out of check. `depth` is 0 or less."""
    position, moves, ranks = positions[ply], state.moves[ply], state.ranks[ply]
    end_line(state.lines[ply], status >= LOST)
    if status >= LOST:
        return ply - WIN if status == LOST else 0.0
    enter(net, ply, positions[ply - 1], position)
    best, at_cap = -_ENDLESS, depth <= -state.quiescence or ply == MAX_PLY
    if at_cap or status == OPEN:  # the player may stand pat
        best = evaluate(rules.summarize, net, ply, position)
        state.evaluated += 1
        if at_cap or best >= beta:
            return best

    needed = 0.0  # the pawns that a capture must win to be of any use
    if status == OPEN and state.techniques & _SKIPS_FUTILE:
        needed = max((alpha - best) / state.pawn - 2, 0.0)
    count = rules.quick_moves(position, moves, status == OPEN)
    for index in range(count):
        ranks[index] = moves[index] >> URGENCY
    for index in range(count):
        _bring_forward(moves, ranks, index, count)
        move = moves[index]
        if (
            state.techniques & _TRADES
            and best > -MAX_SCORE
            and rules.loses(position, move, -needed)
        ):
            continue
        rules.play(position, move, positions[ply + 1])
        next_status, floor = arrive(rules.status, state, positions, ply + 1), max(alpha, best)
        score = -_quiesce(
            rules, net, state, positions, ply + 1, depth - 1, -beta, -floor, next_status
        )
        if score > best:
            best = score
            join_line(state.lines[ply], move & CODE, state.lines[ply + 1])
            if best >= beta:
                break
    return best


@kernel()
def _rank(rules: Any, state: Any, position: np.ndarray, ply: int, count: int, hint: int) -> None:
    """The table's move, then captures that hold, killers, quiet moves, and captures that lose."""
    moves, ranks, killers = state.moves[ply], state.ranks[ply], state.killers[ply]
    for index in range(count):
        move = moves[index]
        if move & CODE == hint:
            ranks[index] = _HINT
        elif move >> URGENCY:
            is_losing = state.techniques & _TRADES and rules.loses(position, move, 0.0)
            ranks[index] = (_LOSING if is_losing else _FORCING) + (move >> URGENCY)
        elif move == killers[0] or move == killers[1]:
            ranks[index] = _KILLER + (move == killers[0])
        else:
            ranks[index] = state.habits[position[TURN], move & (HABITS - 1)]


@kernel()
def _remember_cut(state: Any, side: int, ply: int, depth: int, index: int) -> None:
    """Credits the quiet move at `index`, and debits those that were tried before it."""
    moves, killers, habits = state.moves[ply], state.killers[ply], state.habits[side]
    if killers[0] != moves[index]:
        killers[0], killers[1] = moves[index], killers[0]
    bonus = min(250 * depth - 100, 2000)
    for tried in range(index + 1 if state.techniques & _RECALLS else 0):
        if not moves[tried] >> URGENCY:
            slot, change = moves[tried] & (HABITS - 1), bonus if tried == index else -bonus
            habits[slot] += change - np.int64(habits[slot] * bonus / _HABIT)


@kernel(inline=True)
def _shifted(score: float, plies: int) -> float:
    """The table counts the distance to a mate from its own position, and not from the root."""
    return score + plies if score > MAX_SCORE else score - plies if score < -MAX_SCORE else score


@kernel(types.float64(*_SETTING, _TABLE, *_NODE, types.boolean))
def _search(
    rules: Any,
    net: Network,
    state: Any,
    positions: np.ndarray,
    table: np.ndarray,
    ply: int,
    depth: int,
    alpha: float,
    beta: float,
    is_principal: bool,
) -> float:
    """The score of the position at `ply`, or a bound on it if that is outside (alpha, beta)."""
    position, moves, ranks = positions[ply], state.moves[ply], state.ranks[ply]
    status = arrive(rules.status, state, positions, ply) if ply else OPEN
    if ply and (depth <= 0 or status >= LOST or ply == MAX_PLY):
        return _quiesce(rules, net, state, positions, ply, 0, alpha, beta, status)
    uses, is_check = state.techniques, status == FORCED
    depth = min(depth + (ply > 0 and is_check and uses & _EXTENDS != 0), MAX_PLY)

    key = state.keys[HISTORY + ply]
    entry, hint = table[(key >> 32 & 0x7FFFFFFF) * len(table) >> 31], -1
    key ^= state.first_round * _SALT
    if entry.key == key:
        hint, score = entry.move, _shifted(np.float64(entry.score), -ply)
        needed = _LOWER if score >= beta else _UPPER
        if not is_principal and entry.depth >= depth and entry.bound & needed:
            return score

    if ply:
        enter(net, ply, positions[ply - 1], position)
    standing = state.standings[ply] = evaluate(rules.summarize, net, ply, position)
    state.evaluated += 1
    is_improving = not is_check and (ply < 2 or standing > state.standings[ply - 2])

    count = rules.quick_moves(position, moves, False) if ply else state.root_moves
    _rank(rules, state, position, ply, count, hint)
    best, best_move, may_skip = -_ENDLESS, hint, not (is_principal or is_check) and depth <= 6
    for index in range(count):
        _bring_forward(moves, ranks, index, count)
        move, floor, rank = moves[index], max(alpha, best), ranks[index]
        if may_skip and best > -MAX_SCORE and rank < _KILLER:
            is_futile = floor - standing > (0.7 + 0.8 * depth) * state.pawn
            if uses & _SKIPS_FUTILE and is_futile and not move >> URGENCY:
                break
            if uses & _TRADES and rules.loses(position, move, 0.7 * depth):
                continue
        rules.play(position, move, positions[ply + 1])

        cut = 0
        if uses & _REDUCES and depth >= 3 and index > is_principal and rank < _FORCING:
            cut = _REDUCTIONS[depth, index + 1] + (not is_improving) - is_principal - is_check
            cut = max(min(cut - int(min(max(rank, -_HABIT), _HABIT) / 6000), depth - 2), 0)
        scouts = is_principal and index > 0 and depth > 1 and (cut > 0 or uses & _SCOUTS != 0)
        while True:  # reduced, then at full depth, and then with the whole window
            ceiling = floor + _HAIR if scouts else beta
            left, child = depth - 1 - cut, is_principal and not scouts
            score = -_search(
                rules, net, state, positions, table, ply + 1, left, -ceiling, -floor, child
            )
            if score <= floor or not (cut or scouts) or must_stop(state):
                break
            scouts, cut = scouts and cut > 0 and uses & _SCOUTS != 0, 0
        if must_stop(state):
            return 0.0

        best = max(best, score)
        if score > floor:
            best_move = move & CODE
            if score >= beta:
                if not move >> URGENCY:
                    _remember_cut(state, np.int64(position[TURN]), ply, depth, index)
                break
            if is_principal:
                join_line(state.lines[ply], best_move, state.lines[ply + 1])
            if not ply:
                workspace.keep_best(state, score)

    entry.key, entry.score, entry.move, entry.depth = key, _shifted(best, ply), best_move, depth
    entry.bound = _LOWER * (best > alpha) | _UPPER * (best < beta)
    return best


@kernel()
def _deepen(rules: Any, net: Network, state: Any, positions: np.ndarray, table: np.ndarray) -> None:
    """One round. If it is stopped, the best move that it has finished with stands."""
    if state.round == state.first_round:
        for slot in range(HABITS):
            state.habits[0, slot] = state.habits[1, slot] = 0
    guess, aspires = state.best.score, state.techniques & _ASPIRES and state.depth >= 4
    below = above = 0.2 * state.pawn if aspires and abs(guess) < MAX_SCORE else 2 * _ENDLESS
    while True:
        alpha, beta = max(guess - below, -_ENDLESS), min(guess + above, _ENDLESS)
        score = _search(rules, net, state, positions, table, 0, state.depth, alpha, beta, _YES)
        if must_stop(state) or alpha < score < beta:
            return
        if score <= alpha:
            below = 2 * (guess - score)
        else:
            above = 2 * (score - guess)


@kernel(
    types.void(
        PACKED, *_SETTING[1:], _TABLE, workspace.TASK, types.int64, types.int64, types.boolean
    )
)
def search_each(
    packed: np.ndarray,
    net: Network,
    state: Any,
    positions: np.ndarray,
    table: np.ndarray,
    task: Task,
    first: int,
    last: int,
    forgets: bool,
) -> None:
    """Rounds from depth `first` to `last`. Unless `first` is 1, the last search goes on."""
    rules = unpack(packed)
    for index in range(len(task.positions)):
        if first == 1:
            workspace.set_root(rules.list_moves, net, state, positions, task, index, forgets)
        for depth in range(first, last + 1):
            state.depth, state.round = depth, state.round + 1
            if not must_stop(state):
                _deepen(rules, net, state, positions, table)
        workspace.report(rules.play, state, positions, task, index)
