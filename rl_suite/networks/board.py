"""The value of a board game's position. `search.evaluation` is the same function, compiled."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from rl_suite.games.base import TURN, Game
from rl_suite.schemas.networks import BoardSettings


def squared(sums: tf.Tensor) -> tf.Tensor:
    """The squared clipped ReLU."""
    return tf.square(tf.nn.relu6(6 * sums)) / 36


def sum_rows(matrix: tf.Tensor, rows: tf.Tensor, owners: tf.Tensor, count: int) -> tf.Tensor:
    """For each of `count` owners, which come in order, the sum of its rows of the matrix.

    The gradient is the same sum with the roles swapped. TensorFlow's own takes five times as long.
    """
    size = matrix.shape[0]

    def sort(keys: np.ndarray) -> np.ndarray:
        return keys.astype(np.min_scalar_type(size)).argsort(kind="stable")  # a radix sort

    def backward(slopes: tf.Tensor) -> tf.Tensor:
        order = tf.ensure_shape(tf.numpy_function(sort, [rows], tf.int64, stateful=False), [None])
        swapped = tf.gather(owners, order), tf.gather(rows, order)
        return tf.sparse.segment_sum(slopes, *swapped, num_segments=size)

    @tf.custom_gradient
    def forward(matrix: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return tf.sparse.segment_sum(matrix, rows, owners, num_segments=count), backward

    return forward(matrix)


class BoardValue(keras.Layer):
    """tanh(material + network), for the first player. It starts as material alone.

    The first layer reads the cells twice, in the view of the player to move and in the other's.
    With `inputs: summary` it reads the game's dense features once instead.
    """

    def __init__(self, settings: BoardSettings, game: Game) -> None:
        super().__init__()
        self.game, self.reads_summary = game, settings.inputs == "summary"
        self.material = settings.material
        name = settings.activation
        self.activation = squared if name == "squared" else keras.activations.get(name)
        self._views = game.views(settings.inputs == "relative")
        inputs = game.summary_size if self.reads_summary else int(self._views.inputs.max()) + 1
        active = inputs if self.reads_summary else game.inputs.shape[1]
        spread = keras.initializers.RandomNormal(stddev=settings.init_scale * active**-0.5)
        self.kernel = self.add_weight((inputs, settings.hidden[0]), spread, name="kernel")
        self.bias = self.add_weight((settings.hidden[0],), "zeros", name="bias")
        self.hidden = [keras.layers.Dense(n, self.activation) for n in settings.hidden[1:]]
        self.last = keras.layers.Dense(1, kernel_initializer="zeros")
        start = game.start[None]
        self(tf.constant(start), tf.constant(self.summarize(start)))

    def summarize(self, positions: np.ndarray) -> np.ndarray:
        """The second argument of `call`: [B, features], which is empty unless it is read."""
        if not self.reads_summary:
            return np.zeros((len(positions), 0), np.float32)
        summaries = np.empty((len(positions), self.game.summary_size), np.float32)
        for position, out in zip(np.ascontiguousarray(positions), summaries, strict=True):
            self.game.summarize(position, out)
        return summaries

    def call(self, positions: tf.Tensor, summaries: tf.Tensor) -> tf.Tensor:
        positions = tf.cast(positions, tf.int32)
        cells, contents = self.game.material.shape
        turn = positions[:, TURN]
        # Most cells count for nothing, so the others are listed: by position, and within that.
        counts = (self._views.inputs >= 0).any(axis=0) | (self.game.material != 0)
        entries = tf.reshape(tf.range(cells) * contents + positions[:, :cells], [-1])
        listed = tf.cast(tf.where(tf.gather(counts.ravel(), entries))[:, 0], tf.int32)
        entries, owners = tf.gather(entries, listed), listed // cells
        if self.reads_summary:
            features, sign = self.activation(summaries @ self.kernel + self.bias), 1.0
        else:
            views = [self._view(positions, side, entries, owners) for side in (turn, 1 - turn)]
            features, sign = tf.concat(views, axis=1), tf.cast(1 - 2 * turn, tf.float32)
        for layer in self.hidden:
            features = layer(features)
        worths = tf.gather(self.game.material.ravel(), entries)
        pawns = tf.math.unsorted_segment_sum(worths, owners, positions.shape[0])
        return tf.tanh(self.material * pawns + sign * self.last(features)[:, 0])

    def _view(
        self, positions: tf.Tensor, player: tf.Tensor, entries: tf.Tensor, owners: tf.Tensor
    ) -> tf.Tensor:
        """[B, units]: the first layer's output, as each position's `player` sees it."""
        anchors, tables, inputs = self._views
        content = tf.gather(positions, tf.gather(anchors, player), batch_dims=1)
        table = tf.gather(tables.ravel(), player * tables.shape[1] + content)
        rows = np.where(inputs < 0, self.kernel.shape[0], inputs).ravel()
        on = tf.gather(rows, tf.gather(table * inputs[0].size, owners) + entries)
        kernel = tf.pad(self.kernel, [(0, 1), (0, 0)])
        return self.activation(sum_rows(kernel, on, owners, positions.shape[0]) + self.bias)
