"""Says in the user's terms what is wrong with the rewards and observations of an environment."""

import math
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_suite.envs.spaces import ObservationCodec, Path, at, is_bytes, leaves_of
from rl_suite.errors import RunError
from rl_suite.specs import Arrays


def read_rewards(rewards: Sequence[Any]) -> np.ndarray:
    """Takes numbers of any type, and arrays that hold one."""
    with suppress(TypeError, ValueError):
        quick = np.array(rewards, float).reshape(len(rewards))
        if not math.isnan(quick.dot(quick)):  # None would have become NaN
            return quick
    return np.array([*map(_number, rewards)])


def _number(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise RunError(
            f"The environment's step() gave the reward {reprlib.repr(reward)}, which is not "
            "one number. Check that every path through it sets the reward."
        ) from None


def encode_or_explain(codec: ObservationCodec, observations: Sequence[Any]) -> Arrays:
    try:
        batch = codec.encode(observations)
        if all(batch[name].shape[1:] == part.shape for name, part in codec.spec.items()):
            return batch
        cause = "Its axes are in another order"
    except (KeyError, IndexError, TypeError, ValueError) as error:
        cause = str(error)
    for observation in observations:
        require_fit(codec.space, observation)
    raise RunError(f"An observation does not fit observation_space, {codec.space}. {cause}.")


def require_batch(name: str, values: Any, count: int, dtype: type) -> np.ndarray:
    """One number for each environment, from a batch's step."""
    array = np.asarray(values)
    if array.shape not in ((count,), (count, 1)) or array.dtype.kind not in "biuf":
        raise RunError(
            f"A batch of {count} gave a {name} of the shape {array.shape} and the type "
            f"{array.dtype}. It should be an array with one number for each environment."
        )
    return array.reshape(count).astype(dtype)


def require_batch_fit(space: spaces.Space, batch: Any, count: int) -> None:
    for path, leaf in leaves_of(space, "observation"):
        try:
            shape, wanted = np.shape(at(batch, path)), (count, *leaf.shape)
        except (KeyError, IndexError, TypeError, ValueError):
            raise RunError(
                f"single_observation_space has {_name(path)}, which the batch does not give as "
                "one array."
            ) from None
        if shape[:1] != (count,) or [n for n in shape[1:] if n != 1] != [
            n for n in leaf.shape if n != 1
        ]:
            raise RunError(
                f"A batch of {count} gave an {_name(path)} of the shape {shape}. By its "
                f"single_observation_space, that should be {wanted}."
            )


def require_fit(space: spaces.Space, observation: Any) -> list[str]:
    """Raises a `RunError` where it would be misread. Returns the doubts that do no such harm."""
    doubts = []
    for path, leaf in leaves_of(space, "observation"):
        name = _name(path)
        try:
            value = np.asarray(at(observation, path))
        except (KeyError, IndexError, TypeError, ValueError):
            given = reprlib.repr(observation)
            raise RunError(f"observation_space has {name}, which {given} lacks.") from None
        if value.dtype.kind not in "biuf":
            raise RunError(f"The {name} is {reprlib.repr(value.tolist())}, and not numbers.")
        if np.squeeze(value).shape != np.empty(leaf.shape).squeeze().shape and (
            value.size != math.prod(leaf.shape) or len(leaf.shape) > 2
        ):
            raise RunError(
                f"The {name} has the shape {value.shape}, but observation_space says {leaf.shape}."
            )
        if is_bytes(leaf) and value.dtype.kind == "f" and value.max() <= 1 and (value % 1).any():
            raise RunError(
                f"The {name} holds fractions of at most 1, but observation_space says bytes from "
                "0 to 255. Declare it as float32, or multiply it by 255."
            )
        if isinstance(leaf, spaces.Box):
            value, slack = value.reshape(leaf.shape), 1e-4
            if (value + slack < leaf.low).any() or (value - slack > leaf.high).any():
                doubts.append(f"The {name} lies outside the bounds of observation_space, {leaf}.")
        elif not isinstance(leaf, spaces.MultiBinary) and not leaf.contains(
            value.reshape(leaf.shape).astype(leaf.dtype)
        ):
            raise RunError(f"The {name} is {value.tolist()}, but observation_space says {leaf}.")
    return doubts


def _name(path: Path) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in path)
