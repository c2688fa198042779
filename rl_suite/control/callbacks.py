"""Gives the rows of a run's record to a Python caller's functions, as they are written."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from tqdm import tqdm

from rl_suite.runs.directory import Run
from rl_suite.runs.files import size_of
from rl_suite.runs.metrics import Row, Tail

Callback = Callable[[Row], object]

LOOK_SECONDS = 0.1


class Callbacks:
    """One that returns False or raises asks the run to stop, and none is called after that."""

    def __init__(
        self, run: Run, on_evaluation: Callback | None, on_metrics: Callback | None
    ) -> None:
        self._run, self._on_evaluation, self._on_metrics = run, on_evaluation, on_metrics
        self._rows = Tail(run.metrics_file, size_of(run.metrics_file) or 0)
        self._due = 0.0
        self.stopped = False
        self.error: BaseException | None = None

    def poll(self) -> None:
        """Cheap to call often."""
        if time.monotonic() >= self._due:
            self.deliver()
            self._due = time.monotonic() + LOOK_SECONDS

    def deliver(self) -> None:
        if self.stopped or not (self._on_evaluation or self._on_metrics):
            return
        pairs = (
            (self._on_evaluation if "eval/return" in row else self._on_metrics, row)
            for row in self._rows.read()
        )
        if not (calls := [(callback, row) for callback, row in pairs if callback]):
            return
        try:
            with tqdm.external_write_mode(nolock=True):  # what they print goes above the bar
                for callback, row in calls:
                    self.stopped = self.stopped or _says_stop(callback(row))
        except BaseException as error:
            if self._run.stop_file.exists() and isinstance(error, KeyboardInterrupt):
                raise  # a second Ctrl-C does not wait for the checkpoint
            self.stopped, self.error = True, error
        if self.stopped:
            with suppress(FileNotFoundError):  # the run has ended already
                self._run.stop_file.touch(0o600)


def _says_stop(answer: object) -> bool:
    return answer is False or answer is np.False_
