"""The way back from the suite's observations to an environment's own, at float32's precision."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_suite.envs.spaces import (
    ObservationCodec,
    at,
    channels_last,
    choice_ranges,
    is_bytes,
    nested_as,
)
from rl_suite.specs import VECTOR, Arrays


def decode_observations(codec: ObservationCodec, batch: Arrays) -> Any:
    """The inverse of `ObservationCodec.encode_batch`."""
    values, start = {}, 0
    for name, path in codec.images.items():
        leaf, flat = at(codec.space, path), batch[name].reshape(len(batch[name]), -1)
        order = channels_last(np.arange(flat.shape[1]).reshape(1, *leaf.shape)).ravel()
        values[path] = flat[:, order.argsort()].reshape(-1, *leaf.shape).astype(leaf.dtype)
    for path, leaf in codec.flat:
        columns = batch[VECTOR][:, start : (start := start + spaces.flatdim(leaf))]
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
            first, counts = choice_ranges(leaf)
            flags = np.split(columns, counts.cumsum()[:-1], axis=1)
            columns = np.stack([each.argmax(axis=1) for each in flags], axis=1) + first
        elif is_bytes(leaf):
            columns = np.rint(columns * 255)
        assert leaf.shape is not None and columns.shape[1] == math.prod(leaf.shape)
        values[path] = columns.reshape(-1, *leaf.shape).astype(leaf.dtype)
    return nested_as(codec.space, values, ())
