"""The exact search: alpha-beta with a transposition table, killer moves and quiescence.

Nothing is pruned that could change the result, so a score is the minimax value of its tree. It
comes with the line to the leaf that it is the score of.
"""

from typing import Any

import numba
import numpy as np
from numba import types

from rl_suite.games.base import CODE, FORCED, HISTORY, LOST, OPEN, URGENCY
from rl_suite.games.kernels import kernel
from rl_suite.games.search import workspace
from rl_suite.games.search.evaluation import MAX_PLY, Network, enter, evaluate
from rl_suite.games.search.rules import PACKED, RULES, unpack
from rl_suite.games.search.workspace import (
    LINE,
    WIN,
    Task,
    arrive,
    copy_line,
    end_line,
    join_line,
    must_stop,
)

_NUMBERS = [(name, "i8") for name in ("key", "round", "depth", "bound", "move")]
ENTRY = np.dtype([*_NUMBERS, ("score", "f8"), ("line", LINE)], align=True)

_EXACT, _LOWER, _UPPER = range(3)
_KILLER, _HINT = 1, 0x7FFF
_SETTING = (RULES, *workspace.SETTING, numba.from_dtype(ENTRY)[::1])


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


@kernel(types.float64(*_SETTING, types.int64, types.int64, types.float64, types.float64))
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
) -> float:
    """The score of the position at `ply`, or a bound on it if that is outside (alpha, beta)."""
    position, moves, line = positions[ply], state.moves[ply], state.lines[ply]
    status = arrive(rules.status, state, positions, ply) if ply else OPEN
    end_line(line, status >= LOST)
    if status >= LOST:
        return ply - WIN if status == LOST else 0.0
    if ply:
        enter(net, ply, positions[ply - 1], position)

    key, best, best_move, hint, slot = state.keys[HISTORY + ply], -2 * WIN, -1, -1, -1
    at_cap = depth <= -state.quiescence or ply == MAX_PLY
    is_quiet = at_cap or (depth <= 0 and status != FORCED)
    if is_quiet:  # the player may stand pat
        best = evaluate(rules.summarize, net, ply, position)
        state.evaluated += 1
        if at_cap or best >= beta:
            return best
    elif ply and depth > 0 and len(table):
        slot = (key >> 16) % len(table)
        entry = table[slot]
        if entry.key == key and entry.round >= state.first_round:
            hint, bound, score = entry.move, entry.bound, entry.score
            # Only an entry of this round and depth is of the same tree, at the same distance.
            if (entry.round == state.round and entry.depth == depth) and (
                bound == _EXACT or (score >= beta if bound == _LOWER else score <= alpha)
            ):
                copy_line(line, entry.line)
                return score

    count = state.root_moves
    if ply:
        count = rules.quick_moves(position, moves, is_quiet)
        _order(moves[:count], hint, state.killers[ply])
    repeats = state.repeats
    for index in range(count):
        rules.play(position, moves[index], positions[ply + 1])
        floor = max(alpha, best)
        score = -_search(rules, net, state, positions, table, ply + 1, depth - 1, -beta, -floor)
        if must_stop(state):
            return 0.0
        if score > best:
            best, best_move = score, moves[index] & CODE
            join_line(line, best_move, state.lines[ply + 1])
        if best >= beta:
            if depth > 0 and not moves[index] >> URGENCY:
                state.killers[ply, 0], state.killers[ply, 1] = best_move, state.killers[ply, 0]
            break

    if slot >= 0:
        entry = table[slot]
        entry.key, entry.round, entry.move, entry.score = key, state.round, best_move, best
        entry.depth = depth if state.repeats == repeats else -1  # it hangs on the path
        entry.bound = _LOWER if best >= beta else _UPPER if best <= alpha else _EXACT
        copy_line(entry.line, line)
    return best


@kernel()
def _deepen(rules: Any, net: Network, state: Any, positions: np.ndarray, table: np.ndarray) -> None:
    """One round. If it is stopped, the round before stands."""
    score = _search(rules, net, state, positions, table, 0, state.depth, -2 * WIN, 2 * WIN)
    if not must_stop(state):
        workspace.keep_best(state, score)
        moves = state.moves[0]
        for index in range(state.root_moves):
            if moves[index] & CODE == state.best.line.moves[0]:
                moves[0], moves[index] = moves[index], moves[0]


@kernel(types.void(PACKED, *_SETTING[1:], workspace.TASK, types.int64, types.int64, types.boolean))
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
