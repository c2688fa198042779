"""The process that every role is forked from. It runs this module, with the arguments RUN FD
and, if oneDNN is to compute, --onednn.

It has imported TensorFlow but never run it, so a role starts in a moment and shares its pages.
Over the socket FD it takes the caller's objects once. Then it takes `(task, node, generation)`,
answers `(task, pid)`, then `(task, Saving)` around each long save, and at last `(task, Exit)`.
It kills roles that are frozen or stuck, and all of them once the socket closes.
"""

import gc
import os
import resource
import signal
import sys
from dataclasses import replace
from multiprocessing.connection import Connection

from rl_suite.plugins import handover
from rl_suite.plugins.importing import locate
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.runtime.host.gpus import job_turn
from rl_suite.runtime.host.signals import STOP_SIGNALS, signal_when_orphaned
from rl_suite.runtime.job import Job
from rl_suite.runtime.processes.child import Child

_PEEK = os.WEXITED | os.WNOHANG | os.WNOWAIT


def serve(job: Job, launcher: Connection, turn: int) -> None:
    children: dict[int, Child] = {}
    try:
        while True:
            if launcher.poll(0.1):
                task, node, generation = launcher.recv()
                own = replace(job, node=node, generation=generation)
                child = Child(own, task, turn, after_fork=launcher.close)
                children[child.pid] = child
                launcher.send((child.task, child.pid))
            for pid, child in list(children.items()):
                if os.waitid(os.P_PID, pid, _PEEK):
                    launcher.send((child.task, children.pop(pid).reap()))
                else:
                    child.watch()
                    if news := child.news():
                        launcher.send((child.task, news))
    except (EOFError, ConnectionError):
        pass
    finally:
        for child in children.values():
            child.reap()


def main() -> None:
    # Whoever is signalled, stopping is the launcher's to arrange: it wants a checkpoint first.
    # A handler, since programs that a role starts would inherit SIG_IGN.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal_when_orphaned(signal.SIGCONT)  # if it is frozen then, it must still see the socket close
    run, launcher = Run(sys.argv[1]), Connection(int(sys.argv[2]))
    handover.receive(launcher.recv())
    import_tensorflow(convolutions="--onednn" in sys.argv[3:], alone=True)
    import rl_suite.runtime.roles.dispatch  # noqa: F401

    job = Job.stored(run)
    if job.config.algo.target.startswith("rl_suite."):  # others might run TensorFlow at import
        locate(job.config.algo.target, object)  # so that kernels are compiled once, not per role
    gc.freeze()  # or each child's collector writes to, and so copies, every shared page
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Each role takes a few files, both here and in a server.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with job_turn(job.config.device) as turn:
        serve(job, launcher, turn)
    os._exit(0)


if __name__ == "__main__":
    main()
