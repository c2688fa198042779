"""Arrays that TensorFlow reads where they lie. It copies any that do not start on a cache line."""

import math
from collections.abc import Sequence

import numpy as np

LINE_BYTES = 64
SMALL_BYTES = 1 << 15
"""Copying less than this costs less than placing it."""


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    if size < SMALL_BYTES:
        return np.empty(shape, dtype)
    room = np.empty(size + LINE_BYTES, np.uint8)
    start = -room.ctypes.data % LINE_BYTES
    return room[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    copy = aligned_empty(array.shape, np.dtype(dtype or array.dtype))
    copy[...] = array
    return copy


def aligned_join(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
    return np.concatenate(arrays, out=aligned_empty(shape, arrays[0].dtype))


def is_aligned(array: np.ndarray) -> bool:
    return not array.ctypes.data % LINE_BYTES
