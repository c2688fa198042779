"""Divides a process's time among the phases of training."""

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
        self._cpu: dict[str, float] = defaultdict(float)
        self._wall: dict[str, float] = defaultdict(float)
        self._phase: Phase | None = None
        self._since = 0.0, 0.0

    def switch(self, phase: Phase | None) -> None:
        """Time counts for `phase` from now on, or for nothing."""
        (cpu, wall), self._since = self._since, (time.process_time(), time.perf_counter())
        if self._phase:
            self._cpu[self._phase] += self._since[0] - cpu
            self._wall[self._phase] += self._since[1] - wall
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

    def take(self) -> dict[str, dict[str, float]]:
        """The seconds of each phase since the last call, of the `cpu` and on the `wall`."""
        spent = {"cpu": self._cpu, "wall": self._wall}
        self._cpu, self._wall = defaultdict(float), defaultdict(float)
        return spent


own = Stopwatch()
"""This process's."""
