"""Runs several updates on a worker's own copy of shared weights, between two exchanges."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Report
from rl_suite.algorithms.shared import SharedWeights
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays


class LocalUpdates:
    """Follows the same rule as the parameter servers, in one compiled loop.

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
        self, values: Arrays, batches: Any, rates: Mapping[str, float]
    ) -> tuple[Arrays, Report]:
        """The values after one update on each of `batches`, and the reports' mean.

        Args:
            values: as `Context.pull` or `Context.merge` returned them.
            batches: arrays of [updates, batch size, ...].
        """
        return self._run(values, batches, {key: np.float32(lr) for key, lr in rates.items()})

    def _loop(self, values: Tensors, batches: Any, rates: Tensors) -> tuple[Tensors, Tensors]:
        for key, variable in self._variables.items():
            variable.assign(values[key])
        names: list[str] = []

        def update(batch: Any) -> tf.Tensor:
            gradients, report = self._gradients(self._read(), batch)
            self._shared.update(self._variables, gradients, rates)
            names[:] = report
            return tf.stack(list(report.values()))

        reports = tf.map_fn(update, batches, fn_output_signature=tf.float32, parallel_iterations=1)
        means = tf.unstack(tf.reduce_mean(reports, axis=0), len(names))
        return self._read(), dict(zip(names, means, strict=True))

    def _read(self) -> Tensors:
        return {key: variable.read_value() for key, variable in self._variables.items()}
