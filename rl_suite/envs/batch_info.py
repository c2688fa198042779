"""Reads the `info` of a Gymnasium `VectorEnv`: an array for each key, and flags under `_KEY`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_suite.envs.spaces import ActionCodec
from rl_suite.envs.step_info import numbers
from rl_suite.errors import RunError
from rl_suite.schemas.envs import is_flag
from rl_suite.specs import MASK, Arrays


class Column(NamedTuple):
    """Called with a key and one environment's shape, it gives the values, with NaN for none."""

    info: Mapping[str, Any]
    envs: int
    final: Mapping[str, Any] | None = None
    """Of the steps that were `over`, where `info` is already of the next episodes."""
    over: Any = None

    def __call__(self, key: str, shape: tuple[int, ...] = ()) -> np.ndarray:
        found = np.full((self.envs, *shape), np.nan)
        if (values := numbers(self.info.get(key))) is not None and values.size == found.size:
            has = np.asarray(self.info.get(f"_{key}", True), bool)
            found[has] = values.reshape(found.shape)[has]
        if self.final is not None:
            found[self.over] = Column(self.final, self.envs)(key, shape)[self.over]
        return np.nan_to_num(found) if is_flag(key) else found

    def has(self, key: str) -> bool:
        return key in self.info or key in (self.final or ())


def logged_columns(column: Column, keys: Sequence[str], ended: np.ndarray) -> Arrays:
    return {key: column(key)[ended] for key in keys}


def info_columns(
    column: Column, shapes: Mapping[str, tuple[int, ...]], closed: np.ndarray
) -> Arrays:
    found = {key: column(key, shape).astype(np.float32) for key, shape in shapes.items()}
    for key, values in found.items():
        if closed.any() and not (column.has(key) or is_flag(key)):
            raise RunError(
                f"A step's info has no {key!r}, which the loss reads. It has {list(column.info)}."
            )
        if key in column.info and np.size(column.info[key]) != values.size:
            shape = np.shape(column.info[key])
            raise RunError(f"info[{key!r}] should have the shape {values.shape}, and has {shape}.")
        values[~closed] = 0
    return found


def mask_columns(info: Mapping[str, Any], actions: ActionCodec, count: int) -> np.ndarray:
    """[count, logits]. An environment that gives no mask may take any action."""
    if info.get(MASK) is None:
        return np.ones((count, actions.num_logits), bool)
    lacking = ~np.asarray(info.get(f"_{MASK}", True), bool)
    return actions.encode_masks(info[MASK], count) | lacking.reshape(-1, 1)
