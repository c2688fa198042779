"""Divides a process's CPU time among the phases of training."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Literal, ParamSpec, TypeAlias, TypeVar

Phase: TypeAlias = Literal["environment", "acting", "gradient", "exchange"]
P = ParamSpec("P")
R = TypeVar("R")


class Stopwatch:
    def __init__(self) -> None:
        self._spent: dict[str, float] = defaultdict(float)
        self._phase: Phase | None = None
        self._since = 0.0

    def switch(self, phase: Phase | None) -> None:
        """Time counts for `phase` from now on, or for nothing."""
        before, self._since = self._since, time.process_time()
        if self._phase:
            self._spent[self._phase] += self._since - before
        self._phase = phase

    def on(self, phase: Phase) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """A decorator: calls count for `phase`, unless they come when nothing counts."""

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            @functools.wraps(function)
            def timed(*args: P.args, **kwargs: P.kwargs) -> R:
                outer = self._phase
                self.switch(outer and phase)
                try:
                    return function(*args, **kwargs)
                finally:
                    self.switch(outer)

            return timed

        return decorate

    def take(self) -> dict[str, float]:
        """The seconds of each phase since the last call."""
        spent, self._spent = self._spent, defaultdict(float)
        return spent


own = Stopwatch()
"""This process's."""
