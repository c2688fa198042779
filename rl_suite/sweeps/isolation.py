"""Gives each job of a sweep a process of its own, so that nothing it does can touch the next."""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import psutil

from rl_suite.control.starting import start
from rl_suite.errors import Refusal, RunError
from rl_suite.runtime.host.helpers import HAS_ZYGOTE, Helper, prepare, zygote
from rl_suite.runtime.host.signals import STOP_SIGNALS, signal_when_orphaned
from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.launch import Ending
from rl_suite.runtime.processes.forkserver import preparation_for

T = TypeVar("T")


def can_isolate() -> bool:
    """TensorFlow's threads do not survive a fork, and submitit's jobs are apart already."""
    return HAS_ZYGOTE and "tensorflow" not in sys.modules and "SUBMITIT_EXECUTOR" not in os.environ


def in_a_fork(function: Callable[[], T]) -> T:
    """Returns or raises what it does."""
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        signal_when_orphaned(signal.SIGKILL)
        _report(theirs, function)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    theirs.close()
    with ours, passing_on(psutil.Process(process.pid).send_signal) as signals:
        outcome = _outcome(ours)
    process.join()
    return _deliver(outcome, process.exitcode, signals)


def start_beside_tensorflow(job: Job, arguments: list[str]) -> Ending:
    """For `cluster=single`: in a helper that has imported TensorFlow already."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    prepare(preparation_for(job))
    with theirs, open(os.devnull, "rb") as nothing:
        descriptors = [nothing.fileno(), 1, 2, theirs.fileno(), zygote.fileno()]
        call = f"{__name__}:_start", pickle.dumps(job), arguments
        helper = Helper(preparation_for(job), *call, descriptors=descriptors, imports=[__name__])
    helper.listen(1e6)
    with ours, passing_on(helper.send_signal) as signals:
        outcome = _outcome(ours)
    return _deliver(outcome, helper.wait(), signals)


def _start(descriptor: int, requests: int, job: bytes, arguments: list[str]) -> None:
    signal_when_orphaned(signal.SIGKILL)
    zygote.use(socket.socket(fileno=requests))
    _report(Connection(descriptor), lambda: start(pickle.loads(job), arguments))


def _report(pipe: Connection, function: Callable[[], Any]) -> None:
    try:
        pipe.send((function(), None))
    except (Refusal, RunError, SystemExit, KeyboardInterrupt) as error:
        pipe.send((None, error))
    except Exception as error:  # under cluster=single, a job's own comes through
        traceback.print_exc()
        pipe.send((None, RunError(repr(error))))


def _outcome(pipe: Connection) -> tuple[Any, BaseException | None] | None:
    with suppress(EOFError):
        return pipe.recv()
    return None


def _deliver(outcome: Any, status: int | None, signals: list[int]) -> Any:
    if not outcome:
        if signals:
            raise SystemExit(128 + signals[0])
        raise RunError(f"Its process ended with status {status}.")
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


@contextmanager
def passing_on(send: Callable[[int], None]) -> Iterator[list[int]]:
    """Gives the signals that came."""
    signals: list[int] = []

    def pass_on(number: int, _: object) -> None:
        signals.append(number)
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            send(number)

    handled = (n for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN)
    handlers = {number: signal.signal(number, pass_on) for number in handled}
    try:
        yield signals
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
