"""The process that every role is forked from: `python -m rl_suite.runtime.forkserver RUN FD`.

It has imported TensorFlow but never run it, so a role starts in a moment and shares its pages.
Over the socket FD it takes `[role, number]`, answers `["started", role, number, pid]`, and later
`["exited", role, number, status]`. When the socket closes it kills its children and exits.
"""

import contextlib
import ctypes
import faulthandler
import gc
import logging
import os
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from typing import NoReturn

from rl_suite.errors import Refusal, RunError
from rl_suite.importing import locate
from rl_suite.runs.directory import Run
from rl_suite.runtime.backend import import_tensorflow
from rl_suite.runtime.job import Job, Task
from rl_suite.runtime.signals import STOP_SIGNALS

CRASHED, DONE, GAVE_UP, LOST_SERVER = 1, 100, 101, 102
"""Exit statuses of a role. Done is not 0, which a simulator calling exit(0) would give too."""

_PR_SET_PDEATHSIG = 1


def serve(job: Job, launcher: Connection) -> None:
    children: dict[int, Task] = {}
    try:
        while True:
            if launcher.poll(0.1):
                task = Task(*launcher.recv())
                parent = os.getpid()
                if (pid := os.fork()) == 0:
                    launcher.close()
                    _become(job, task, parent)
                with contextlib.suppress(OSError):
                    os.setpgid(pid, pid)  # the child does so too; either may come first
                children[pid] = task
                launcher.send(("started", *task, pid))
            while children and (ended := os.waitid(os.P_ALL, 0, _PEEK)):
                status = _reap(ended.si_pid)
                if ended.si_pid in children:
                    launcher.send(("exited", *children.pop(ended.si_pid), status))
    except (EOFError, ConnectionError):
        pass
    finally:
        for pid in children:
            _reap(pid)


_PEEK = os.WEXITED | os.WNOHANG | os.WNOWAIT


def _reap(pid: int) -> int:
    """Ends a role and whatever it started, such as a game, while the id is still its own."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _become(job: Job, task: Task, parent: int) -> NoReturn:
    from rl_suite.runtime.connection import ServerLost
    from rl_suite.runtime.process import play

    status = CRASHED
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() == parent:
            _log_to_file(job, task)
            play(job, task)
            status = DONE
    except BaseException as error:
        traceback.print_exc()
        foreseen = isinstance(error, RunError | Refusal)
        status = GAVE_UP if foreseen else LOST_SERVER if isinstance(error, ServerLost) else CRASHED
        job.run.error_file(str(task)).write_text(str(error) if foreseen else traceback.format_exc())
    finally:
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)


def _log_to_file(job: Job, task: Task) -> None:
    with (job.run.logs / f"{task}.log").open("ab") as file:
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


def main() -> None:
    # Whoever is signalled, stopping is the launcher's to arrange: it wants a checkpoint first.
    # A handler, since programs that a role starts would inherit SIG_IGN.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    run = Run(sys.argv[1])
    import_tensorflow(convolutions=bool(run.read_spec().images))
    import rl_suite.runtime.process  # noqa: F401

    job = Job.stored(run)
    if job.config.algo.target.startswith("rl_suite."):  # others might run TensorFlow at import
        locate(job.config.algo.target, object)  # so that kernels are compiled once, not per role
    gc.freeze()  # or each child's collector writes to, and so copies, every shared page
    serve(job, Connection(int(sys.argv[2])))
    os._exit(0)


if __name__ == "__main__":
    main()
