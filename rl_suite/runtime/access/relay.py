"""Passes the connections that a listener admits on to another socket, from threads."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable

BUFFER_BYTES = 1 << 18

Admit = Callable[[socket.socket], bool]
Connect = Callable[[], socket.socket]


def start_relay(listener: socket.socket, admit: Admit, connect: Connect) -> int:
    """Returns the listener's port. Nothing of a visitor's is passed on before `admit` agrees."""
    threading.Thread(target=_accept, args=(listener, admit, connect), daemon=True).start()
    return listener.getsockname()[1]


def _accept(listener: socket.socket, admit: Admit, connect: Connect) -> None:
    while True:
        try:
            visitor, _ = listener.accept()
            threading.Thread(target=_relay, args=(visitor, admit, connect), daemon=True).start()
        except (OSError, RuntimeError):  # out of files or threads, until some visitor leaves
            time.sleep(0.1)


def _relay(visitor: socket.socket, admit: Admit, connect: Connect) -> None:
    with contextlib.suppress(OSError), visitor:
        if not admit(visitor):
            return
        with connect() as target:
            for end in (visitor, target):
                end.settimeout(None)
                if end.family != socket.AF_UNIX:
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=_pump, args=(target, visitor), daemon=True)
            back.start()
            _pump(visitor, target)
            back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    """Until either end closes, which then ends the other direction too."""
    buffer = memoryview(bytearray(BUFFER_BYTES))
    with contextlib.suppress(OSError):
        while size := source.recv_into(buffer):
            sink.sendall(buffer[:size])
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
