"""Reads numbers from the `info` of steps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rl_suite.errors import RunError
from rl_suite.schemas.envs import is_flag
from rl_suite.specs import Arrays


def is_absent_flag(key: str, info: Mapping[str, Any]) -> bool:
    return key not in info and is_flag(key)


def read_info(infos: Sequence[Mapping[str, Any]], shapes: Mapping[str, tuple[int, ...]]) -> Arrays:
    """For each key, a new array of [environments, *shape]."""
    return {
        key: np.array([_value(info, key, shape) for info in infos]) for key, shape in shapes.items()
    }


def _value(info: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    if is_absent_flag(key, info):
        return np.zeros(shape, np.float32)
    if key not in info:
        raise RunError(f"A step's info has no {key!r}, which the loss reads. It has {list(info)}.")
    value = np.asarray(info[key])
    if value.dtype.kind not in "biuf" or value.shape != tuple(shape):
        raise RunError(f"info[{key!r}] should be numbers of shape {shape}, and is {info[key]!r}.")
    return value.astype(np.float32)
