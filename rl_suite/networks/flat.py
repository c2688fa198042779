"""A network's variables as one vector, the form in which weights and gradients travel."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rl_suite.data.alignment import aligned_copy, is_aligned
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.modes import is_training
from rl_suite.networks.naming import weight_names
from rl_suite.runs import stopwatch


class FlatWeights:
    def __init__(self, network: keras.Layer) -> None:
        self.network = network
        self.variables = [variable.value for variable in network.trainable_variables]
        self._sizes = [variable.shape.num_elements() for variable in self.variables]
        self.size = sum(self._sizes)
        names = weight_names(network)
        self.state = {names[id(v)]: v for v in network.non_trainable_weights}
        """The weights that no gradient moves: frozen ones, and running statistics."""
        self.layout = [
            *(f"{names[id(v)]} {list(v.shape)}" for v in network.trainable_variables),
            *(f"{name} {list(v.shape)}, not trainable" for name, v in self.state.items()),
        ]
        """Each weight's name and shape, in the order of the vector."""
        self._assign = Compiled(self.assign)

    def read(self) -> np.ndarray:
        return flatten(self.variables).numpy()

    @stopwatch.own.on("exchange")
    def load(self, vector: np.ndarray) -> None:
        if vector.size != self.size:
            raise ValueError(f"Got {vector.size:,} weights for a network of {self.size:,}.")
        is_settled = not vector.flags.writeable and is_aligned(vector)
        self._assign(vector if is_settled else aligned_copy(vector))  # variables keep its memory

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
            return self.network(*inputs, training=is_training(vector), **options)

    @contextmanager
    def using(self, vector: tf.Tensor) -> Iterator[None]:
        """Any of the network's layers compute with `vector`. Their other state stays their own."""
        weights = zip(self.network.trainable_variables, self._unflatten(vector), strict=True)
        with keras.StatelessScope(list(weights)) as scope:
            yield
        for variable in self.network.non_trainable_variables:
            if (value := scope.get_current_value(variable)) is not None:
                variable.assign(value)

    def gradient(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
        gradients = tape.gradient(loss, self.variables, unconnected_gradients="zero")
        return self.penalized(flatten(gradients))

    def penalized(self, gradient: tf.Tensor, vector: tf.Tensor | None = None) -> tf.Tensor:
        """With the gradient of the layers' regularisers added, at `vector` or their own weights."""
        penalties = [variable.regularizer for variable in self.network.trainable_variables]
        if not any(penalties):
            return gradient
        vector = flatten(self.variables) if vector is None else vector
        with tf.GradientTape() as tape:
            tape.watch(vector)
            pairs = zip(penalties, self._unflatten(vector), strict=True)
            total = sum(penalty(weights) for penalty, weights in pairs if penalty)
        return gradient + tape.gradient(total, vector)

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
