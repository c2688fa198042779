"""Starts helper processes from a `zygote`, which lasts as long as this process and its forks.

So a sweep, a population or a notebook imports TensorFlow and W&B once, and each of its jobs still
gets processes of its own, which read a user's code anew.
"""

import atexit
import contextlib
import math
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, TypeAlias

import psutil

from rl_suite.runtime.host.subprocesses import environment, import_path, start_module
from rl_suite.runtime.host.zygote import could_send, pair

Preparation: TypeAlias = tuple[Any, ...]
"""A function as `module:name`, and its arguments. Helpers of one kind share its effects."""

NOTHING: Preparation = (None,)

READ_AT_IMPORT = (
    *("TF_", "KERAS_", "XLA_", "GRPC_", "OMP_", "OPENBLAS_", "NUMBA_", "WANDB_ERROR"),
    *("PYTHON", "LD_", "LC_", "LANG"),
)
"""Once a variable that begins so has changed, a new zygote is needed."""

WITH_IMAGES = ("atari", "breakout", "mspacman", "pong", "paint", "sc2")

HAS_ZYGOTE = sys.platform == "linux"


class _Zygote:
    def __init__(self) -> None:
        self._lock, self._settings = threading.Lock(), dict[str, str]()
        self._requests: socket.socket | None = None

    def ask(self, preparation: Preparation, descriptors: Sequence[int] = ()) -> None:
        request = pickle.dumps(preparation), descriptors
        with self._lock:
            is_fit = self._settings == _settings()
            if not (self._requests and is_fit and could_send(self._requests, *request)):
                self.use(self._start())
                assert self._requests
                could_send(self._requests, *request)

    def fileno(self) -> int:
        """For a helper that is to `use` the same one."""
        assert self._requests
        return self._requests.fileno()

    def use(self, requests: socket.socket) -> None:
        self._requests, self._settings = requests, _settings()

    def _start(self) -> socket.socket:
        ours, theirs = pair()
        with theirs:
            number = theirs.fileno()
            process = start_module(pair.__module__, [str(number)], None, pass_fds=[number])
        atexit.register(_end, process, os.getpid())
        if self._requests:
            self._requests.close()
        return ours


def _settings() -> dict[str, str]:
    return {key: value for key, value in environment().items() if key.startswith(READ_AT_IMPORT)}


def _end(process: subprocess.Popen[bytes], owner: int) -> None:
    """At once, even if it is still importing. Its prepared copies go with it."""
    if os.getpid() == owner:
        process.kill()
        process.wait()


zygote = _Zygote()


def for_roles(onednn: bool) -> Preparation:
    return "rl_suite.runtime.processes.forkserver:import_roles", onednn


def likely_preparation(arguments: Sequence[str]) -> Preparation:
    """For a command that has yet to be read. A wrong guess only wastes some work."""
    chosen = dict(word.partition("=")[::2] for word in arguments)
    if "env" not in chosen or (chosen.get("cluster") == "single" and "-m" not in chosen):
        return NOTHING
    return for_roles(chosen["env"].startswith(WITH_IMAGES))


def prepare(preparation: Preparation = NOTHING) -> None:
    """Begins the imports now, beside whatever this process does until it needs such a helper."""
    if HAS_ZYGOTE:
        zygote.ask(preparation)


class Helper:
    """Calls `function`, given as `module:name`, in a new process that Ctrl-C does not reach.

    Args:
        descriptors: its standard input, output and error. Any more are its first arguments.
        imports: modules of the suite that later helpers will want too.
    """

    def __init__(
        self,
        preparation: Preparation,
        function: str,
        *arguments: Any,
        descriptors: Sequence[int],
        imports: Sequence[str] = (),
    ) -> None:
        self.returncode: int | None = None
        self._process: psutil.Process | None = None
        self._news, theirs = multiprocessing.Pipe()
        with theirs:
            zygote.ask(preparation, [theirs.fileno(), *descriptors])
        os.umask(umask := os.umask(0o077))
        place = {"folder": os.getcwd(), "umask": umask, "cores": os.sched_getaffinity(0)}
        place |= {"environment": environment(), "path": import_path(), "imports": imports}
        with contextlib.suppress(OSError):  # `wait` finds the zygote gone
            self._news.send(place | {"function": function, "arguments": arguments})
        self.pid: int | None = None
        """None until it has begun."""

    def wait(self, seconds: float = math.inf) -> int | None:
        """Its exit status, or None if it has not ended in time. Minus a signal, as in Popen."""
        deadline = time.monotonic() + seconds
        while self.returncode is None and self.listen(min(deadline - time.monotonic(), 1e6)):
            pass
        return self.returncode

    def poll(self) -> int | None:
        return self.wait(0)

    def listen(self, seconds: float) -> bool:
        """Waits for it to begin or, if it has, to end. False if it has not done so in time."""
        try:
            if not self._news.closed and not self._news.poll(max(seconds, 0)):
                return False
            number = self._news.recv()
        except (EOFError, OSError):  # the zygote is gone, and with it the status
            if self._process and psutil.wait_procs([self._process], max(seconds, 0))[1]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    if self._process.status() != psutil.STATUS_ZOMBIE:
                        return False
            self.returncode = 0 if self._process else -signal.SIGKILL
            return True
        if self.pid is None:
            self.pid = number
            with contextlib.suppress(psutil.NoSuchProcess):
                self._process = psutil.Process(number)
        else:
            self.returncode = number
            self._news.close()
        return True

    def send_signal(self, number: int) -> None:
        if self.poll() is None and self._process:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._process.send_signal(number)

    def kill(self) -> None:
        """One that has not begun finds its caller gone, and ends by itself."""
        self.send_signal(signal.SIGKILL)
        if self.pid is None:
            self._news.close()
        self.wait()
