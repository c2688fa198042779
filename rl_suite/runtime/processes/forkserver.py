"""The process that every role of one job is forked from.

It has imported TensorFlow but never run it, so a role starts in a moment and shares its pages.
Over its socket it takes the caller's objects once. Then it takes `(task, node, generation)`,
answers `(task, pid)`, then `(task, Saving)` around each long save, and at last `(task, Exit)`.
It kills roles that are frozen or stuck, and all of them once the socket closes.
"""

import gc
import os
import resource
import signal
from dataclasses import replace
from multiprocessing.connection import Connection

from rl_suite.plugins import handover
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.runtime.host.gpus import job_turn
from rl_suite.runtime.host.helpers import Preparation, for_roles
from rl_suite.runtime.host.signals import STOP_SIGNALS, signal_when_orphaned
from rl_suite.runtime.job import Job, gains_by_onednn
from rl_suite.runtime.processes.child import Child

_PEEK = os.WEXITED | os.WNOHANG | os.WNOWAIT


def serve(job: Job, launcher: Connection, turn: int) -> None:
    children: dict[int, Child] = {}
    try:
        while True:
            if launcher.poll(0.03):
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


def preparation_for(job: Job) -> Preparation:
    return for_roles(gains_by_onednn(job.config, job.spec))


def import_roles(onednn: bool) -> None:
    import_tensorflow(convolutions=onednn, alone=True)
    import rl_suite.runtime.roles.dispatch  # noqa: F401


def main(descriptor: int, path: str, onednn: bool) -> None:
    # Whoever is signalled, stopping is the launcher's to arrange: it wants a checkpoint first.
    # A handler, since programs that a role starts would inherit SIG_IGN.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal_when_orphaned(signal.SIGCONT)  # if it is frozen then, it must still see the socket close
    launcher = Connection(descriptor)
    handover.receive(launcher.recv())
    import_roles(onednn)
    job = Job.stored(Run(path))
    gc.freeze()  # or each child's collector writes to, and so copies, every shared page
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Each role takes a few files, both here and in a server.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with job_turn(job.config.device) as turn:
        serve(job, launcher, turn)
