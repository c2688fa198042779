"""`.live/progress.json`: the chief's latest counts, for the other processes of its host."""

import io
import json
from contextlib import suppress
from typing import Any

from rl_suite.runs.directory import Run
from rl_suite.runs.watching import HeldFile

COUNTS = ("env_steps", "episodes", "seconds")
WIDTH = 1024
"""The file is overwritten in place, so every version is padded to one length."""


class Progress:
    """Besides the counts it holds `saves`, which changes with each checkpoint and at the end, and
    what the run is `waiting` for if it leaves cores idle."""

    def __init__(self, run: Run, writes: bool = False) -> None:
        self._file = HeldFile(run.progress_file, "r+" if writes else "r")
        self._known: dict[str, Any] = {}

    def write(self, values: dict[str, Any]) -> None:
        def overwrite(file: io.FileIO) -> None:
            file.seek(0)
            file.write(json.dumps(values).ljust(WIDTH).encode())

        self._file.use(overwrite)

    def read(self) -> dict[str, Any]:
        """The newest version that was seen whole. Empty until the chief has written one."""
        with suppress(OSError, ValueError):
            if (text := self._file.read()) == self._file.read():
                self._known = json.loads(text)
        return self._known

    def for_status(self) -> dict[str, Any]:
        return {key: value for key, value in self.read().items() if key != "saves"}

    def close(self) -> None:
        self._file.close()
