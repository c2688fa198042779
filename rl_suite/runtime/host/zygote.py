"""The process that helpers are forked from, so that their imports are paid for once.

It runs this module, with a socket's descriptor as its argument, until that socket is closed. For
each kind of preparation it forks a copy that prepares itself, and that copy forks the helpers.
Neither ever runs TensorFlow or a user's code. `helpers` is the other end.
"""

import contextlib
import gc
import importlib
import io
import os
import pickle
import pkgutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn

from rl_suite.runtime.host.signals import signal_when_orphaned

COMMON = ("rl_suite.envs.batch", "rl_suite.runtime.job", "rl_suite.runs.checkpoints")
LONGEST, MOST_DESCRIPTORS = 4096, 8
"""Of a request: a pickled preparation with a connection, and the helper's own descriptors."""


def pair() -> tuple[socket.socket, socket.socket]:
    """Requests stay whole, however many processes send them."""
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def could_send(requests: socket.socket, kind: bytes, descriptors: Sequence[int]) -> bool:
    """False if the other end has been killed."""
    with contextlib.suppress(OSError):
        return bool(socket.send_fds(requests, [kind], descriptors))
    return False


def deal(requests: socket.socket) -> None:
    prepared: dict[bytes, socket.socket] = {}
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        kind, descriptors, *_ = socket.recv_fds(requests, LONGEST, MOST_DESCRIPTORS)
        if not kind:
            return
        if not (kind in prepared and could_send(prepared[kind], kind, descriptors)):
            prepared[kind], theirs = pair()
            socket.send_fds(prepared[kind], [kind], descriptors)
            if not os.fork():
                _close(*descriptors, *(each.detach() for each in (requests, *prepared.values())))
                serve(theirs, *pickle.loads(kind))
            theirs.close()
        _close(*descriptors)


def serve(requests: socket.socket, function: str | None, *arguments: Any) -> NoReturn:
    """Tells each helper's caller its process id, and at last its exit status."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal_when_orphaned(signal.SIGKILL)
    before = dict(os.environ)
    with contextlib.suppress(Exception):  # a helper then meets the same error, and reports it
        if function:
            pkgutil.resolve_name(function)(*arguments)
    own = dict(os.environ.items() - before.items())
    callers: dict[int, Connection] = {}
    while True:
        if wait([requests], 0.01 if callers else None):
            kind, descriptors, *_ = socket.recv_fds(requests, LONGEST, MOST_DESCRIPTORS)
            if not kind:
                os._exit(0)
            if descriptors:
                caller = Connection(descriptors[0])
                with contextlib.suppress(EOFError, OSError):  # the caller has gone
                    order = caller.recv()
                    _import(order["imports"])
                    if caller.poll():
                        raise EOFError
                    if not (pid := os.fork()):
                        _close(requests.detach(), *(each.fileno() for each in callers.values()))
                        _become(order, descriptors, own)
                    callers[pid] = caller
                    caller.send(pid)
                _close(*descriptors[1:])
        for pid in [*callers]:
            if (ending := os.waitpid(pid, os.WNOHANG))[0]:
                with contextlib.suppress(OSError), callers.pop(pid) as caller:
                    caller.send(os.waitstatus_to_exitcode(ending[1]))


def _become(order: dict[str, Any], descriptors: list[int], environment: dict[str, str]) -> NoReturn:
    """As if the caller had started it."""
    status = 1
    try:
        os.setsid()
        for number, descriptor in enumerate(descriptors[1:4]):
            os.dup2(descriptor, number)
        _close(*descriptors[:4])
        for descriptor in descriptors[4:]:
            os.set_inheritable(descriptor, False)
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(
                io.FileIO(n, "w", False), errors="backslashreplace", write_through=True
            )
            for n in (1, 2)
        )
        os.environ.clear()
        os.environ.update(order["environment"] | environment)
        os.chdir(order["folder"])
        os.umask(order["umask"])
        os.sched_setaffinity(0, order["cores"])
        sys.path[:], tempfile.tempdir = order["path"], None
        importlib.invalidate_caches()
        pkgutil.resolve_name(order["function"])(*descriptors[4:], *order["arguments"])
        status = 0
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else bool(leaving.code)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _import(modules: tuple[str, ...]) -> None:
    for module in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    gc.freeze()  # or each child's collector writes to, and so copies, every shared page


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


if __name__ == "__main__":
    _import(COMMON)
    deal(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
