"""Calls an environment's `compute_reward` and `compute_terminated`, on stored steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np

from rl_suite.envs.step_info import ABSENT, EXACT, numbers
from rl_suite.errors import RunError
from rl_suite.specs import Arrays

MOST_SPARE_NUMBERS = 128
"""Of a step's `info`, kept although no function has been seen to read them."""


class GoalFunction:
    """Gives one number for each step."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function
        self.read: set[str] = set()
        """The keys of `info` that it has asked for in `once`."""
        self.takes_batches = False

    def once(self, achieved: Any, desired: Any, info: Mapping[str, Any]) -> float:
        return self._each([achieved], [desired], [_Watched(info, self.read)]).item()

    def __call__(self, achieved: np.ndarray, desired: np.ndarray, infos: "Infos") -> np.ndarray:
        if self.takes_batches and len(achieved) > 1:
            read: set[str] = set()
            with suppress(Exception):  # if single steps fail too, that is explained below
                answer = self._function(achieved, desired, _Watched(infos.first(), read))
                if not read:
                    return np.reshape(answer, len(achieved)).astype(float)
            self.takes_batches = False
        return self._each(achieved, desired, infos)

    def try_batches(self, achieved: np.ndarray, desired: np.ndarray, infos: "Infos") -> None:
        """A batch is far faster, but a function for one goal may take it and answer wrongly."""
        expected, self.takes_batches = self._each(achieved, desired, infos), True
        agrees = np.allclose(self(achieved, desired, infos), expected, equal_nan=True)
        self.takes_batches &= agrees

    def _each(self, achieved: Any, desired: Any, infos: Any) -> np.ndarray:
        try:
            answers = [*map(self._function, achieved, desired, infos)]
            return np.array(answers, float).reshape(len(achieved))
        except Exception as error:
            hint = (
                " Of a step's info it gets the numbers that every step has, and large arrays only "
                "if it reads them in the first steps."
            ) * isinstance(error, KeyError)
            cause = f"Its {self._name}(achieved_goal, desired_goal, info) fails: {error!r}.{hint}"
            raise RunError(cause) from error


class Infos:
    """The `info` of each of some steps, from their columns and the `example` of its values."""

    def __init__(self, columns: Arrays, example: Arrays, count: int) -> None:
        self._columns, self._example, self._count = columns, example, count

    def first(self) -> dict[str, Any]:
        columns = {key: column[:1] for key, column in self._columns.items()}
        return next(iter(Infos(columns, self._example, 1)))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self._count)]
        for key, example in self._example.items():
            exact, axes = self._columns[EXACT + key], tuple(range(1, example.ndim + 1))
            with np.errstate(all="ignore"):
                typed = exact.astype(example.dtype)
            fits = (typed == exact).all(axes)  # a cost may be the integer 0 until it is 2.5
            for row in (exact != ABSENT).all(axes).nonzero()[0].tolist():
                infos[row][key] = typed[row] if fits[row] else exact[row]
        return iter(infos)


def worth_keeping(infos: Sequence[Mapping[str, Any]], read: set[str]) -> Arrays:
    """An example of each value that was `read` in these steps, or that a rare branch may read."""
    kept, spare = {}, {}
    for key in sorted(read):
        given = next((info[key] for info in infos if info.get(key) is not None), 0.0)
        if (value := numbers(given)) is None:
            raise RunError(f"info[{key!r}] should be numbers, and is {given!r}.")
        kept[key] = value
    for key in sorted(key for key in infos[0].keys() - read if isinstance(key, str)):
        values = [numbers(info.get(key)) for info in infos]
        if (value := values[0]) is not None and all(
            each is not None and each.shape == value.shape for each in values
        ):
            spare[key] = value
    keys = sorted(spare, key=lambda key: spare[key].size)
    totals = zip(keys, accumulate(spare[key].size for key in keys), strict=True)
    kept |= {key: spare[key] for key, total in totals if total <= MOST_SPARE_NUMBERS}
    return dict(sorted(kept.items()))


class _Watched(dict):
    """An `info` that adds to `read` the keys that are asked for."""

    def __init__(self, info: Mapping[str, Any], read: set[str]) -> None:
        super().__init__(info)
        self._read = read

    def __getitem__(self, key: str) -> Any:
        self._read.add(key)
        return super().__getitem__(key)

    def __contains__(self, key: Any) -> bool:
        self._read.add(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def items(self) -> Any:
        self._read.update(key for key, x in super().items() if isinstance(x, Real))
        return super().items()
