"""The value of a board game's position. `search.evaluation` is the same function, compiled."""

import keras
import numpy as np
import tensorflow as tf

from rl_suite.games.base import TURN, Game
from rl_suite.schemas.networks import BoardSettings


class BoardValue(keras.Layer):
    """tanh(material + network), for the first player. It starts as material alone.

    The first layer reads the cells twice, in the view of the player to move and in the other's.
    With `inputs: summary` it reads the game's dense features once instead.
    """

    def __init__(self, settings: BoardSettings, game: Game) -> None:
        super().__init__()
        self.game, self.reads_summary = game, settings.inputs == "summary"
        self.material = settings.material
        self.activation = keras.activations.get(settings.activation)
        inputs = game.summary_size if self.reads_summary else int(game.inputs.max()) + 1
        active = inputs if self.reads_summary else game.inputs.shape[1]
        spread = keras.initializers.RandomNormal(stddev=active**-0.5)
        self.kernel = self.add_weight((inputs, settings.hidden[0]), spread, name="kernel")
        self.bias = self.add_weight((settings.hidden[0],), "zeros", name="bias")
        self.hidden = [keras.layers.Dense(n, settings.activation) for n in settings.hidden[1:]]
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
        entries = tf.range(cells) * contents + positions[:, :cells]
        turn = positions[:, TURN]
        if self.reads_summary:
            features, sign = self.activation(summaries @ self.kernel + self.bias), 1.0
        else:
            features, sign = self._views(entries, turn), tf.cast(1 - 2 * turn, tf.float32)
        for layer in self.hidden:
            features = layer(features)
        pawns = tf.reduce_sum(tf.gather(self.game.material.ravel(), entries), axis=1)
        return tf.tanh(self.material * pawns + sign * self.last(features)[:, 0])

    def _views(self, entries: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
        """[B, 2 x units]. Few inputs are on, so the product is sparse."""
        players = tf.stack([turn, 1 - turn], axis=1)[:, :, None]
        table = self.game.inputs
        inputs = tf.gather(table.ravel(), players * table[0].size + entries[:, None])
        inputs = tf.reshape(inputs, [-1, table.shape[1]])
        on = tf.where(inputs >= 0)
        indices = tf.stack([on[:, 0], tf.cast(tf.gather_nd(inputs, on), tf.int64)], axis=1)
        shape = [inputs.shape[0], self.kernel.shape[0]]
        sparse = tf.SparseTensor(indices, tf.ones([tf.shape(on)[0]]), shape)
        sums = tf.sparse.sparse_dense_matmul(sparse, self.kernel.value) + self.bias
        return tf.reshape(self.activation(sums), [-1, 2 * self.bias.shape[0]])
