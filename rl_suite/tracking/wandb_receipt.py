"""Learns whether W&B took the rows, from the log of the client's own service process.

The client says it nowhere else: once its stream has died, `log` and `finish` return as usual.
"""

import json
from contextlib import suppress
from pathlib import Path

from rl_suite.runs.watching import HeldFile

MAX_CAUSE = 120


class Receipt:
    def __init__(self, log: Path) -> None:
        self._log, self._offset = HeldFile(log), 0
        self._last_was_sent = False
        self.failure: str | None = None
        """Why the stream died."""
        self.is_complete = False
        """Whether the service accepted the stream's last request, and so all before it."""

    def refresh(self) -> None:
        whole, newline, _ = self._log.read(self._offset).rpartition(b"\n")
        self._offset += len(whole + newline)
        for line in whole.splitlines():
            with suppress(ValueError):
                entry = json.loads(line)
                self._note(entry.get("msg", ""), bool(entry.get("complete")))

    def _note(self, message: str, is_last: bool) -> None:
        if message == "filestream: sending request":
            self._last_was_sent = is_last
        elif message == "filestream: request sent":
            self.is_complete = self._last_was_sent and not self.failure
        elif message.startswith("filestream: fatal error"):
            cause = message.partition(" url=")[0].removeprefix("filestream: fatal error: ")
            self.failure, self.is_complete = cause.removeprefix("filestream: ")[:MAX_CAUSE], False
