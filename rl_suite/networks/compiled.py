"""`tf.function` for hot loops that live in NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf


class Compiled:
    """Makes a function of tensors, or of tuples and dicts of them, one of NumPy arrays.

    A `tf.function` takes longer to match its signature than a small network takes to compute.
    This finds its trace by the arguments' shapes alone, so their types must not change between
    calls. None may stand for an array.
    """

    def __init__(self, function: Callable[..., Any], xla: bool = False) -> None:
        self._function, self._xla = function, xla
        self._traces: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves = _leaves(arguments)
        shapes = tuple(None if leaf is None else leaf.shape for leaf in leaves)
        if shapes not in self._traces:
            self._traces[shapes] = self._trace(arguments)
        trace, nesting = self._traces[shapes]
        outputs = trace(*(tf.constant(leaf) for leaf in leaves if leaf is not None))
        return _nest_like(nesting, (np.asarray(output) for output in outputs))

    def _trace(self, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
        leaves, nestings = _leaves(arguments), []

        def flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
            given = iter(tensors)
            inputs = (None if leaf is None else next(given) for leaf in leaves)
            outputs = self._function(*_nest_like(arguments, inputs))
            nestings.append(outputs)
            return _leaves(outputs)

        specs = (tf.TensorSpec(leaf.shape, leaf.dtype) for leaf in leaves if leaf is not None)
        function = tf.function(flat, autograph=False, jit_compile=self._xla)
        return function.get_concrete_function(*specs), nestings[-1]


def _leaves(nest: Any) -> list[Any]:
    if isinstance(nest, dict):
        return [leaf for key in sorted(nest) for leaf in _leaves(nest[key])]
    if isinstance(nest, tuple):
        return [leaf for item in nest for leaf in _leaves(item)]
    return [nest]


def _nest_like(nest: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(nest, dict):
        return {key: _nest_like(nest[key], leaves) for key in sorted(nest)}
    if isinstance(nest, tuple):
        items = [_nest_like(item, leaves) for item in nest]
        return getattr(nest, "_make", tuple)(items)  # a named tuple keeps its names
    return next(leaves)
