"""A network's variables as one vector, the form in which weights and gradients travel."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rl_suite.data.alignment import aligned_copy
from rl_suite.networks.compiled import Compiled
from rl_suite.runs import stopwatch


class FlatWeights:
    def __init__(self, network: keras.Layer) -> None:
        self.network = network
        self.variables = [variable.value for variable in network.trainable_variables]
        self.shapes = {v.path: tuple(v.shape) for v in network.trainable_variables}
        self._sizes = [variable.shape.num_elements() for variable in self.variables]
        self._assign = Compiled(self.assign)

    def read(self) -> np.ndarray:
        return flatten(self.variables).numpy()

    @stopwatch.own.on("exchange")
    def load(self, vector: np.ndarray) -> None:
        if vector.size != sum(self._sizes):
            raise ValueError(f"Got {vector.size:,} weights for a network of {sum(self._sizes):,}.")
        self._assign(aligned_copy(vector))  # the variables go on using its memory

    def assign(self, vector: tf.Tensor) -> tuple[()]:
        """`load`, within a graph."""
        # Unlike a split, a slice that is aligned is not copied.
        ends = itertools.accumulate(self._sizes)
        for variable, size, end in zip(self.variables, self._sizes, ends, strict=True):
            variable.assign(tf.reshape(vector[end - size : end], variable.shape))
        return ()

    def call(self, vector: tf.Tensor, *inputs: Any, **options: Any) -> Any:
        """The network's output with `vector` in place of its own weights."""
        with self.using(vector):
            return self.network(*inputs, **options)

    def using(self, vector: tf.Tensor) -> keras.StatelessScope:
        """A context in which any of the network's layers compute with `vector`."""
        weights = zip(self.network.trainable_variables, self._unflatten(vector), strict=True)
        return keras.StatelessScope(list(weights))

    def gradient(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
        return flatten(tape.gradient(loss, self.variables, unconnected_gradients="zero"))

    def _unflatten(self, vector: tf.Tensor) -> list[tf.Tensor]:
        pieces = zip(tf.split(vector, self._sizes), self.variables, strict=True)
        return [tf.reshape(piece, variable.shape) for piece, variable in pieces]


def flatten(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)


def clip_norm(gradient: tf.Tensor, limit: float | None) -> tuple[tf.Tensor, tf.Tensor]:
    """The gradient, shortened to `limit` if it is longer, and its length before."""
    norm = tf.sqrt(2 * tf.nn.l2_loss(gradient))
    return (gradient if limit is None else gradient * (limit / tf.maximum(norm, limit))), norm


@stopwatch.own.on("exchange")
def is_finite(arrays: Mapping[str, np.ndarray]) -> bool:
    """Squared lengths also catch values so large that the optimiser's squares would overflow."""
    with np.errstate(all="ignore"):
        return all(np.isfinite(np.vdot(part, part)) for part in arrays.values())
