"""The search's memory, and the bookkeeping at the root and at each node."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from rl_suite.games.base import CLOCK, DRAWN, HISTORY, MAX_MOVES, key_after, position_key
from rl_suite.games.kernels import kernel
from rl_suite.games.search.evaluation import MAX_PLY, copy, enter_root
from rl_suite.games.search.setting import ROWS, WORDS, setting

WIN = 1000.0
"""A win scores this, less the plies to it."""

PLIES = MAX_PLY + 1
HABITS = 1 << 12
"""Moves whose codes agree in this many low values share their record of cut-offs."""

LINE = np.dtype([("length", "i2"), ("is_over", "?"), ("moves", "u2", MAX_PLY)], align=True)
"""The best moves from a position, and whether the game is over where they end."""

RESULT = np.dtype([("line", LINE), ("score", "f8"), ("depth", "i8")], align=True)

STATE = np.dtype(
    [
        ("setting", "i8", WORDS),
        *((name, "i8") for name in ("evaluated", "limit", "stop", "quiescence", "root_moves")),
        ("ration", "i8"),  # if it is not 0, each position gets this many evaluations
        ("depth", "i8"),  # of the round under way: a round is one depth of one search
        ("round", "i8"),
        ("first_round", "i8"),  # a table's entries from before it do not count
        ("repeats", "i8"),
        ("techniques", "i8"),
        ("pawn", "f8"),
        ("best", RESULT),
        ("keys", "i8", HISTORY + PLIES),  # of the game so far, and then of the line being searched
        ("lines", LINE, PLIES),
        ("standings", "f8", PLIES),  # the network's score of each position on the line
        ("passed", "i1", PLIES),  # whether the line goes on with a null move
        ("moves", "i4", (PLIES, MAX_MOVES)),
        ("ranks", "i4", (PLIES, MAX_MOVES)),
        ("killers", "i4", (PLIES, 2)),
        ("habits", "i2", (2, HABITS)),
        ("has_habits", "?"),
    ],
    align=True,
)
"""One record, since a recursive call copies a pointer to it, and seven words for each array."""


class Task(NamedTuple):
    """A row for each position to search. `Searcher.search` explains them."""

    positions: np.ndarray
    histories: np.ndarray
    seeds: np.ndarray
    only: np.ndarray
    results: np.ndarray
    leaves: np.ndarray


_TASK = [ROWS, types.int64[:, ::1], types.int64[::1], types.int32[:, ::1]]
TASK = types.NamedTuple([*_TASK, numba.from_dtype(RESULT)[::1], ROWS], Task)


@kernel()
def set_root(state: Any, task: Task, index: int, forgets: bool) -> None:
    """Lists the root's moves in a random order, which breaks ties."""
    given = setting(state)
    root, moves = given.positions[0], state.moves[0]
    copy(root, task.positions[index])
    key = state.keys[HISTORY] = position_key(root)
    for age in range(HISTORY):
        state.keys[HISTORY - 1 - age] = task.histories[index, age]
    for ply in range(PLIES):
        state.killers[ply, 0] = state.killers[ply, 1] = -1
    enter_root(given.net, root)
    state.root_moves, seed = given.list_moves(root, moves, False), task.seeds[index] ^ key
    for last in range(state.root_moves - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = (seed >> 33) % (last + 1)
        moves[last], moves[other] = moves[other], moves[last]
    if len(task.only):
        state.root_moves = task.only.shape[1]
        copy(moves, task.only[index])
    if state.ration:
        state.limit = state.evaluated + state.ration
    if forgets:
        state.first_round = state.round + 1


@kernel(inline=True)
def arrive(state: Any, ply: int) -> int:
    """How things stand after a move. One repetition is a draw: what was best would be again."""
    positions = setting(state).positions
    now, position = HISTORY + ply, positions[ply]
    key = state.keys[now] = key_after(state.keys[now - 1], positions[ply - 1], position)
    for back in range(4, min(position[CLOCK], HISTORY) + 1, 2):
        if state.keys[now - back] == key:
            state.repeats += 1
            return DRAWN
    return setting(state).status(position, state.moves[ply])


@kernel(inline=True)
def end_line(line: Any, is_over: bool) -> None:
    line.length, line.is_over = 0, is_over


@kernel(inline=True)
def copy_line(line: Any, source: Any) -> None:
    line.length, line.is_over = source.length, source.is_over
    for index in range(source.length):
        line.moves[index] = source.moves[index]


@kernel(inline=True)
def join_line(line: Any, move: int, rest: Any) -> None:
    line.length, line.is_over, line.moves[0] = rest.length + 1, rest.is_over, move
    for index in range(rest.length):
        line.moves[index + 1] = rest.moves[index]


@kernel(inline=True)
def must_stop(state: Any) -> bool:
    """The first round always ends, so that there is a move to give."""
    return (state.stop != 0 or state.evaluated >= state.limit) and state.depth > 1


@kernel(inline=True)
def keep_best(state: Any, score: float) -> None:
    copy_line(state.best.line, state.lines[0])
    state.best.score, state.best.depth = score, state.depth


@kernel()
def report(state: Any, task: Task, index: int) -> None:
    """The leaf is where the best line's moves lead."""
    result, line, positions = task.results[index], state.best.line, setting(state).positions
    copy_line(result.line, line)
    result.score, result.depth = state.best.score, state.best.depth
    for ply in range(line.length):
        setting(state).play(positions[ply], line.moves[ply], positions[ply + 1])
    copy(task.leaves[index], positions[line.length])
