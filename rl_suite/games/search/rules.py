"""A game's kernels, packed so that handing them to a search costs nothing.

Numba looks up the address of each function that is passed from Python, at every call. For these
six that takes 0.3 ms, which is as long as several searches of training. So it is done once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from rl_suite.games import base
from rl_suite.games.base import Game
from rl_suite.games.kernels import kernel


class Rules(NamedTuple):
    list_moves: Any
    quick_moves: Any
    play: Any
    status: Any
    summarize: Any
    loses: Any


_SIGNATURES = (base.LIST_MOVES, base.LIST_MOVES, base.PLAY, base.STATUS, base.SUMMARIZE)
_FUNCTIONS = [*map(types.FunctionType, (*_SIGNATURES, base.LOSES))]
RULES, PACKED = types.NamedTuple(_FUNCTIONS, Rules), types.int64[::1]

_WORDS = 8 * len(Rules._fields)
"""With room to spare: a function is three addresses."""


def _place(context: Any, builder: Any, packed: Any) -> Any:
    data = context.make_array(PACKED)(context, builder, packed).data
    return builder.bitcast(data, context.get_value_type(RULES).as_pointer())


@intrinsic
def _store(_: Any, packed: Any, rules: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[1], _place(context, builder, arguments[0]))
        return context.get_dummy_value()

    return types.void(PACKED, RULES), emit


@intrinsic
def _load(_: Any, packed: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_place(context, builder, arguments[0]))

    return RULES(PACKED), emit


@kernel(types.void(PACKED, *_FUNCTIONS))
def _pack(packed: np.ndarray, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> None:
    _store(packed, Rules(a, b, c, d, e, f))


def pack(game: Game) -> np.ndarray:
    """It holds addresses, so it is of no use to another process."""
    packed = np.zeros(_WORDS, np.int64)
    _pack(packed, *(getattr(game, name) or game.list_moves for name in Rules._fields))
    return packed


@kernel(inline=True)
def unpack(packed: np.ndarray) -> Rules:
    return _load(packed)
