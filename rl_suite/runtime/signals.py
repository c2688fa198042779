"""Turns signals into a request to stop, so that the run ends with a checkpoint."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from rl_suite.runs.directory import Run

STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2")
    if hasattr(signal, name)
]


class StopRequest:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.signal: int | None = None
        self.time = float("inf")

    def handle(self, number: int, frame: FrameType | None) -> None:
        if self.signal is None:
            self.signal, self.time = number, time.monotonic()
            with suppress(OSError):
                self._run.stop_file.touch()
        # Wrappers such as `timeout` deliver one signal twice within an instant.
        elif number == signal.SIGINT and time.monotonic() - self.time > 0.05:
            raise KeyboardInterrupt


@contextmanager
def stop_requests(run: Run) -> Iterator[StopRequest]:
    """The first signal asks the chief to stop. A further Ctrl-C raises `KeyboardInterrupt`."""
    request, previous = StopRequest(run), {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                previous[number] = signal.signal(number, request.handle)
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
