"""The search: alpha-beta with a transposition table, killer moves and quiescence.

With the `SELECTIVE` techniques it looks further along promising lines, and may overlook others.
Without them it is exact: a score is the minimax value of its tree.

Most nodes are scouts, which only ask whether a move beats the best so far. They alone may answer
from the table or by a guess, and a move that they pass is searched again as a principal node. So
the root's score is the network's score of the end of the root's line.
"""

import enum
from typing import Any

import numba
import numpy as np
from numba import types

from rl_suite.games.base import CODE, FORCED, HISTORY, LOST, MAX_MOVES, OPEN, TURN, URGENCY, WON
from rl_suite.games.kernels import kernel
from rl_suite.games.search import workspace
from rl_suite.games.search.evaluation import MAX_PLY, MAX_SCORE, enter, evaluate
from rl_suite.games.search.setting import setting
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
    """Each can be left out, to measure what it gains."""

    PRINCIPAL_VARIATION = enum.auto()
    LATE_MOVE_REDUCTIONS = enum.auto()
    FUTILITY = enum.auto()
    EXCHANGES = enum.auto()
    HISTORY_ORDERING = enum.auto()
    ASPIRATION = enum.auto()
    CHECK_EXTENSION = enum.auto()
    NULL_MOVES = enum.auto()
    REVERSE_FUTILITY = enum.auto()
    LATE_MOVE_PRUNING = enum.auto()
    INTERNAL_REDUCTIONS = enum.auto()


_SCOUTS, _REDUCES, _SKIPS_FUTILE, _TRADES, _RECALLS, _ASPIRES, _EXTENDS, *_OTHERS = map(
    int, Technique
)
_PASSES, _RESTS, _SKIPS_LATE, _HURRIES = _OTHERS

SELECTIVE = sum(Technique) & ~(_SCOUTS | _RECALLS)
"""The techniques that can change a score, or which of two equal moves is played."""

_YES, _NO = np.True_, np.False_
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

_STATE = numba.from_dtype(workspace.STATE)
_NODE = (_STATE, types.int64, types.int64, types.float64, types.float64)


@kernel(inline=True)
def _first(ranks: np.ndarray, shift: int, index: int, count: int) -> int:
    """The highest from `index` on. Most nodes need only a move or two, so this beats sorting."""
    top, most = index, np.int64(ranks[index] >> shift)
    for other in range(index + 1, count):
        if ranks[other] >> shift > most:
            top, most = other, ranks[other] >> shift
    return top


@kernel(inline=True)
def _evaluate(state: Any, ply: int, position: np.ndarray) -> float:
    score = evaluate(setting(state).summarize, setting(state).net, ply, position)
    state.evaluated += 1
    return score


@kernel(types.float64(*_NODE, types.int64))
def _quiesce(state: Any, ply: int, depth: int, alpha: float, beta: float, status: int) -> float:
    """Follows forcing moves, and all ways out of check. `depth` is 0 or less."""
    positions = setting(state).positions
    position, moves = positions[ply], state.moves[ply]
    end_line(state.lines[ply], status >= LOST)
    if status >= LOST:
        return ply - WIN if status == LOST else WIN - ply if status == WON else 0.0
    enter(setting(state).net, ply, positions[ply - 1], position)
    best, at_cap = -_ENDLESS, depth <= -state.quiescence or ply == MAX_PLY
    if at_cap or status == OPEN:  # the player may stand pat
        best = _evaluate(state, ply, position)
        if at_cap or best >= beta:
            return best

    needed = 0.0  # the pawns that a capture must win to be of any use
    if status == OPEN and state.techniques & _SKIPS_FUTILE:
        needed = max((alpha - best) / state.pawn - 2, 0.0)
    count = setting(state).quick_moves(position, moves, status == OPEN)
    for index in range(count):
        top = _first(moves, URGENCY, index, count)
        move, moves[top] = moves[top], moves[index]
        if (
            state.techniques & _TRADES
            and best > -MAX_SCORE
            and setting(state).loses(position, move, -needed)
        ):
            continue
        setting(state).play(position, move, positions[ply + 1])
        next_status, floor = arrive(state, ply + 1), max(alpha, best)
        score = -_quiesce(state, ply + 1, depth - 1, -beta, -floor, next_status)
        if score > best:
            best = score
            join_line(state.lines[ply], move & CODE, state.lines[ply + 1])
            if best >= beta:
                break
    return best


@kernel()
def _rank(state: Any, position: np.ndarray, ply: int, count: int, hint: int) -> None:
    """The table's move, then captures that hold, killers, quiet moves, and captures that lose."""
    moves, ranks, killers = state.moves[ply], state.ranks[ply], state.killers[ply]
    is_exact = not state.techniques & SELECTIVE
    weighs = is_exact or state.techniques & _TRADES != 0
    for index in range(count):
        move = moves[index]
        if move & CODE == hint:
            ranks[index] = _HINT
        elif is_exact and not ply:  # the random order stands, so that ties are broken evenly
            ranks[index] = 0
        elif move >> URGENCY:
            is_losing = weighs and setting(state).loses(position, move, 0.0)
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
    bonus, state.has_habits = min(250 * depth - 100, 2000), True
    for tried in range(index + 1 if state.techniques & _RECALLS else 0):
        if not moves[tried] >> URGENCY:
            slot, change = moves[tried] & (HABITS - 1), bonus if tried == index else -bonus
            habits[slot] += change - np.int64(habits[slot] * bonus / _HABIT)


@kernel(inline=True)
def _shifted(score: float, plies: int) -> float:
    """The table counts the distance to a mate from its own position, and not from the root."""
    return score + plies if score > MAX_SCORE else score - plies if score < -MAX_SCORE else score


@kernel(types.float64(*_NODE, types.boolean, types.boolean))
def _search(
    state: Any, ply: int, depth: int, alpha: float, beta: float, is_principal: bool, is_check: bool
) -> float:
    """The score of the position at `ply`, or a bound on it if that is outside (alpha, beta)."""
    positions = setting(state).positions
    position, moves, ranks = positions[ply], state.moves[ply], state.ranks[ply]
    uses, repeats = state.techniques, state.repeats
    is_exact = not uses & SELECTIVE
    depth = min(depth + (is_check and uses & _EXTENDS != 0), MAX_PLY)

    key, table = state.keys[HISTORY + ply], setting(state).table
    entry, hint = table[(key >> 32 & 0x7FFFFFFF) * len(table) >> 31], -1
    key = (key ^ state.first_round * _SALT) + state.round * is_exact
    if entry.key == key or entry.key == key - is_exact:  # the last round's still has a move
        hint, score = entry.move, _shifted(np.float64(entry.score), -ply)
        needed = _LOWER if score >= beta else _UPPER
        fits = entry.depth >= depth
        if is_exact:  # only an entry of this round and depth is of the same tree
            fits = entry.key == key and entry.depth == depth and not alpha < score < beta
        if not is_principal and fits and entry.bound & needed:
            return score

    if ply:
        enter(setting(state).net, ply, positions[ply - 1], position)
    standing = state.standings[ply] = 0.0 if is_exact else _evaluate(state, ply, position)
    is_improving = not is_check and (ply < 2 or standing > state.standings[ply - 2])

    if uses & _HURRIES and depth >= 4 and not 0 <= hint < CODE:  # its moves are poorly ordered
        depth -= 1
    if not (is_principal or is_check) and -MAX_SCORE < beta <= standing:
        lead = (standing - beta) / state.pawn
        if uses & _RESTS and depth <= 7 and lead > 0.7 * depth - 0.4 * is_improving:
            return (standing + beta) / 2
        may_pass = uses & _PASSES and depth >= 3 and not state.passed[ply - 1]
        if may_pass and ply + 1 < MAX_PLY and setting(state).passes(position, positions[ply + 1]):
            state.passed[ply], status = True, arrive(state, ply + 1)
            left, floor = depth - 3 - depth // 4 - int(min(lead, 3.0)), beta - _HAIR
            if left <= 0 or status >= LOST:
                score = -_quiesce(state, ply + 1, np.int64(0), -beta, -floor, status)
            else:
                score = -_search(state, ply + 1, left, -beta, -floor, _NO, _NO)
            state.passed[ply] = False
            if score >= beta:  # even a pass is too good, unless having to move is the trouble
                if depth < 12:
                    return score if score < MAX_SCORE else beta
                depth -= 4

    count = setting(state).quick_moves(position, moves, False) if ply else state.root_moves
    _rank(state, position, ply, count, hint)
    best, best_move, may_skip = -_ENDLESS, hint, not (is_principal or is_check) and depth <= 6
    for index in range(count):
        if ply or not (is_exact and index):  # an exact root ranks only the table's move
            top = _first(ranks, 0, index, count)
            moves[index], moves[top] = moves[top], moves[index]
            ranks[index], ranks[top] = ranks[top], ranks[index]
        move, floor, rank = moves[index], max(alpha, best), ranks[index]
        if may_skip and best > -MAX_SCORE and rank < _KILLER:
            is_late = index > 4 + depth * depth * (1 + is_improving)
            is_futile = floor - standing > (0.7 + 0.8 * depth) * state.pawn
            if uses & (_SKIPS_LATE * is_late | _SKIPS_FUTILE * is_futile) and not move >> URGENCY:
                break
            if uses & _TRADES and setting(state).loses(position, move, 0.7 * depth):
                continue
        setting(state).play(position, move, positions[ply + 1])
        status = arrive(state, ply + 1)

        cut = 0
        if uses & _REDUCES and depth >= 3 and index > is_principal and rank < _FORCING:
            cut = _REDUCTIONS[depth, index + 1] + (not is_improving) - is_principal - is_check
            cut = max(min(cut - int(min(max(rank, -_HABIT), _HABIT) / 6000), depth - 2), 0)
        scouts = is_principal and index > 0 and depth > 1 and (cut > 0 or uses & _SCOUTS != 0)
        while True:  # reduced, then at full depth, and then with the whole window
            ceiling = floor + _HAIR if scouts else beta
            left, child = depth - 1 - cut, is_principal and not scouts
            if left <= 0 or status >= LOST or ply + 1 == MAX_PLY:
                score = -_quiesce(state, ply + 1, np.int64(0), -ceiling, -floor, status)
            else:
                score = -_search(state, ply + 1, left, -ceiling, -floor, child, status == FORCED)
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
    if is_exact and state.repeats != repeats:  # the score hangs on the path
        entry.bound = 0
    return best


@kernel()
def _deepen(state: Any) -> None:
    """One round. If it is stopped, the best move that it has finished with stands."""
    if state.round == state.first_round:
        for slot in range(HABITS if state.has_habits else 0):  # else it is most of a small search
            state.habits[0, slot] = state.habits[1, slot] = 0
        state.has_habits = False
    guess, aspires = state.best.score, state.techniques & _ASPIRES and state.depth >= 4
    below = above = 0.2 * state.pawn if aspires and abs(guess) < MAX_SCORE else 2 * _ENDLESS
    while True:
        alpha, beta = max(guess - below, -_ENDLESS), min(guess + above, _ENDLESS)
        score = _search(state, 0, state.depth, alpha, beta, _YES, _NO)
        if must_stop(state) or alpha < score < beta:
            return
        if score <= alpha:
            below = 2 * (guess - score)
        else:
            above = 2 * (score - guess)


@kernel(types.void(_STATE, workspace.TASK, types.int64, types.int64, types.boolean))
def search_each(state: Any, task: Task, first: int, last: int, forgets: bool) -> None:
    """Rounds from depth `first` to `last`. Unless `first` is 1, the last search goes on."""
    for index in range(len(task.positions)):
        if first == 1:
            workspace.set_root(state, task, index, forgets)
        for depth in range(first, last + 1):
            state.depth, state.round = depth, state.round + 1
            if not must_stop(state):
                _deepen(state)
        workspace.report(state, task, index)
