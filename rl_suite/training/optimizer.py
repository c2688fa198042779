"""Updates of a process's own copy of shared weights, by the rule that the servers follow."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import flatten
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays
from rl_suite.training.roles import Report
from rl_suite.training.shared import SharedWeights


class LocalUpdates:
    """Takes several updates in one compiled loop.

    Args:
        gradients: from the current values and a batch, each network's gradient and a report.
    """

    def __init__(
        self,
        shared: SharedWeights,
        gradients: Callable[[Tensors, Any], tuple[Tensors, Tensors]],
        xla: bool,
    ) -> None:
        self._shared, self._gradients = shared, gradients
        self._variables = {key: tf.Variable(a) for key, a in shared.initial_values().items()}
        self._run = Compiled(self._loop, xla)

    def __call__(
        self, values: Arrays, batches: Any, rates: Mapping[str, float], count: int | None = None
    ) -> tuple[Arrays, Report]:
        """The values after one update on each of `batches`, and the reports' mean.

        A report's arrays are not averaged, but stacked as [updates, ...].

        Args:
            values: as `Context.pull` or `Context.merge` returned them.
            batches: arrays of [updates, batch size, ...].
            count: stops after this many, which needs no new compilation.
        """
        count = len(tf.nest.flatten(batches)[0]) if count is None else count
        return self._run(values, batches, _as_floats(rates), np.int32(count))

    def _loop(
        self, values: Tensors, batches: Any, rates: Tensors, count: tf.Tensor
    ) -> tuple[Tensors, Tensors]:
        _assign(self._variables, values)
        most, shapes = tf.nest.flatten(batches)[0].shape[0], dict[str, tf.TensorShape]()

        def update(index: tf.Tensor, reports: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            batch = tf.nest.map_structure(lambda each: tf.gather(each, index), batches)
            gradients, report = self._gradients(_read(self._variables), batch)
            self._shared.update(self._variables, gradients, rates)
            shapes.update({name: tf.convert_to_tensor(x).shape for name, x in report.items()})
            return index + 1, reports.write(index, flatten(list(report.values())))

        _, reports = tf.while_loop(
            lambda index, _: index < count,
            update,
            (0, tf.TensorArray(tf.float32, most)),
            parallel_iterations=1,
        )
        columns = tf.split(reports.stack(), [shape.num_elements() for shape in shapes.values()], 1)
        return _read(self._variables), {
            name: tf.reshape(column, [most, *shape])
            if shape.rank
            else tf.reduce_sum(column) / tf.cast(count, tf.float32)
            for (name, shape), column in zip(shapes.items(), columns, strict=True)
        }


class LocalOptimizer:
    """Applies one gradient at a time, straight to the networks' own variables."""

    def __init__(self, shared: SharedWeights, values: Arrays) -> None:
        self._shared = shared
        self._variables = {key: tf.Variable(array) for key, array in values.items()}
        self._step = Compiled(self._update)

    def step(self, gradients: Arrays, rates: Mapping[str, float]) -> None:
        self._step(gradients, _as_floats(rates))

    def values(self) -> Arrays:
        """For `Context.publish`."""
        return {key: np.asarray(variable.numpy()) for key, variable in self._variables.items()}

    def _update(self, gradients: Tensors, rates: Tensors) -> tuple[()]:
        self._shared.update(self._variables, gradients, rates)
        for name, network in self._shared.networks.items():
            network.assign(self._variables[name].read_value())
        return ()


def _as_floats(rates: Mapping[str, float]) -> dict[str, np.float32]:
    return {key: np.float32(rate) for key, rate in rates.items()}


def _assign(variables: Mapping[str, tf.Variable], values: Tensors) -> None:
    for key, variable in variables.items():
        variable.assign(values[key])


def _read(variables: Mapping[str, tf.Variable]) -> Tensors:
    return {key: variable.read_value() for key, variable in variables.items()}
