"""What steps would have paid under other goals, by Gymnasium-Robotics' convention."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, product
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_suite.envs.spaces import ObservationCodec, is_bytes
from rl_suite.envs.step_info import read_info
from rl_suite.errors import RunError
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import VECTOR, Arrays

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
KEYS = ("observation", ACHIEVED, DESIRED)
REWARD, TERMINATED = "compute_reward", "compute_terminated"

TRIAL_STEPS = 8


class Goals:
    """Works on the `vector` of observations. It looks at a few steps of `env`, to see what works.

    Args:
        steps: takes one at a time, and gives what `env.step` returned before any reset.

    Raises:
        RunError: if the environment has no goals, or its functions do not explain its rewards.
    """

    def __init__(self, env: gymnasium.Env, settings: EnvSettings, steps: Iterator[tuple]) -> None:
        _require_convention(env)
        self._settings, self._codec = settings, ObservationCodec(env.observation_space)
        self._achieved, self._desired = (self._columns(key) for key in (ACHIEVED, DESIRED))
        self._space = env.observation_space[ACHIEVED]  # type: ignore[index]
        names = (name for name in (REWARD, TERMINATED) if env.has_wrapper_attr(name))
        self._functions = {name: env.get_wrapper_attr(name) for name in names}
        self.info: dict[str, tuple[int, ...]] = {}
        """The keys of a step's `info` that the functions read, with their shapes."""
        self._types: dict[str, np.dtype] = {}
        self._take_batches: set[str] = set()
        self._try(steps)

    def wanting(self, vector: np.ndarray, reached: np.ndarray) -> np.ndarray:
        """A copy whose desired goals are those that `reached` had achieved."""
        vector = vector.copy()
        vector[..., self._desired] = reached[..., self._achieved]
        return vector

    def reward(self, after: np.ndarray, info: Arrays) -> np.ndarray:
        """For training, of steps that led to these vectors."""
        reward, limit = self._call(REWARD, after, info), self._settings.reward_clip or np.inf
        return (reward.clip(-limit, limit) * self._settings.reward_scale).astype(np.float32)

    def terminated(
        self, after: np.ndarray, really_after: np.ndarray, really: np.ndarray, info: Arrays
    ) -> np.ndarray:
        """An ending that the real goal does not explain, such as a fall, stands under any goal."""
        if TERMINATED not in self._functions:
            return really
        stands = really.copy()
        own = {key: array[really] for key, array in info.items()}
        stands[really] = self._call(TERMINATED, really_after[really], own) == 0
        return stands | (self._call(TERMINATED, after, info) != 0)

    def _call(self, name: str, after: np.ndarray, info: Arrays) -> np.ndarray:
        achieved, desired = (self._goals(after[:, at]) for at in (self._achieved, self._desired))
        function = self._functions[name]
        info = {key: info[key].astype(kind) for key, kind in self._types.items()}
        infos = ({key: array[row] for key, array in info.items()} for row in range(len(after)))
        with _explaining(name):
            if name in self._take_batches and len(after) > 1:
                return np.reshape(function(achieved, desired, {}), len(after)).astype(float)
            return np.array([*map(function, achieved, desired, infos)], float).reshape(len(after))

    def _goals(self, columns: np.ndarray) -> np.ndarray:
        """As the environment gives them."""
        space = self._space
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return np.array([spaces.unflatten(space, row) for row in columns], space.dtype)
        columns = (columns * 255).round() if is_bytes(space) else columns
        return columns.reshape(-1, *space.shape).astype(space.dtype)

    def _columns(self, key: str) -> slice:
        start = 0
        for path, leaf in self._codec.flat:
            if path == (key,):
                return slice(start, start + spaces.flatdim(leaf))
            start += spaces.flatdim(leaf)
        raise RunError(f"Its {key} is an image or has parts. A goal must be one array of numbers.")

    def _try(self, steps: Iterator[tuple]) -> None:
        seen, paid, _, _, infos = zip(*islice(steps, TRIAL_STEPS), strict=True)
        if not _is_implemented(self._functions.get(TERMINATED), seen[0], infos[0]):
            self._functions.pop(TERMINATED, None)  # a base class may only declare it
        for own, info in zip(seen, infos, strict=True):
            watched = _Watched(info)
            for name, key in product(self._functions, (ACHIEVED, DESIRED)):
                with _explaining(name):
                    self._functions[name](own[ACHIEVED], own[key], watched)
            self.info |= {key: np.shape(info[key]) for key in watched.read}
            self._types |= {key: np.asarray(info[key]).dtype for key in watched.read}
        after = self._codec.encode(seen)[VECTOR]
        found = self._call(REWARD, after, read_info(infos, self.info))
        if (wrong := disagree(found, np.ravel(paid))).any():
            raise RunError(unexplained(np.ravel(paid)[wrong][0], found[wrong][0]))
        if not self.info:
            self._find_batches(after)

    def _find_batches(self, after: np.ndarray) -> None:
        """A batch is far faster, but a function for one goal may take it and answer wrongly."""
        after = np.concatenate([after, *(self.wanting(after, x) for x in (after, after[::-1]))])
        for name in self._functions:
            expected = self._call(name, after, {})
            self._take_batches.add(name)
            try:
                agrees = np.allclose(self._call(name, after, {}), expected)
            except RunError:
                agrees = False
            if not agrees:
                self._take_batches.remove(name)


class _Watched(dict):
    """An `info` that notes which of its values are read."""

    def __init__(self, info: dict[str, Any]) -> None:
        super().__init__(info)
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def disagree(computed: np.ndarray, paid: np.ndarray) -> np.ndarray:
    return ~np.isclose(computed, paid, rtol=1e-3, atol=1e-4) & np.isfinite(paid)


def unexplained(paid: float, computed: float) -> str:
    return (
        f"A step paid {paid:g}, but {REWARD} gives {computed:g} for it. That must depend only on "
        "the goals and on numbers in every step's info. A wrapper that changes rewards or goals "
        f"needs a {REWARD} of its own."
    )


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(f"Its {name}(achieved_goal, desired_goal, info) fails: {error!r}") from error


def _is_implemented(function: Callable[..., Any] | None, seen: Any, info: Any) -> bool:
    with _explaining(TERMINATED), suppress(NotImplementedError):
        if function:
            function(seen[ACHIEVED], seen[DESIRED], info)
            return True
    return False


def _require_convention(env: gymnasium.Env) -> None:
    space = env.observation_space
    parts = space.spaces if isinstance(space, spaces.Dict) else {}
    missing = [f"the observation key {key}" for key in KEYS if key not in parts]
    missing += [f"the method {REWARD}"] * (not env.has_wrapper_attr(REWARD))
    if missing:
        raise RunError(f"It lacks {', '.join(missing)}.")
    achieved, desired = parts[ACHIEVED], parts[DESIRED]
    if len({(spaces.flatdim(each), is_bytes(each)) for each in (achieved, desired)}) > 1:
        raise RunError(f"Its {ACHIEVED} is a {achieved}, and its {DESIRED} a {desired}.")
