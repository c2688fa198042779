"""Tells when a process has stopped or is stuck."""

import time
from typing import Self

import psutil

from rl_suite.runtime.host.heartbeat import Heartbeat

STOPPED_SECONDS = 2.0
"""How long a process may stay stopped by a signal. One under a debugger is left alone."""

CHECK_SECONDS = 0.25


class Watchdog:
    """Counts only time in which it ran itself, so suspending a whole job harms no part of it."""

    def __init__(
        self, pid: int, heartbeat: Heartbeat | None = None, limit: float | None = None
    ) -> None:
        self._process, self._heartbeat, self._limit = psutil.Process(pid), heartbeat, limit
        self._checked = time.monotonic()
        self._last_beat = 0
        self._stopped = self._silent = 0.0

    @property
    def is_frozen(self) -> bool:
        return self._stopped >= STOPPED_SECONDS

    @property
    def silence(self) -> float | None:
        """For how long there has been no beat, if that is too long."""
        allowed = self._heartbeat and self._limit and self._limit * self._heartbeat.read()[1]
        return self._silent if allowed and self._silent >= allowed else None

    def check(self) -> Self:
        """Call it often."""
        now = time.monotonic()
        if (passed := min(now - self._checked, 2 * CHECK_SECONDS)) < CHECK_SECONDS:
            return self
        self._checked = now
        try:
            status = self._process.status()
        except psutil.NoSuchProcess:
            return self
        self._stopped = self._stopped + passed if status == psutil.STATUS_STOPPED else 0
        beat = self._heartbeat.read()[0] if self._heartbeat else 0
        is_silent = beat == self._last_beat and status != psutil.STATUS_TRACING_STOP
        self._silent, self._last_beat = self._silent + passed if is_silent else 0, beat
        return self
