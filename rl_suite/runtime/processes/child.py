"""A role's process, from the fork to the exit, and the fork server's handle on it."""

import contextlib
import faulthandler
import logging
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple, NoReturn

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.files import explaining_disk_errors
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.host.log_limit import open_log, shorten
from rl_suite.runtime.host.signals import signal_when_orphaned
from rl_suite.runtime.host.unnamed_files import unnamed_file
from rl_suite.runtime.job import Job, Task
from rl_suite.runtime.processes.watchdog import Watchdog

CRASHED, DONE, GAVE_UP, LOST_SERVER, STUCK, FROZEN = 1, 100, 101, 102, 103, 104
"""Exit statuses of a role. Done is not 0, which a simulator calling exit(0) would give too."""


class Exit(NamedTuple):
    status: int
    """One of those above, another program's, or minus the signal."""
    details: str = ""
    """A traceback, or the message of an error that was foreseen."""


class Saving(NamedTuple):
    """A role has begun or ended a save."""

    is_going_on: bool


class Child:
    """Forks. Last words go through memory, since the disk may be what failed.

    Args:
        turn: the job's, at this host's GPUs.
    """

    def __init__(self, job: Job, task: Task, turn: int, after_fork: Callable[[], None]) -> None:
        self.task, self._verdict = task, 0
        self._words = unnamed_file("last words")
        parent, own_heartbeat = os.getpid(), heartbeat.Heartbeat()
        self.pid = os.fork()
        if self.pid == 0:
            after_fork()
            heartbeat.own = own_heartbeat
            self._become(job, turn, parent)
        with contextlib.suppress(OSError):
            os.setpgid(self.pid, self.pid)  # the child does so too; either may come first
        self._watchdog = Watchdog(self.pid, own_heartbeat, job.hang_seconds)
        self._heartbeat, self._was_saving = own_heartbeat, False
        self._log: BinaryIO | None = None
        with contextlib.suppress(OSError):  # the child says why, as it fails to open it too
            _log_file(job, task).touch()
            self._log = open_log(_log_file(job, task))

    def watch(self) -> None:
        """Keeps its log short, and kills it if it is frozen or stuck."""
        if self._log is not None:
            shorten(self._log)
        self._watchdog.check()
        if self._verdict:
            return
        if self._watchdog.is_frozen:
            self._verdict = FROZEN
        elif silence := self._watchdog.silence:
            self._verdict = STUCK
            self._words.write(f"It showed no sign of life for {silence:.0f} s, here:\n".encode())
            os.kill(self.pid, signal.SIGUSR1)
            time.sleep(0.2)
        if self._verdict:
            os.kill(self.pid, signal.SIGKILL)

    def news(self) -> Saving | None:
        was_saving, self._was_saving = self._was_saving, self._heartbeat.is_saving
        return None if was_saving == self._was_saving else Saving(self._was_saving)

    def reap(self) -> Exit:
        """Ends it and whatever it started, such as a game, while the id is still its own."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._words:
            self._words.seek(0)
            words = self._words.read()
        if self._log is not None:
            with contextlib.suppress(OSError), self._log:
                if self._verdict == STUCK:  # the run may go on, and never show where it was
                    self._log.seek(0, os.SEEK_END)
                    self._log.write(words)
                shorten(self._log)
        return Exit(self._verdict or status, words.decode(errors="replace").strip())

    def _become(self, job: Job, turn: int, parent: int) -> NoReturn:
        from rl_suite.runtime.ps.connection import ServerLost
        from rl_suite.runtime.roles.dispatch import run_task

        status = CRASHED
        try:
            os.setpgid(0, 0)
            signal_when_orphaned(signal.SIGKILL)
            if os.getppid() == parent:
                faulthandler.register(signal.SIGUSR1, self._words)
                with explaining_disk_errors(job.run.path):
                    _log_to_file(job, self.task)
                    run_task(job, self.task, turn)
                status = DONE
        except BaseException as error:
            foreseen = isinstance(error, RunError | Refusal)
            lost = isinstance(error, ServerLost)
            status = GAVE_UP if foreseen else LOST_SERVER if lost else CRASHED
            words = str(error) if foreseen else traceback.format_exc()
            self._words.write(words.encode(errors="replace"))
            traceback.print_exc()
        finally:
            try:
                sys.stdout.flush()
            finally:
                os._exit(status)


def _log_file(job: Job, task: Task) -> Path:
    return job.run.logs / f"{task}.log"


def _log_to_file(job: Job, task: Task) -> None:
    with _log_file(job, task).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    faulthandler.enable()
    log = logging.getLogger("rl_suite")
    log.setLevel(logging.DEBUG)
    log.propagate = False
    own, for_terminal = logging.StreamHandler(), logging.FileHandler(job.run.notices_file)
    own.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    for_terminal.setLevel(logging.INFO)
    log.handlers = [own, for_terminal]
    log.debug("%s started as process %d.", task, os.getpid())
