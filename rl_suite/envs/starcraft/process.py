"""Launches a process of the game, and connects to it, in place of pysc2's own ways."""

import ctypes
import functools
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

log = logging.getLogger(__name__)

SANDBOX = Path(__file__).with_name("sandbox.py")


@contextmanager
def private_launch() -> Iterator[None]:
    """For the one game that pysc2 launches in the block."""
    import websocket
    from pysc2.lib.sc_process import StarcraftProcess

    inside: socket.socket | None = None

    def launch(_: Any, run_config: Any, args: list[str], **__: Any) -> subprocess.Popen[bytes]:
        nonlocal inside
        command = [sys.executable, "-I", "-S", str(SANDBOX), str(os.getpid()), *args]
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                game = subprocess.Popen(
                    command, stdin=theirs.fileno(), cwd=run_config.cwd, env=run_config.env
                )
            reason, descriptors, *_ = socket.recv_fds(ours, 1024, 1)
        if descriptors:
            inside = stack.enter_context(socket.socket(fileno=descriptors[0]))
        elif reason:
            _warn_once(reason.decode())
        return game

    def connect(url: str, timeout: float) -> websocket.WebSocket:
        """The game is on this host, but websocket-client would go through `http_proxy` even so."""
        address = urlsplit(url)
        with _unconnected(inside) if inside else socket.socket() as direct:
            direct.settimeout(timeout)
            direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            direct.connect((address.hostname, address.port))
            connection = websocket.WebSocket()
            connection.connect(url, socket=direct.dup(), timeout=timeout)
        return connection

    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(websocket, "create_connection", connect))
        if sys.platform == "linux":
            stack.enter_context(mock.patch.object(StarcraftProcess, "_launch", launch))
        yield


def _unconnected(used: socket.socket) -> socket.socket:
    """pysc2 tries until the game answers. Connecting to AF_UNSPEC undoes the last attempt."""
    ctypes.CDLL(None).connect(used.fileno(), bytes(16), 16)
    return used.dup()


@functools.cache
def _warn_once(reason: str) -> None:
    log.warning(
        "Other users of this host can reach StarCraft II's port, because this system gives the "
        "game no network namespace (%s). Allow unprivileged user namespaces to close it.",
        reason,
    )
