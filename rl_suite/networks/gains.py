"""What a painter sees whose ink is taken from the target: how much a dab would help, and where."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.networks.pointer import box_means, over_boxes

SQUARE_SIDE = np.pi**0.5 / 2
"""Of a square with the area of a dab of width 1."""

FLATTEST, FAINTEST = 1e-4, 0.02
"""The least by which gains are divided: in a cell's squared error, and as a share of the best."""


class Gains(NamedTuple):
    """Of filling a square around each point, for each size of the brush."""

    best: tf.Tensor
    """[B, sizes, points]: the fall in error, with the target's mean colour there."""
    colours: tf.Tensor
    """[B, sizes, channels, points]: that colour."""
    areas: tf.Tensor
    """[sizes, points]: in cells, as far as the square lies on the canvas."""

    @classmethod
    def of(
        cls, canvas: tf.Tensor, target: tf.Tensor, grid: tuple[int, ...], widths: list[float]
    ) -> "Gains":
        """From pictures of [B, height, width, channels], and widths as shares of their side.

        Filling n cells with the colour c takes their error from the sum of |T - C|^2 to that of
        |T - c|^2. With c the mean of T, that is a fall of sum(|T - C|^2 - |T|^2) + n |c|^2.
        """
        canvas, target = (tf.transpose(each - 0.5, [0, 3, 2, 1]) for each in (canvas, target))
        excess = tf.reduce_sum(canvas * (canvas - 2 * target), axis=1, keepdims=True)
        sides = SQUARE_SIDE * grid[0] * np.array(widths, np.float32)
        weights = box_means(grid[0], target.shape[2], sides)
        inside = weights.sum(axis=2)
        areas = np.einsum("s,sr,sc->src", sides**2, inside, inside).reshape(len(sides), -1)
        weights /= inside[..., None]
        colours, excess = (over_boxes(each, weights, weights) for each in (target, excess))
        best = areas * (excess[:, 0] + tf.reduce_sum(colours**2, axis=1))
        return cls(best, tf.transpose(colours, [0, 2, 1, 3]), tf.constant(areas))

    def peaks(self) -> tf.Tensor:
        """[B, sizes]: each size's greatest gain, as the root of its share of the best of all."""
        peaks, best = self._greatest()
        return tf.sqrt(tf.nn.relu(peaks / best))

    def sight(self, size: tf.Tensor, start: tf.Tensor | None = None) -> tf.Tensor:
        """[B, 1, points]: one size's gains, from -1 to 1. So all sizes share what is learned.

        Args:
            size: [B].
            start: [B], a point whose colour fills every square, in place of the square's own.
        """
        gains = tf.gather(self.best, size, batch_dims=1)
        unit = tf.maximum(tf.reduce_max(gains, 1, keepdims=True), FAINTEST * self._greatest()[1])
        if start is not None:
            colours = tf.gather(self.colours, size, batch_dims=1)
            ink = tf.gather(colours, start, axis=2, batch_dims=1)[..., None]
            gains -= tf.gather(self.areas, size) * tf.reduce_sum((colours - ink) ** 2, axis=1)
        return tf.maximum(gains / unit, -1)[:, None]

    def _greatest(self) -> tuple[tf.Tensor, tf.Tensor]:
        peaks = tf.reduce_max(self.best, axis=2)
        return peaks, tf.maximum(tf.reduce_max(peaks, axis=1, keepdims=True), FLATTEST)
