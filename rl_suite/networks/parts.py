"""Cuts a learner's batch into parts whose passes run side by side, forwards and backwards.

Sharing each small operation among threads makes them all meet after every one. Parts meet only at
the loss, which sees the whole batch, so their number changes nothing but rounding.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

count = 1
"""For this process. The runtime raises it only where no layer looks across a batch."""


def side_by_side(function: Callable[..., Any], *inputs: Any, axis: int = 0) -> Any:
    """`function(*inputs)`, where every tensor that goes in or comes out has the batch on `axis`."""
    leaves = tf.nest.flatten(inputs)
    rows = leaves[0].shape[axis]
    if (parts := min(count, rows)) < 2:
        return function(*inputs)
    results = []
    for part in range(parts):
        own = (*[slice(None)] * axis, slice(rows * part // parts, rows * (part + 1) // parts))
        results.append(function(*tf.nest.pack_sequence_as(inputs, [x[own] for x in leaves])))
    return tf.nest.map_structure(
        lambda *pieces: None if pieces[0] is None else tf.concat(pieces, axis), *results
    )
