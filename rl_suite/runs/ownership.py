"""Notices when a run's folder is moved, deleted or taken over under its launcher."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rl_suite.errors import RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json

CHECK_SECONDS = 3
DOUBT_SECONDS = 3
"""How long the folder must stay away, since a file server can miss a call or two."""


class FolderLost(RunError):
    """Whatever is at the run's path now is not this launcher's to write to."""


class Ownership:
    """Knows the folder by its `provenance.json`. A follower's outlasts its leader's attempts."""

    def __init__(self, run: Run, is_leader: bool) -> None:
        self._run, self._is_leader = run, is_leader
        self._own = read_json(run.provenance_file)
        self._due = 0.0
        self._loss: FolderLost | None = None

    @property
    def is_lost(self) -> bool:
        return self._loss is not None

    def poll(self) -> None:
        """Cheap to call often."""
        if time.monotonic() >= self._due:
            self._require()
            self._due = time.monotonic() + CHECK_SECONDS

    @contextmanager
    def confirmed(self) -> Iterator[None]:
        """However the block ends, a lost folder is given as the cause."""
        try:
            yield
        finally:
            self._require()

    def _require(self) -> None:
        deadline = time.monotonic() + DOUBT_SECONDS
        while self._loss is None:
            found = read_json(self._run.provenance_file)
            is_same_run = found.get("id") == self._own.get("id")
            if is_same_run and (found == self._own or not self._is_leader):
                return
            if is_same_run:
                self._loss = FolderLost(
                    f"Another launcher has taken over {self._run.path}, so this one has stopped."
                )
            elif found or time.monotonic() > deadline:
                self._loss = FolderLost(
                    f"The run's folder {self._run.path} is gone: it was moved or deleted while the "
                    "run was going. If it was moved, give its new place as run_dir to resume from "
                    "the last checkpoint."
                )
            else:
                time.sleep(0.25)
        raise self._loss from None
