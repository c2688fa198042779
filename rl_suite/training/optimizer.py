"""A learner's own copy of shared weights, updated by the rule that the servers follow."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import flatten
from rl_suite.networks.soap import is_time_to_turn
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays
from rl_suite.training.shared import UPDATES, SharedWeights

Gradients: TypeAlias = Callable[..., tuple[Tensors, Tensors]]
"""From the current values and a batch: each network's gradient, and a report."""


class Optimizer:
    """After every call, the networks' own variables have the new weights.

    A gradient is taken and followed in one graph, so it never leaves the learner's device.
    """

    def __init__(self, shared: SharedWeights, values: Arrays) -> None:
        self._shared = shared
        self.variables = {
            k: tf.Variable(a) for k, a in values.items() if k not in shared.round_keys
        }
        self._compiled: dict[tuple[Any, ...], Compiled] = {}
        self.load(values)

    def values(self, keys: Collection[str] | None = None) -> Arrays:
        """For `Context.publish`: those with these keys, or all."""
        own = tuple(keys or self.variables)
        return self._once((own,), lambda: self._read(own))()

    def load(self, values: Arrays) -> None:
        for key, variable in self.variables.items():
            variable.assign(values[key])
        self._fill_networks()

    def take_on_networks(self) -> None:
        """After something else has changed the networks' own variables."""

        def take() -> tuple[()]:
            for name, network in self._shared.networks.items():
                self.variables[name].assign(flatten(network.variables))
            return ()

        self._once(("take",), take)()

    def step(self, gradients: Gradients, batch: Any, rates: Mapping[str, float]) -> dict[str, Any]:
        """Returns the report."""

        def step(batch: Any, rates: Tensors) -> Tensors:
            report = self._update(gradients, rates, batch)
            self._fill_networks()
            return report

        report = self._once((gradients, "step"), step)(batch, _as_floats(rates))
        self._turn_after(1)
        return report

    def steps(
        self,
        gradients: Gradients,
        batches: Any,
        rates: Mapping[str, float],
        count: int,
        xla: bool,
        common: tuple[Any, ...] = (),
    ) -> dict[str, Any]:
        """One for each of the first `count` batches of [updates, size, ...], in a compiled loop.

        Returns the reports' mean. A report's arrays are instead stacked as [updates, ...].

        Args:
            common: further arguments of `gradients`, which are the same for every batch.
        """
        loop = self._once((gradients, "steps"), functools.partial(self._loop, gradients), xla)
        with tf.device(self.variables[UPDATES].device):  # from whichever thread it is called
            report = loop(batches, _as_floats(rates), np.int32(count), common)
            self._turn_after(count)
        return report

    def _turn_after(self, updates: int) -> None:
        if self._shared.optimizer.name == "soap":
            count = int(self.variables[UPDATES].numpy())
            if is_time_to_turn(count - updates, count):
                self._once(("turn",), lambda: self._shared.turn(self.variables))()

    def _once(self, key: tuple[Any, ...], function: Callable[..., Any], xla: bool = False) -> Any:
        return self._compiled.setdefault(key, Compiled(function, xla))

    def _update(self, gradients: Gradients, rates: Tensors, *arguments: Any) -> Tensors:
        found, report = gradients(self._read(self._shared.current_keys), *arguments)
        self._shared.update(self.variables, self._shared.whitened(self.variables, found), rates)
        return report

    def _loop(
        self, gradients: Gradients, batches: Any, rates: Tensors, count: tf.Tensor, common: Any
    ) -> Tensors:
        most, shapes = tf.nest.flatten(batches)[0].shape[0], dict[str, tf.TensorShape]()

        def update(index: tf.Tensor, reports: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            batch = tf.nest.map_structure(lambda each: tf.gather(each, index), batches)
            report = self._update(gradients, rates, batch, *common)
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

    def _read(self, keys: Collection[str]) -> Tensors:
        return {key: self.variables[key].read_value() for key in keys}

    def _fill_networks(self) -> None:
        for name, network in self._shared.networks.items():
            network.assign(self.variables[name].read_value())


def _as_floats(rates: Mapping[str, float]) -> dict[str, np.float32]:
    return {key: np.float32(rate) for key, rate in rates.items()}
