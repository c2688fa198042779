"""A torso unrolled through time, with the network's LSTM or GRU if it has one."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.modes import is_training
from rl_suite.networks.spatial import ConvLSTM, FullyConv
from rl_suite.networks.torso import Tensors, make_torso
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import EnvSpec


class Percept(NamedTuple):
    features: tf.Tensor
    """[T, N, features]."""
    planes: tf.Tensor | None
    """[T, N, height, width, channels], from a torso that has them."""


class Trunk(keras.Layer):
    """The memory follows the features, or for a torso with planes is convolutional over those."""

    def __init__(self, settings: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__()
        self.torso = make_torso(settings, spec)
        self.is_spatial = isinstance(self.torso, FullyConv)
        self.salience = getattr(settings, "salience", 0.0)
        self.units, self.state_size = (
            settings.lstm or settings.gru,
            2 * settings.lstm or settings.gru,
        )
        self.step = gru_step if settings.gru else lstm_step
        if self.units and self.is_spatial:
            self.cell = ConvLSTM(self.units, self.torso.grid)
            self.state_size = int(np.prod(self.cell.state_shape))
        elif self.units:
            self.cell = (keras.layers.GRUCell if settings.gru else keras.layers.LSTMCell)(
                self.units
            )
        self.built = True  # its layers build as they are first called

    def unroll(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[Percept, tf.Tensor]:
        """Takes what `ActorCritic.unroll` does. Also returns the state after the last step."""
        return self(observation, first, state, training=is_training())

    def call(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor
    ) -> tuple[Percept, tf.Tensor]:
        def by_step(merged: tf.Tensor) -> tf.Tensor:
            return tf.reshape(merged, [*first.shape, *merged.shape[1:]])

        if self.is_spatial:
            planes = self.torso.planes(merge_time(observation))
            if self.units:
                states = recur(self.cell, by_step(self.cell.project(planes)), first, state)
                outputs = tf.reshape(states, [-1, *self.cell.state_shape])[..., : self.units]
                planes, state = outputs, states[-1]
            return Percept(by_step(self.torso.features(planes)), by_step(planes)), state

        features = by_step(self.torso(merge_time(observation)))
        if self.units:
            states = recur(lambda x, s: self.step(self.cell, x, s), features, first, state)
            features, state = states[..., : self.units], states[-1]
        return Percept(features, None), state


def recur(
    step: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    inputs: tf.Tensor,
    first: tf.Tensor,
    state: tf.Tensor,
) -> tf.Tensor:
    """The state [T, N, S] after each `step(input, state)`. It is 0 where an episode starts."""

    def advance(before: tf.Tensor, now: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return step(now[0], tf.where(now[1][:, None], 0.0, before))

    if first.shape[0] == 1:
        return advance(state, (inputs[0], first[0]))[None]
    return tf.scan(advance, (inputs, first), state)


def lstm_step(cell: keras.Layer, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
    """A state is the output and then the memory, side by side."""
    return tf.concat(cell(inputs, tf.split(state, 2, axis=1))[1], axis=1)


def gru_step(cell: keras.Layer, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
    return cell(inputs, [state])[0]


def merge_time(tensors: Tensors) -> Tensors:
    """[T * N, ...] from [T, N, ...]."""
    return {name: tf.reshape(x, [-1, *x.shape[2:]]) for name, x in tensors.items()}


def swap_time(tensor: tf.Tensor) -> tf.Tensor:
    """Between [T, N, ...] and [N, T, ...]."""
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])
