"""The head with which a painter chooses a point."""

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from rl_suite.networks.distributions import Categorical
from rl_suite.networks.products import convolve
from rl_suite.networks.spatial import resized
from rl_suite.schemas.networks import PainterSettings

SEED_SHAPE = (4, 4, 16)
SIGHT_GAIN = 8.0
"""Features are within 1 or so, and a point needs several nats to stand out among a thousand."""

USUAL_SIGHT = 0.25
"""Taken from features, so that a head's weights on them do not all act as one large bias."""

SHARPEST = 2.5
"""The log of the most by which an aim may narrow or widen. A needle's gradient is huge."""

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


def box_means(points: int, pixels: int, sides: ArrayLike) -> np.ndarray:
    """[sides, points, pixels]: along one axis, the mean over a span of so many points' width."""
    middles, reach = np.arange(points)[:, None] + 0.5, np.array(sides)[:, None, None] / 2
    edges = np.linspace(0, points, pixels + 1)
    covered = np.diff(edges.clip(middles - reach, middles + reach), axis=-1)
    return (covered / (2 * reach)).astype(np.float32)


def over_boxes(planes: tf.Tensor, rows: np.ndarray, columns: np.ndarray) -> tf.Tensor:
    """[B, channels, sides, points] from [B, channels, width, height] and each axis's weights."""
    means = [
        _along_last(tf.transpose(_along_last(planes, down), [0, 1, 3, 2]), across)
        for down, across in zip(rows, columns, strict=True)
    ]
    return tf.reshape(tf.stack(means, 2), [*planes.shape[:2], len(rows), -1])


class Eye(keras.Layer):
    """What is around each point of the grid: means over squares, and any small layer on those.

    Fixed squares cost a tenth of one convolution that sees as far, and leave little to learn.
    """

    def __init__(self, settings: PainterSettings, grid: tuple[int, ...]) -> None:
        super().__init__()
        self.grid, self.sides, self.filters = grid, settings.sight, settings.sight_filters

    def build(self, shape: tuple[int, ...]) -> None:
        self.rows, self.columns = (
            box_means(*sizes, self.sides) for sizes in zip(self.grid, shape[1:3], strict=True)
        )
        if self.filters:
            self.kernel = self.add_weight((self.filters, shape[3] * len(self.sides)), "he_normal")
            self.bias = self.add_weight((self.filters, 1), "zeros")

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        """[B, features, points] from [B, height, width, channels]."""
        means = over_boxes(tf.transpose(pictures, [0, 3, 2, 1]), self.rows, self.columns)
        means = tf.reshape(means, [pictures.shape[0], -1, means.shape[-1]])
        if not self.filters:
            return means
        return tf.concat([means, tf.nn.relu(tf.matmul(self.kernel, means) + self.bias)], axis=1)


class Pointer(keras.Layer):
    """The logits of a point: the sum of up to three maps that the hidden vector controls.

    - `decoder`: a free map, as in the paper.
    - `aim`: a bell, whose centre and width along each axis are learned.
    - `sight`: a weighing of what is around each point, what lies on the stroke that it would make,
      and that stroke's length or bend. Unlike the decoder's, these terms hold in every place.
    """

    def __init__(self, settings: PainterSettings, grid: tuple[int, ...], features: int) -> None:
        super().__init__()
        self.grid, self.spread = grid, 2 * (settings.aim or 0)
        self.xs, self.ys = centres((1, grid[1]))[:, 0], centres((grid[0], 1))[:, 1]
        self.stops = np.linspace(0, 1, settings.path_samples + 2)[1:-1].tolist()
        self.decoder = _decoder(settings) if settings.decoder else None
        self.aim = keras.layers.Dense(4, **near_zero()) if settings.aim else None
        if features:
            self.weigh = keras.layers.Dense(2 * features + 2, **near_zero())

    def call(
        self,
        hidden: tf.Tensor,
        sight: tf.Tensor | None,
        points: list[tf.Tensor],
        centre: tf.Tensor,
        traced: bool,
    ) -> tf.Tensor:
        """[B, points] from [B, units] and [B, features, points].

        Args:
            points: the stroke's start, and its end if this is its control point. Each is [B, 2].
            centre: [B, 2], from where the bell's centre is measured.
            traced: false for a stroke's start, to which the pen moves without painting.
        """
        maps = []
        if self.decoder:
            maps.append(resized(convolve(self.decoder, hidden), self.grid))
        if self.aim:
            shift, sharpness = tf.split(self.aim(hidden), 2, axis=1)
            scale = tf.exp(2 * SHARPEST * tf.tanh(sharpness / SHARPEST)) / (2 * self.spread**2)
            maps.append(self._squared_distances(centre + shift, -scale))
        if sight is not None:
            maps.append(self._look(self.weigh(hidden), sight, points, traced))
        return tf.add_n([tf.reshape(each, [hidden.shape[0], -1]) for each in maps])

    def _look(
        self, weights: tf.Tensor, sight: tf.Tensor, points: list[tf.Tensor], traced: bool
    ) -> tf.Tensor:
        count = weights.shape[0]
        looks = tf.matmul(SIGHT_GAIN * tf.reshape(weights[:, 2:], [count, 2, -1]), sight)
        # A slice's gradient is several times slower than a split's.
        here, there = tf.split(tf.reshape(looks, [count, -1, self.grid[1]]), 2, axis=1)
        squared = self._squared_distances(
            tf.add_n(points) / len(points), tf.fill([1, 2], REACH**-2)
        )
        distance = tf.sqrt(squared)
        near = weights[:, 0, None, None] * distance
        near += weights[:, 1, None, None] * (4 * tf.exp(-squared / 2))
        if not traced:
            return here + near
        along = tf.add_n([self._on_stroke(there, points, t) for t in self.stops]) / len(self.stops)
        return here + along + near

    def _on_stroke(self, values: tf.Tensor, points: list[tf.Tensor], t: float) -> tf.Tensor:
        """For each choice of this point, the value where its stroke is at the parameter `t`."""
        if len(points) == 1:
            fixed, pull = (1 - t) * points[0], t
        else:
            fixed, pull = (1 - t) ** 2 * points[0] + t**2 * points[1], 2 * t * (1 - t)
        rows, columns = (
            _one_hot_cells(fixed[:, axis, None] + pull * places)
            for axis, places in ((1, self.ys), (0, self.xs))
        )
        return tf.matmul(rows @ values, columns, transpose_b=True)

    def _squared_distances(self, centre: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        """[B, height, width], with the squares along x and y multiplied by `scale`."""
        across = (self.xs - centre[:, :1]) ** 2 * scale[:, :1]
        down = (self.ys - centre[:, 1:]) ** 2 * scale[:, 1:]
        return down[:, :, None] + across[:, None]


def under_stroke(
    sight: tf.Tensor, points: list[tf.Tensor], grid: tuple[int, ...], samples: int
) -> tf.Tensor:
    """[B, features]: the mean sight along a stroke (start, end, any control), scaled for a head."""
    start, end, *control = (point[:, None] for point in points)
    t = (np.arange(samples, dtype=np.float32)[:, None] + 0.5) / samples
    bend = control[0] - (start + end) / 2 if control else 0.0
    places = (1 - t) * start + t * end + 2 * t * (1 - t) * bend
    x, y = tf.unstack(tf.cast((places + 1) / 2 * grid[::-1], tf.int32), axis=2)
    means = tf.reduce_mean(tf.gather(sight, y * grid[1] + x, axis=2, batch_dims=1), axis=2)
    return SIGHT_GAIN * (means - USUAL_SIGHT)


def near_zero() -> dict[str, keras.Initializer]:
    return {"kernel_initializer": keras.initializers.VarianceScaling(1e-4)}


def _decoder(settings: PainterSettings) -> keras.Sequential:
    relu = {"activation": "relu", "kernel_initializer": "he_normal"}
    first, *rest = (
        keras.layers.Conv2DTranspose(filters, 4, 2, "same", **relu) for filters in settings.decoder
    )
    return keras.Sequential(
        [keras.layers.Dense(np.prod(SEED_SHAPE).item(), **relu)]
        + [keras.layers.Reshape(SEED_SHAPE), first]
        + [ResidualBlock(settings.decoder[0]) for _ in range(settings.blocks)]
        + [*rest, keras.layers.Dense(1, use_bias=False, **near_zero())]
    )


def _one_hot_cells(places: tf.Tensor) -> tf.Tensor:
    """[B, n, n] from [B, n] places between -1 and 1, on an axis of n cells."""
    count = places.shape[1]
    return tf.gather(tf.eye(count), tf.cast((places + 1) * count / 2, tf.int32))


def _along_last(planes: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """One large product, which is several times faster than one for each plane."""
    flat = tf.matmul(tf.reshape(planes, [-1, planes.shape[-1]]), matrix.T)
    return tf.reshape(flat, [*planes.shape[:-1], len(matrix)])


def sample_point(logits: tf.Tensor, grid: tuple[int, ...], seed: tf.Tensor) -> tf.Tensor:
    """[B] from [B, points]: a row and then a point in it, which takes far fewer random numbers."""
    rows = tf.reshape(logits, [-1, *grid])
    y = Categorical(tf.reduce_logsumexp(rows, axis=2), grid[:1]).sample(seed)[:, 0]
    x = Categorical(tf.gather(rows, y, batch_dims=1), grid[1:]).sample(seed + [0, 1])[:, 0]  # noqa: RUF005
    return y * grid[1] + x
