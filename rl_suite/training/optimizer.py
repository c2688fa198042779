"""A learner's own copy of shared weights, updated by the rule that the servers follow."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import flatten
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays
from rl_suite.training.shared import SharedWeights

Gradients: TypeAlias = Callable[[Tensors, Any], tuple[Tensors, Tensors]]
"""From the current values and a batch: each network's gradient, and a report."""


class Optimizer:
    """After every call, the networks' own variables have the new weights."""

    def __init__(self, shared: SharedWeights, values: Arrays) -> None:
        self._shared = shared
        self._variables = {key: tf.Variable(array) for key, array in values.items()}
        self._step, self._values = Compiled(self._update), Compiled(self._read)
        self._loops: dict[Gradients, Compiled] = {}
        self.load(values)

    def values(self) -> Arrays:
        """For `Context.publish`."""
        return self._values()

    def load(self, values: Arrays) -> None:
        for key, variable in self._variables.items():
            variable.assign(values[key])
        self._fill_networks()

    def step(self, gradients: Arrays, rates: Mapping[str, float]) -> None:
        self._step(gradients, _as_floats(rates))

    def steps(
        self, gradients: Gradients, batches: Any, rates: Mapping[str, float], count: int, xla: bool
    ) -> dict[str, Any]:
        """One for each of the first `count` batches of [updates, size, ...], in a compiled loop.

        Returns the reports' mean. A report's arrays are instead stacked as [updates, ...].
        """
        if gradients not in self._loops:
            self._loops[gradients] = Compiled(functools.partial(self._loop, gradients), xla)
        return self._loops[gradients](batches, _as_floats(rates), np.int32(count))

    def _update(self, gradients: Tensors, rates: Tensors) -> tuple[()]:
        self._shared.update(self._variables, gradients, rates)
        self._fill_networks()
        return ()

    def _loop(
        self, gradients: Gradients, batches: Any, rates: Tensors, count: tf.Tensor
    ) -> Tensors:
        most, shapes = tf.nest.flatten(batches)[0].shape[0], dict[str, tf.TensorShape]()

        def update(index: tf.Tensor, reports: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            batch = tf.nest.map_structure(lambda each: tf.gather(each, index), batches)
            found, report = gradients(self._read(), batch)
            self._shared.update(self._variables, found, rates)
            shapes.update({name: tf.convert_to_tensor(x).shape for name, x in report.items()})
            return index + 1, reports.write(index, flatten(list(report.values())))

        _, reports = tf.while_loop(
            lambda index, _: index < count,
            update,
            (0, tf.TensorArray(tf.float32, most)),
            parallel_iterations=1,
        )
        self._fill_networks()
        columns = tf.split(reports.stack(), [shape.num_elements() for shape in shapes.values()], 1)
        return {
            name: tf.reshape(column, [most, *shape])
            if shape.rank
            else tf.reduce_sum(column) / tf.cast(count, tf.float32)
            for (name, shape), column in zip(shapes.items(), columns, strict=True)
        }

    def _read(self) -> Tensors:
        return {key: variable.read_value() for key, variable in self._variables.items()}

    def _fill_networks(self) -> None:
        for name, network in self._shared.networks.items():
            network.assign(self._variables[name].read_value())


def _as_floats(rates: Mapping[str, float]) -> dict[str, np.float32]:
    return {key: np.float32(rate) for key, rate in rates.items()}
