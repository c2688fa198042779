"""`tf.function` for hot loops that live in NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework.ops import EagerTensor


class Compiled:
    """Makes a function of tensors, or of tuples and dicts of them, one of NumPy arrays.

    A `tf.function` takes longer to match its signature than a small network takes to compute.
    This finds its trace by the arguments' shapes alone, so their types must not change between
    calls. None may stand for an array, and a tensor is used where it lies. Results are read-only,
    and one that the function merely passes through may share its argument's memory.
    """

    def __init__(self, function: Callable[..., Any], xla: bool = False) -> None:
        self._function, self._xla = function, xla
        self._traces: dict[tuple[Any, ...], tuple[Callable[[list[Any]], list[Any]], Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves = _leaves(arguments)
        shapes = tuple(None if leaf is None else tuple(leaf.shape) for leaf in leaves)
        if shapes not in self._traces:
            self._traces[shapes] = self._trace(arguments)
        run, nesting = self._traces[shapes]
        return _nest_like(nesting, iter(run([leaf for leaf in leaves if leaf is not None])))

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
        return _DirectCall(function.get_concrete_function(*specs)), nestings[-1]


class _DirectCall:
    """Runs a trace with none of the checks in Python, which take three times as long as a call."""

    def __init__(self, trace: Any) -> None:
        self._trace, self._context = trace, context.context()
        self._name, self._count = trace.inference_fn.name.decode(), len(trace.outputs)
        self._options = sum(self._context.function_call_options.as_attrs().items(), ())
        self._device = self._context.device_name or "/job:localhost/replica:0/task:0/device:CPU:0"
        self._captured = trace.captured_inputs
        inputs = trace.inputs[: len(trace.inputs) - len(self._captured)]
        # Making a tensor is slow too, so one that is empty or never read is made once.
        self._blanks = [
            None if x.consumers() and x.shape.num_elements() else tf.zeros(x.shape, x.dtype)
            for x in inputs
        ]

    def __call__(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        pairs = zip(arrays, self._blanks, strict=True)
        inputs = [self._tensor(x) if blank is None else blank for x, blank in pairs]
        inputs += self._captured
        outputs = execute.execute(self._name, self._count, inputs, self._options, self._context)
        return [np.asarray(output) for output in outputs or ()]

    def _tensor(self, array: Any) -> EagerTensor:
        return array if type(array) is EagerTensor else EagerTensor(array, self._device)


def _leaves(nest: Any) -> list[Any]:
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    elif not isinstance(nest, tuple):
        return [nest]
    leaves: list[Any] = []
    for item in nest:
        leaves += _leaves(item) if isinstance(item, (dict, tuple)) else (item,)
    return leaves


def _nest_like(nest: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(nest, dict):
        return {key: _nest_like(nest[key], leaves) for key in sorted(nest)}
    if isinstance(nest, tuple):
        items = [_nest_like(item, leaves) for item in nest]
        return getattr(nest, "_make", tuple)(items)  # a named tuple keeps its names
    return next(leaves)
