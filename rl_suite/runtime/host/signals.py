"""Turns signals into a request to stop, so that the run ends with a checkpoint."""

from __future__ import annotations

import ctypes
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a zygote's client imports this before anything else
    from rl_suite.runs.directory import Run

STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2")
    if hasattr(signal, name)
]


_PR_SET_PDEATHSIG = 1


def signal_when_orphaned(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


class StopRequest:
    """With no `run`, it is only this launcher that is to stop."""

    def __init__(self, run: Run | None) -> None:
        self.run = run
        self.signals: list[int] = []
        self.signal: int | None = None
        self.time = float("inf")

    def handle(self, number: int, frame: FrameType | None) -> None:
        self.signals.append(number)
        if self.signal is None:
            self.signal, self.time = number, time.monotonic()
            with suppress(OSError):
                if self.run:
                    self.run.stop_file.touch(0o600)
        # Wrappers such as `timeout` deliver one signal twice within an instant.
        elif number == signal.SIGINT and time.monotonic() - self.time > 0.05:
            raise KeyboardInterrupt


@contextmanager
def stop_requests(run: Run | None) -> Iterator[StopRequest]:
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
