"""Reads numbers from the `info` of steps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rl_suite.errors import RunError
from rl_suite.schemas.envs import is_flag
from rl_suite.specs import Arrays

EXACT = "exact/"
"""Before a key, asks for its value as float64, and for `ABSENT` where a step has no such value."""
ABSENT = np.finfo(float).min


def is_absent_flag(key: str, info: Mapping[str, Any]) -> bool:
    return key not in info and is_flag(key)


def numbers(value: Any) -> np.ndarray | None:
    """As an array, unless it is anything else."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # such as a ragged list, or a tensor on a GPU
        return None
    return array if array.dtype.kind in "biuf" else None


def read_info(infos: Sequence[Mapping[str, Any]], shapes: Mapping[str, tuple[int, ...]]) -> Arrays:
    """For each key, a new array of [environments, *shape]."""
    return {
        key: np.array([_value(info, key, shape) for info in infos]) for key, shape in shapes.items()
    }


def _value(info: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    value = numbers(info.get(key.removeprefix(EXACT)))
    if value is not None and value.shape == tuple(shape):
        return value.astype(float if key.startswith(EXACT) else np.float32)
    if key.startswith(EXACT):
        return np.full(shape, ABSENT)
    if is_absent_flag(key, info):
        return np.zeros(shape, np.float32)
    if key not in info:
        raise RunError(f"A step's info has no {key!r}, which the loss reads. It has {list(info)}.")
    raise RunError(f"info[{key!r}] should be numbers of shape {shape}, and is {info[key]!r}.")
