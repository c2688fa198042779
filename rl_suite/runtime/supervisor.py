"""Starts a cluster's processes, watches them, and replaces those that die."""

import contextlib
import logging
import multiprocessing
import os
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from rl_suite.errors import RunError
from rl_suite.runs.status import Status
from rl_suite.runtime.forkserver import CRASHED, DONE, GAVE_UP
from rl_suite.runtime.job import CHIEF, EVALUATOR, Job, Task
from rl_suite.runtime.signals import StopRequest
from rl_suite.runtime.subprocesses import start_module

log = logging.getLogger(__name__)

STOP_DEADLINE_SECONDS = 12
FAULT_WINDOW_SECONDS = 300
MAX_CRASHES, MAX_DEATHS = 3, 10
"""Exceptions, and deaths of any kind, of one task that fail the run.

One is forgotten once it is older than the window and the run has moved on since.
"""


ROLE_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "no_grpc_proxy": "127.0.0.1,localhost",  # gRPC would send even these through http_proxy
}


class Death(NamedTuple):
    time: float
    env_steps: int
    exit_status: int


class Supervisor:
    def __init__(self, job: Job, status: Status, stop: StopRequest) -> None:
        self._job, self._status, self._stop = job, status, stop
        self._pids: dict[Task, int | None] = {}
        """The tasks that are running. None until the fork server has answered."""
        self._deaths: dict[Task, list[Death]] = defaultdict(list)
        self._first_error: dict[Task, str] = {}
        self._rebooting = False

    def run(self, tick: Callable[[], None]) -> None:
        """Returns when the run has ended or stopped, leaving no process. Calls `tick` often."""
        self._forker, theirs = multiprocessing.Pipe()
        process = start_module(
            "rl_suite.runtime.forkserver",
            [str(self._job.run.path), str(theirs.fileno())],
            self._job.run.logs / "forkserver.log",
            ROLE_ENVIRONMENT,
            pass_fds=[theirs.fileno()],
        )
        theirs.close()
        try:
            for task in self._job.tasks:
                self._start(task)
            while self._is_needed():
                if self._forker.poll(0.2):
                    self._hear(*self._forker.recv())
                tick()
        except (EOFError, ConnectionError):
            if self._stop.signal is None:
                text = (self._job.run.logs / "forkserver.log").read_text(errors="replace")
                raise RunError(f"The fork server died.\n{text[-3000:]}".strip()) from None
        finally:
            self._forker.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(3 if any(self._pids.values()) else 0)
            process.kill()
            process.wait()

    def _is_needed(self) -> bool:
        if self._stop.signal is None:
            return self._rebooting or CHIEF in self._pids or EVALUATOR in self._pids
        in_time = time.monotonic() < self._stop.time + STOP_DEADLINE_SECONDS
        return in_time and not self._rebooting and self._pids.get(CHIEF) is not None

    def _start(self, task: Task) -> None:
        self._pids[task] = None
        self._forker.send(tuple(task))

    def _hear(self, event: str, role: str, number: int, value: int) -> None:
        task = Task(role, number)
        if event == "started":
            self._pids[task] = value
            self._status.started(role, number, value)
        else:
            del self._pids[task]
            ended = self._job.run.outcome_file.exists()
            if value != DONE and not self._rebooting and (task == EVALUATOR or not ended):
                self._recover(task, value)
        if self._rebooting:
            self._reboot()

    def _recover(self, task: Task, exit_status: int) -> None:
        error_file = self._job.run.error_file(str(task))
        cause = f"exited with status {exit_status}"
        if exit_status < 0:
            cause = f"was killed by signal {-exit_status} ({signal.strsignal(-exit_status)})"
        error = f"{task} {cause}."
        if error_file.exists():
            details = error_file.read_text(errors="replace").strip()
            error_file.unlink()
            if exit_status == GAVE_UP:
                raise RunError(details)
            cause, error = f"raised {details.splitlines()[-1]}", f"{task} failed:\n{details}"
            self._first_error.setdefault(task, error)

        now = Death(time.monotonic(), self._job.run.env_steps, exit_status)
        self._deaths[task] = deaths = [
            death
            for death in (*self._deaths[task], now)
            if now.time - death.time < FAULT_WINDOW_SECONDS or now.env_steps <= death.env_steps
        ]
        crashes = sum(death.exit_status == CRASHED for death in deaths)
        if crashes >= MAX_CRASHES or len(deaths) >= MAX_DEATHS:
            raise RunError(self._first_error.get(task, error))

        self._status.restarted()
        if task in self._job.servers:
            log.warning("%s %s. Restarting the cluster from its last checkpoint.", task, cause)
            self._rebooting = True
        else:
            log.warning("%s %s. Restarting it.", task, cause.rstrip("."))
            self._start(task)

    def _reboot(self) -> None:
        """Kills every process, and starts them all again once the last is gone.

        That way no stale gradient, session or unsaved episode outlives the lost server.
        """
        for pid in self._pids.values():
            if pid is not None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        if not self._pids:
            self._rebooting = False
            for server in self._job.servers:
                self._job.run.address_file(server.number).unlink(missing_ok=True)
            for task in self._job.tasks:
                self._job.run.error_file(str(task)).unlink(missing_ok=True)
                self._start(task)
