"""One-sided SOAP (Vyas et al. 2024): Adam, along the principal axes of each kernel's inputs.

A layer's inputs are correlated, and Adam, which scales each weight alone, learns their weak
directions slowly. For a kernel's gradient G, with Q the eigenvectors of the running sum of G G^T:

    kernel <- (1 - lr decay) kernel - lr Q adam(Q^T G)

All other weights take Adam's own steps, and do not decay.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from rl_suite.networks.flat import flatten
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.specs import Arrays

MOST_INPUTS = 512
"""A kernel with more is not turned, since that would cost more than its gradient."""

DECAY, OBSERVE_PERIOD = 0.95, 4
"""Every so many gradients add to the sum."""

TURN_PERIOD = 256
"""The updates between two renewals of Q, once it has settled."""


class Soap:
    """For one network's flat weights. `shapes` are its variables', in their order.

    Its `slots` are Adam's `mean` and `square`, in turned coordinates, and `initial_state`'s.
    """

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        self._shapes = [tuple(shape) for shape in shapes]
        self._sides = {
            index: shape[0]
            for index, shape in enumerate(self._shapes)
            if len(shape) == 2 and shape[0] <= MOST_INPUTS
        }

    def initial_state(self) -> Arrays:
        if not self._sides:
            return {}
        bases = np.concatenate([np.eye(side, dtype="f").ravel() for side in self._sides.values()])
        return {"bases": bases, "products": np.zeros_like(bases)}

    def descend(
        self,
        settings: OptimizerSettings,
        weights: tf.Variable,
        slots: Mapping[str, tf.Variable],
        gradient: tf.Tensor,
        lr: tf.Tensor,
        count: tf.Tensor,
    ) -> tf.Operation:
        """Takes step number `count`, counted from 1."""
        parts, bases = self._parts(gradient), {}
        if self._sides:
            bases = self._matrices(slots["bases"])
            self._observe(slots["products"], parts, count)
        turned = [_product(bases.get(i), part, transposed=True) for i, part in enumerate(parts)]
        gradient, step = flatten(turned), tf.cast(count, tf.float32)
        b1, b2 = settings.momentum, settings.decay
        mean = slots["mean"].assign(b1 * slots["mean"] + (1 - b1) * gradient)
        square = slots["square"].assign(b2 * slots["square"] + (1 - b2) * gradient**2)
        direction = mean / (1 - b1**step) / (tf.sqrt(square / (1 - b2**step)) + settings.epsilon)
        pairs = enumerate(zip(self._parts(direction), self._parts(weights), strict=True))
        moves = [
            _product(bases.get(i), way) + settings.shrinkage * own if own.shape.rank > 1 else way
            for i, (way, own) in pairs
        ]
        return weights.assign_sub(lr * flatten(moves), read_value=False)

    def turn(self, slots: Mapping[str, tf.Variable]) -> None:
        """Renews each Q, and carries Adam's averages over to it. XLA would take far longer."""
        if not self._sides:
            return
        means, squares = self._parts(slots["mean"]), self._parts(slots["square"])
        bases = self._matrices(slots["bases"])
        for index, product in self._matrices(slots["products"]).items():
            # After a NaN, which its learner will undo, this must not raise an error.
            new = tf.linalg.eigh(tf.where(tf.math.is_finite(product), product, 0))[1]
            change, bases[index] = _product(new, bases[index], transposed=True), new
            means[index], squares[index] = change @ means[index], change**2 @ squares[index]
        for key, parts in {"mean": means, "square": squares, "bases": [*bases.values()]}.items():
            slots[key].assign(flatten(parts))

    def _observe(self, products: tf.Variable, parts: list[tf.Tensor], count: tf.Tensor) -> None:
        def add() -> tf.Tensor:
            # At a length of 1, a gradient's squares can neither overflow nor swamp the others.
            kernels = (tf.math.l2_normalize(parts[index]) for index in self._sides)
            new = flatten([tf.matmul(each, each, transpose_b=True) for each in kernels])
            products.assign(DECAY * products + new, read_value=False)
            return count

        tf.cond(tf.equal(count % OBSERVE_PERIOD, 1), add, lambda: count)

    def _parts(self, vector: tf.Tensor) -> list[tf.Tensor]:
        pieces = tf.split(vector, [math.prod(shape) for shape in self._shapes])
        return [*map(tf.reshape, pieces, self._shapes)]

    def _matrices(self, vector: tf.Tensor) -> dict[int, tf.Tensor]:
        pieces = tf.split(vector, [side**2 for side in self._sides.values()])
        pairs = zip(self._sides.items(), pieces, strict=True)
        return {index: tf.reshape(piece, [side, side]) for (index, side), piece in pairs}


def is_time_to_turn(before: int, after: int) -> bool:
    """Between these counts of updates. At first it is whenever the count has doubled."""
    if before < TURN_PERIOD:
        return after.bit_length() > before.bit_length()
    return after // TURN_PERIOD > before // TURN_PERIOD


def _product(basis: tf.Tensor | None, kernel: tf.Tensor, transposed: bool = False) -> tf.Tensor:
    return kernel if basis is None else tf.matmul(basis, kernel, transpose_a=transposed)
