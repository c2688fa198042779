"""Passes the connections that a listener admits on to another socket, from threads."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from typing import Protocol

BUFFER_BYTES = 1 << 18


class Stream(Protocol):
    """A socket, or TLS over one."""

    def recv_into(self, buffer: memoryview, /) -> int: ...
    def sendall(self, data: memoryview, /) -> None: ...
    def shutdown(self, how: int, /) -> None: ...
    def close(self) -> None: ...


Admit = Callable[[socket.socket], Stream | None]
"""What to relay of a client's connection, or None to refuse it."""

Connect = Callable[[], Stream]


def tuned(connection: socket.socket) -> socket.socket:
    """Makes a TCP connection send small calls at once, and notice a peer that is gone."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def start_relay(listener: socket.socket, admit: Admit, connect: Connect) -> int:
    """Returns the listener's port. Nothing of a client's is passed on before `admit` agrees."""
    threading.Thread(target=_accept, args=(listener, admit, connect), daemon=True).start()
    return listener.getsockname()[1]


def _accept(listener: socket.socket, admit: Admit, connect: Connect) -> None:
    while True:
        try:
            client, _ = listener.accept()
            threading.Thread(target=_relay, args=(client, admit, connect), daemon=True).start()
        except (OSError, RuntimeError):  # out of files or threads, until some client leaves
            time.sleep(0.1)


def _relay(client: socket.socket, admit: Admit, connect: Connect) -> None:
    with contextlib.suppress(OSError), client:
        if not (source := admit(tuned(client))):
            return
        with contextlib.closing(connect()) as target:
            for end in (source, target):
                if isinstance(end, socket.socket):
                    end.settimeout(None)  # a user's module may have set a default
            back = threading.Thread(target=_pump, args=(target, source), daemon=True)
            back.start()
            _pump(source, target)
            back.join()


def _pump(source: Stream, sink: Stream) -> None:
    """Until either end closes, which then ends the other direction too."""
    buffer = memoryview(bytearray(BUFFER_BYTES))
    with contextlib.suppress(OSError):
        while size := source.recv_into(buffer):
            sink.sendall(buffer[:size])
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
