"""Sets of up to 64 cells, as the bits of an int64.

The comparisons are LLVM's vector instructions, which Numba has no spelling for. They turn a board
of bytes into such a set in a few cycles, so a position need not carry sets of its own.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from rl_suite.games.kernels import kernel

_BYTES, _INDICES = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)


def _load(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.load(builder.bitcast(data, _BYTES.as_pointer()), align=1)


@intrinsic
def _compare_with(_: Any, cells: Any, value: Any, relation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_BYTES(None), arguments[1], ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, _INDICES(None))
        board = _load(context, builder, signature.args[0], arguments[0])
        lanes = builder.icmp_signed(relation.literal_value, board, spread)
        return builder.bitcast(lanes, ir.IntType(64))

    is_known = isinstance(relation, types.StringLiteral)
    return (types.int64(cells, types.int8, relation), emit) if is_known else None


@intrinsic
def _differ(_: Any, cells: Any, others: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(signature.args, arguments, strict=True)
        lanes = builder.icmp_signed("!=", *(_load(context, builder, *pair) for pair in pairs))
        return builder.bitcast(lanes, ir.IntType(64))

    return types.int64(cells, others), emit


@kernel(inline=True)
def holding(cells: np.ndarray, value: int) -> int:
    """Which of the first 64 cells hold this value. There must be that many."""
    return _compare_with(cells, value, "==")


@kernel(inline=True)
def above(cells: np.ndarray, value: int) -> int:
    """Which of the first 64 cells hold more than this value. There must be that many."""
    return _compare_with(cells, value, ">")


@kernel(inline=True)
def changes(before: np.ndarray, after: np.ndarray) -> int:
    """Which cells differ, among the first 64 of any number."""
    if len(before) >= 64:
        return _differ(before, after)
    found = 0
    for cell in range(len(before)):
        found |= int(before[cell] != after[cell]) << cell
    return found


@kernel(inline=True)
def lowest(cells: int) -> int:
    return trailing_zeros(cells) & 63


@kernel(inline=True)
def highest(cells: int) -> int:
    return (63 - leading_zeros(cells)) & 63


@kernel(inline=True)
def pop(cells: int) -> tuple[int, int]:
    """The lowest cell, and the others."""
    cell = lowest(cells)
    return cell, cells ^ (1 << cell)
