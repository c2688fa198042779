"""The head with which a painter chooses a point."""

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.spatial import convolve, resized
from rl_suite.schemas.networks import PainterSettings

SEED_SHAPE = (4, 4, 16)
REACH = 0.25
"""The unit of distance, where the canvas's side is 2."""


def centres(grid: tuple[int, ...]) -> np.ndarray:
    """[points, 2]: each one's x and y, from -1 to 1."""
    y, x = np.indices(grid).reshape(2, -1) + 0.5
    return np.stack([2 * x / grid[1] - 1, 2 * y / grid[0] - 1], axis=1).astype(np.float32)


class ResidualBlock(keras.Layer):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.inner = keras.layers.Conv2D(filters, 3, padding="same", activation="relu")
        self.outer = keras.layers.Conv2D(filters, 3, padding="same", kernel_initializer="zeros")

    def call(self, planes: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(planes + self.outer(self.inner(planes)))


class Pointer(keras.Layer):
    """Decodes the hidden vector into a map of logits, as in the paper.

    With `sight`, the hidden vector also weighs, for each point: what is around it, what is around
    the spot halfway to the anchor, and its distance from the anchor. The anchor is the mean of the
    pen and the stroke's points so far, which puts that spot in the middle of the stroke. These
    terms carry over from one place to another, which the decoder has to learn place by place.
    """

    def __init__(self, settings: PainterSettings, grid: tuple[int, ...]) -> None:
        super().__init__()
        self.grid = grid
        relu = {"activation": "relu", "kernel_initializer": "he_normal"}
        near_zero = {"kernel_initializer": keras.initializers.VarianceScaling(1e-4)}
        first, *rest = (
            keras.layers.Conv2DTranspose(filters, 4, 2, "same", **relu)
            for filters in settings.decoder
        )
        self.decoder = keras.Sequential(
            [keras.layers.Dense(np.prod(SEED_SHAPE).item(), **relu)]
            + [keras.layers.Reshape(SEED_SHAPE), first]
            + [ResidualBlock(settings.decoder[0]) for _ in range(settings.blocks)]
            + [*rest, keras.layers.Dense(1, use_bias=False, **near_zero)]
        )
        if settings.sight:
            self.weigh = keras.layers.Dense(2 * settings.sight[0] + 2, **near_zero)

    def call(self, hidden: tf.Tensor, sight: tf.Tensor | None, anchor: tf.Tensor) -> tf.Tensor:
        """[B, points] from [B, units], [B, points, filters] and [B, 2]."""
        count, (height, width) = hidden.shape[0], self.grid
        logits = tf.reshape(resized(convolve(self.decoder, hidden), self.grid), [count, -1])
        if sight is None:
            return logits
        weights = self.weigh(hidden)
        looks = tf.matmul(tf.reshape(weights[:, 2:], [count, 2, -1]), sight, transpose_b=True)

        xs, ys = centres((1, width))[:, 0], centres((height, 1))[:, 1]
        x, y = anchor[:, :1], anchor[:, 1:]
        rows, columns = _halfway(ys, y), _halfway(xs, x)
        midway = tf.matmul(
            rows @ tf.reshape(looks[:, 1], [count, height, width]), columns, False, True
        )
        squared = (((ys - y) / REACH) ** 2)[:, :, None] + (((xs - x) / REACH) ** 2)[:, None]
        near = weights[:, 0, None, None] * tf.sqrt(squared)
        near += weights[:, 1, None, None] * (4 * tf.exp(-squared / 2))
        return logits + looks[:, 0] + tf.reshape(midway + near, [count, -1])


def _halfway(places: np.ndarray, anchor: tf.Tensor) -> tf.Tensor:
    """[B, n, n]: for each of n places on an axis, a one-hot row for that halfway to `anchor`."""
    count = len(places)
    return tf.one_hot(tf.cast(((places + anchor) / 2 + 1) * count / 2, tf.int32), count)
