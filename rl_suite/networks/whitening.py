"""Whitens gradients along each axis of each kernel, as Shampoo does (Gupta et al. 2018).

A layer's inputs are correlated, so its gradient points mostly in a few directions, and Adam, which
scales each weight alone, learns the others slowly. For each axis of a kernel's gradient G this
keeps the running mean C of G G^T over the other axes, and multiplies G by the factor

    (C / its mean eigenvalue + DAMPING I) ^ -power

Departures from the paper: the result has the length of G, and goes on to the usual optimiser.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from rl_suite.networks.flat import flatten

LONGEST_AXIS = 300
"""A longer one is left as it is, since its cost would rival the gradient's."""

DAMPING, DECAY = 0.03, 0.99

OBSERVE_PERIOD, REFRESH_PERIOD = 2, 20
"""Once C has settled, every so many gradients add to it, and its powers are worked out anew."""

WHITENING_STATE = ("covariances", "factors")
"""Flat vectors, with a matrix for each axis that is whitened."""


class Axis(NamedTuple):
    variable: int
    shape: tuple[int, int, int]
    """The sizes before this axis, of it, and after it."""


class Whitening:
    """Of one network's flat gradients. `shapes` are its variables', in their order."""

    def __init__(self, shapes: Sequence[Sequence[int]], power: float) -> None:
        self._sizes, self._power = [math.prod(shape) for shape in shapes], power
        self._axes, channels = list[Axis](), 0
        for index, shape in enumerate(shapes):
            sizes = axes_of(shape, channels) if len(shape) > 1 else ()
            self._axes += [
                Axis(index, (math.prod(sizes[:n]), size, math.prod(sizes[n + 1 :])))
                for n, size in enumerate(sizes)
                if 1 < size <= LONGEST_AXIS
            ]
            channels = shape[-1] if len(shape) > 2 else channels
        self.state_size = sum(axis.shape[1] ** 2 for axis in self._axes)

    def __call__(
        self, gradient: tf.Tensor, count: tf.Tensor, covariances: tf.Variable, factors: tf.Variable
    ) -> tf.Tensor:
        """Gradient number `count`, from 1. One that is not finite stays so, and leaves no trace."""
        if not self._axes:
            return gradient
        parts, is_early = tf.split(gradient, self._sizes), count < REFRESH_PERIOD
        squares = {axis.variable: tf.nn.l2_loss(parts[axis.variable]) for axis in self._axes}

        def observe() -> tf.Tensor:
            pairs = zip(self._axes, self._matrices(covariances.read_value()), strict=True)
            return flatten(
                [_observed(c, parts[a.variable], a, squares[a.variable]) for a, c in pairs]
            )

        seen = _renewed(covariances, is_early | tf.equal(count % OBSERVE_PERIOD, 0), observe)
        is_due = tf.equal(tf.where(is_early, count & (count - 1), count % REFRESH_PERIOD), 0)
        powers = _renewed(factors, is_due, lambda: flatten([*map(self._of, self._matrices(seen))]))
        for axis, factor in zip(self._axes, self._matrices(powers), strict=True):
            parts[axis.variable] = _along(axis, parts[axis.variable], factor)
        for index, before in squares.items():
            parts[index] *= tf.sqrt(tf.math.divide_no_nan(before, tf.nn.l2_loss(parts[index])))
        with tf.control_dependencies([seen]):
            return flatten(parts)

    def _matrices(self, state: tf.Tensor) -> list[tf.Tensor]:
        sides = [axis.shape[1] for axis in self._axes]
        pieces = tf.split(state, [side**2 for side in sides])
        return [tf.reshape(piece, [side, side]) for piece, side in zip(pieces, sides, strict=True)]

    def _of(self, covariance: tf.Tensor) -> tf.Tensor:
        values, vectors = tf.linalg.eigh(covariance)
        scales = (tf.math.divide_no_nan(values, tf.reduce_mean(values)) + DAMPING) ** -self._power
        return tf.matmul(vectors * scales, vectors, transpose_b=True)


def axes_of(shape: Sequence[int], channels: int) -> tuple[int, ...]:
    """A kernel as [inputs, outputs] or, if it has many inputs, as [places, channels, outputs].

    Args:
        channels: of the last convolution, whose flattened output a dense layer may read.
    """
    inputs, channels = math.prod(shape[:-1]), shape[-2] if len(shape) > 2 else channels
    if inputs > LONGEST_AXIS and channels and inputs % channels == 0:
        return inputs // channels, channels, shape[-1]
    return inputs, shape[-1]


def _renewed(state: tf.Variable, is_due: tf.Tensor, new: Callable[[], tf.Tensor]) -> tf.Tensor:
    return tf.cond(is_due, lambda: tf.identity(state.assign(new())), state.read_value)


def _observed(covariance: tf.Tensor, kernel: tf.Tensor, axis: Axis, half: tf.Tensor) -> tf.Tensor:
    """With the gradient added as if its length were 1. `half` is half of its squared length."""
    before, size, after = axis.shape
    if after == 1:
        rows = tf.reshape(kernel, [before, size])
        product = tf.matmul(rows, rows, transpose_a=True)
    else:
        blocks = tf.reshape(kernel, axis.shape)
        product = tf.reduce_sum(tf.matmul(blocks, blocks, transpose_b=True), axis=0)
    is_usable = tf.math.is_finite(2 * half) & (half > 0)
    return tf.where(is_usable, DECAY * covariance + product / (2 * half), covariance)


def _along(axis: Axis, kernel: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    before, size, after = axis.shape
    if after == 1:
        return tf.reshape(kernel, [before, size]) @ factor
    return factor @ tf.reshape(kernel, [size, after] if before == 1 else axis.shape)
