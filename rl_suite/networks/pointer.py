"""The head with which a painter chooses a point."""

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.products import convolve
from rl_suite.networks.spatial import resized
from rl_suite.schemas.networks import PainterSettings

SEED_SHAPE = (4, 4, 16)
SIGHT_GAIN = 8.0
"""Features are within 1 or so, and a point needs several nats to stand out among a thousand."""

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


def box_means(points: int, pixels: int, sides: list[int]) -> np.ndarray:
    """[sides, points, pixels]: along one axis, the mean over a span of so many points' width."""
    middles, reach = np.arange(points)[:, None] + 0.5, np.array(sides)[:, None, None] / 2
    edges = np.linspace(0, points, pixels + 1)
    covered = np.diff(edges.clip(middles - reach, middles + reach), axis=-1)
    return (covered / (2 * reach)).astype(np.float32)


class Eye(keras.Layer):
    """What is around each point of the grid: means over squares, and a small layer on those.

    Fixed squares cost a tenth of one convolution that sees as far, and leave little to learn.
    """

    def __init__(self, settings: PainterSettings, grid: tuple[int, ...]) -> None:
        super().__init__()
        self.grid, self.sides, self.filters = grid, settings.sight, settings.sight_filters

    def build(self, shape: tuple[int, ...]) -> None:
        self.rows, self.columns = (
            box_means(*sizes, self.sides) for sizes in zip(self.grid, shape[1:3], strict=True)
        )
        self.kernel = self.add_weight((self.filters, shape[3] * len(self.sides)), "he_normal")
        self.bias = self.add_weight((self.filters, 1), "zeros")

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        """[B, features, points] from [B, height, width, channels]."""
        planes = tf.transpose(pictures, [0, 3, 1, 2])[:, :, None]
        means = tf.matmul(tf.matmul(self.rows, planes), self.columns, transpose_b=True)
        means = tf.reshape(means, [pictures.shape[0], -1, self.grid[0] * self.grid[1]])
        return tf.concat([means, tf.nn.relu(tf.matmul(self.kernel, means) + self.bias)], axis=1)


class Pointer(keras.Layer):
    """Decodes the hidden vector into a map of logits, as in the paper.

    With `sight`, the hidden vector also weighs, for each point: what is around it, what is around
    the spot halfway to the anchor, and its distance from the anchor. The anchor is the mean of the
    pen and the stroke's points so far, which puts that spot in the middle of the stroke. These
    terms carry over from one place to another, which the decoder has to learn place by place.
    """

    def __init__(self, settings: PainterSettings, grid: tuple[int, ...], features: int) -> None:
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
        if features:
            self.weigh = keras.layers.Dense(2 * features + 2, **near_zero)

    def call(self, hidden: tf.Tensor, sight: tf.Tensor | None, anchor: tf.Tensor) -> tf.Tensor:
        """[B, points] from [B, units], [B, features, points] and [B, 2]."""
        count, (height, width) = hidden.shape[0], self.grid
        logits = tf.reshape(resized(convolve(self.decoder, hidden), self.grid), [count, -1])
        if sight is None:
            return logits
        weights = self.weigh(hidden)
        looks = tf.matmul(SIGHT_GAIN * tf.reshape(weights[:, 2:], [count, 2, -1]), sight)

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
