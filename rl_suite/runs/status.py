"""`status.json`: what a run is doing now, for scripts and people who watch it."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

import psutil

from rl_suite.runs.directory import Run
from rl_suite.runs.files import strict_json, write_json
from rl_suite.runs.migration import FORMAT
from rl_suite.runs.progress import Progress

REFRESH_SECONDS = 1
STALE_SECONDS = 60
"""When a status that another host writes counts as abandoned. It allows for clocks and caches."""


def host_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def is_abandoned(run: Run) -> bool:
    """Whether the run says that it is running, and its launcher is gone."""
    status = run.status()
    if status.get("state") != "running":
        return False
    launcher, updated = status.get("launcher", {}), status.get("updated", 0)
    if launcher.get("host") != host_name():
        return time.time() - updated > STALE_SECONDS
    try:
        process = psutil.Process(launcher["pid"])
        # One that is younger than the status has only been given the same id.
        return process.status() == psutil.STATUS_ZOMBIE or process.create_time() > updated + 2
    except psutil.NoSuchProcess:
        return True


class Status:
    """The launcher's side of the file. Progress comes from the chief, through the run directory."""

    def __init__(self, run: Run, simulated: bool = False) -> None:
        self._run, self._progress = run, Progress(run)
        self._lock, self._has_news = threading.Lock(), threading.Event()
        self._processes: dict[tuple[str, int], dict[str, Any]] = {}
        before = run.status()
        self._earlier_restarts = before.get("restarts", 0)
        self._fields = {
            "format": FORMAT,
            "state": "running",
            "env_steps": before.get("env_steps", 0),
            "episodes": before.get("episodes", 0),
            "seconds": before.get("seconds", 0.0),
            "score": before.get("score"),
            "finishes": run.finishes,
            "simulated": simulated,
            "restarts": self._earlier_restarts,
            "error": None,
            "waiting": None,
        }

    def started(self, role: str, index: int, pid: int, host: str | None = None) -> None:
        with self._lock:
            entry = {"role": role, "index": index, "host": host or host_name(), "pid": pid}
            if self._processes.get((role, index)) != entry:
                self._processes[role, index] = entry
                self._has_news.set()

    def restarted(self) -> None:
        with self._lock:
            self._fields["restarts"] += 1

    def processes_and_restarts(self) -> dict[str, Any]:
        """What a follower has to tell the leader, which alone writes the file."""
        with self._lock:
            restarts = self._fields["restarts"] - self._earlier_restarts
            return {"processes": list(self._processes.values()), "restarts": restarts}

    def write(self, **changes: Any) -> None:
        with self._lock:
            self._fields |= self._progress.for_status() | changes
            now = {
                "updated": round(time.time(), 3),
                "launcher": {"host": host_name(), "pid": os.getpid()},
                "processes": list(self._processes.values()),
            }
            write_json(
                self._run.status_file, strict_json(self._fields | now), durable=bool(changes)
            )

    def finish(self, finish: dict[str, Any], **counts: Any) -> None:
        """Takes an entry of `Run.finishes`."""
        earlier = [e for e in self._fields["finishes"] if e["env_steps"] < finish["env_steps"]]
        self.write(state="finished", score=finish["score"], finishes=[*earlier, finish], **counts)

    def fail(self, error: str) -> None:
        with contextlib.suppress(OSError):
            self._run.ballast_file.unlink(missing_ok=True)
            self.write(state="failed", error=error)

    @contextlib.contextmanager
    def kept_fresh(self) -> Iterator[None]:
        """Rewrites the file from a thread, every second and whenever a process has started."""
        done = threading.Event()

        def refresh() -> None:
            while not done.wait(0.1):  # processes that start together share one write
                self._has_news.wait(REFRESH_SECONDS - 0.1)
                self._has_news.clear()
                # A full disk is the chief's to report, when it next writes.
                with contextlib.suppress(OSError):
                    if not done.is_set():
                        self.write()

        self.write()
        thread = threading.Thread(target=refresh, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            self._has_news.set()
            thread.join()
