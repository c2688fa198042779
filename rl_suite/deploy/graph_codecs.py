"""`envs.spaces` again in TensorFlow, for one environment's observation and action."""

from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from rl_suite.envs.codecs import Codecs
from rl_suite.envs.spaces import (
    ActionCodec,
    ObservationCodec,
    assemble,
    at,
    channels_last,
    choice_ranges,
    is_bytes,
    is_choice,
)
from rl_suite.networks.torso import Tensors
from rl_suite.specs import VECTOR


def tensor_specs(space: spaces.Space) -> Any:
    """Nested as the space is."""
    if isinstance(space, spaces.Dict):
        return {key: tensor_specs(child) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(tensor_specs, space))
    return tf.TensorSpec(space.shape, space.dtype)


def encode(codec: ObservationCodec, observation: Any) -> Tensors:
    parts = {}
    for name, path in codec.images.items():
        image = tf.cast(at(observation, path), codec.spec[name].dtype)
        if image.shape != codec.spec[name].shape:
            order = np.arange(image.shape.num_elements(), dtype=np.int32).reshape(1, *image.shape)
            image = tf.gather(tf.reshape(image, [-1]), channels_last(order)[0])
        parts[name] = image
    if VECTOR in codec.spec:
        columns = [_flatten(leaf, at(observation, path)) for path, leaf in codec.flat]
        columns += [tf.zeros([codec.padding])] if codec.padding else []
        parts[VECTOR] = tf.concat(columns, axis=0)
    return parts


def observed_mask(codecs: Codecs, observation: Any) -> tf.Tensor:
    columns = [
        tf.cast(tf.reshape(at(observation, path), [-1]), tf.float32)[-size:]
        if path
        else tf.ones([size])
        for path, size in codecs.mask_parts
    ]
    return tf.concat(columns, axis=0) > 0


def decode(codec: ActionCodec, action: Tensors) -> Any:
    rest = {}
    if "discrete" in action:
        rest[True] = tf.cast(action["discrete"], tf.int64) + codec.starts
    if "continuous" in action:
        real = codec.middle + codec.radius * tf.cast(action["continuous"], tf.float64)
        rest[False] = tf.clip_by_value(real, codec.low, codec.high)
    values = {}
    for path, leaf in codec.leaves:
        kind, size = is_choice(leaf), int(np.prod(leaf.shape))
        columns, rest[kind] = rest[kind][:size], rest[kind][size:]
        values[path] = [tf.cast(tf.reshape(columns, leaf.shape), leaf.dtype)]
    return assemble(codec.space, values, ())[0]


def _flatten(space: spaces.Space, value: tf.Tensor) -> tf.Tensor:
    flat = tf.reshape(value, [-1])
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        starts, sizes = choice_ranges(space)
        choices = tf.cast(flat, tf.int64) - starts
        return tf.concat([tf.one_hot(choices[i], int(size)) for i, size in enumerate(sizes)], 0)
    return tf.cast(flat, tf.float32) / (255 if is_bytes(space) else 1)
