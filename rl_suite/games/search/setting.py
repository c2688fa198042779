"""What a search is given once, packed into its state so that handing it on costs nothing.

As arguments these are over a hundred words, and copying them took a third of each recursive call.
Numba also looks up the address of each function that is passed from Python, at every call. For a
game's seven that takes 0.3 ms, which is as long as several searches of training.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from rl_suite.games import base
from rl_suite.games.base import Game
from rl_suite.games.kernels import kernel
from rl_suite.games.search.evaluation import NETWORK, Network

ENTRY = np.dtype(
    [("key", "i8"), ("score", "f4"), ("move", "u2"), ("depth", "i1"), ("bound", "i1")], align=True
)
ROWS = types.int8[:, ::1]

WORDS = 256
"""With room to spare: a function is three words, and an array five and two for each axis."""


class Setting(NamedTuple):
    list_moves: Any
    quick_moves: Any
    play: Any
    status: Any
    summarize: Any
    loses: Any
    passes: Any
    net: Network
    positions: np.ndarray
    """The one at each ply."""
    table: np.ndarray


_RULES = (*[base.LIST_MOVES] * 2, base.PLAY, base.STATUS, base.SUMMARIZE, base.LOSES, base.PASSES)
_PARTS = [*map(types.FunctionType, _RULES), NETWORK, ROWS, numba.from_dtype(ENTRY)[::1]]
_SETTING, _PACKED = types.NamedTuple(_PARTS, Setting), types.int64[::1]


def _place(context: Any, builder: Any, address: Any) -> Any:
    return builder.bitcast(address, context.get_value_type(_SETTING).as_pointer())


@intrinsic
def _store(_: Any, packed: Any, setting: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(_PACKED)(context, builder, arguments[0]).data
        builder.store(arguments[1], _place(context, builder, data))
        return context.get_dummy_value()

    return types.void(_PACKED, _SETTING), emit


@intrinsic
def _load(_: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_place(context, builder, arguments[0]))

    return _SETTING(state), emit


@kernel(types.void(_PACKED, *_PARTS))
def _pack(
    out: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any, i: Any, j: Any
) -> None:
    _store(out, Setting(a, b, c, d, e, f, g, h, i, j))


def pack(state: Any, game: Game, net: Network, positions: np.ndarray, table: np.ndarray) -> None:
    """The state then holds addresses: the arrays must outlive it, and it cannot be copied."""
    rules = (getattr(game, name) or game.list_moves for name in Setting._fields[: len(_RULES)])
    _pack(state["setting"], *rules, net, positions, table)


@kernel(inline=True)
def setting(state: Any) -> Setting:
    """From a record whose first field was packed. Only the parts that are used are read."""
    return _load(state)
