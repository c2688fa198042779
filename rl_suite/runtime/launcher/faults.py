"""Words each death of a process, and fails the run when a fault keeps coming back."""

import signal
import time
from collections import defaultdict
from typing import NamedTuple

from rl_suite.errors import RunError
from rl_suite.runtime.job import Task
from rl_suite.runtime.processes.child import CRASHED, FROZEN, GAVE_UP, STUCK, Exit

WINDOW_SECONDS = 300
MAX_CRASHES, MAX_DEATHS = 3, 10
"""Exceptions or hangs, and deaths of any kind, of one task that fail the run.

One is forgotten once it is older than the window and the run has moved on since.
"""


class _Death(NamedTuple):
    time: float
    env_steps: int
    exit: Exit


class Faults:
    def __init__(self, hang_seconds: float | None) -> None:
        self._deaths: dict[Task, list[_Death]] = defaultdict(list)
        # Three hangs in a row take longer than the window if the limit is high.
        self._window = max(WINDOW_SECONDS, 4 * (hang_seconds or 0))

    def record(self, task: Task, ending: Exit, env_steps: int) -> str:
        """What happened to the task, as the end of a sentence. Raises if it is once too often."""
        if ending.status == GAVE_UP:
            raise RunError(ending.details)
        now = _Death(time.monotonic(), env_steps, ending)
        self._deaths[task] = deaths = [
            death
            for death in (*self._deaths[task], now)
            if now.time - death.time < self._window or now.env_steps <= death.env_steps
        ]
        crashes = [death.exit for death in deaths if death.exit.status in (CRASHED, STUCK)]
        if len(crashes) >= MAX_CRASHES or len(deaths) >= MAX_DEATHS:
            first = next(iter(crashes), ending)
            raise RunError(f"{task} {_cause(first)}.\n{first.details}".strip())
        return _cause(ending)


def _cause(ending: Exit) -> str:
    if ending.status == FROZEN:
        return "was frozen"
    if ending.status == STUCK:
        return "was stuck (raise cluster.hang_seconds if it is only slow)"
    if ending.status < 0:
        return f"was killed by signal {-ending.status} ({signal.strsignal(-ending.status)})"
    if ending.details:
        return f"raised {ending.details.splitlines()[-1].rstrip('.')}"
    return f"exited with status {ending.status}"
