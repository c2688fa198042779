"""Takes the network away from gRPC's listening socket, to which gRPC gives no handle.

It listens on every interface from the moment that it is made, and keeps the requests that it gets
until the server starts. So placeholders on the same port take every connection until a Unix socket
has been put in its place.
"""

import contextlib
import ctypes
import os
import platform
import re
import socket
import struct
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rl_suite.runtime.access.gateway import parse_ip
from rl_suite.runtime.host.unnamed_files import scratch_folder

_SO_ATTACH_REUSEPORT_CBPF = 51
_RETURN_FIRST = struct.pack("HBBI", 0x06, 0, 0, 0)
"""A whole BPF program: of the sockets that share a port, choose the first."""

_EPOLL_CTL_ADD, _EPOLL_CTL_DEL = 1, 2
_EPOLL_EVENT = struct.Struct("=IQ" if platform.machine() == "x86_64" else "IQ")


class PrivateSocket:
    """A listening Unix socket with no name. Only this process has a way to it."""

    def __init__(self) -> None:
        self.listener = socket.socket(socket.AF_UNIX)
        with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
            inside = os.open(folder, os.O_PATH)  # a socket's path may have only 107 bytes
            try:
                self.listener.bind(f"/proc/self/fd/{inside}/socket")
                os.chmod("socket", 0o600, dir_fd=inside)
                self._handle = os.open("socket", os.O_PATH, dir_fd=inside)
            finally:
                os.close(inside)
        self.listener.listen(socket.SOMAXCONN)
        self.listener.setblocking(False)

    def connect(self) -> socket.socket:
        client = socket.socket(socket.AF_UNIX)
        try:
            client.connect(f"/proc/self/fd/{self._handle}")
        except OSError:
            client.close()
            raise
        return client

    def close(self) -> None:
        self.listener.close()
        os.close(self._handle)


@contextlib.contextmanager
def replacing_listener(replacement: socket.socket) -> Iterator[int]:
    """Gives a free port, on which the block is to listen with SO_REUSEPORT.

    No connection reaches that listener. After the block its descriptor is `replacement`, and the
    port is closed.
    """
    with contextlib.ExitStack() as stack:
        port, placeholders = 0, []
        for family in [socket.AF_INET6] * socket.has_dualstack_ipv6() + [socket.AF_INET]:
            placeholders.append(stack.enter_context(_placeholder(family, port)))
            port = placeholders[0].getsockname()[1]
        yield port
        covered, own = [p.getsockname() for p in placeholders], [p.fileno() for p in placeholders]
        found = [(s.fileno(), s.getsockname()) for s in _sockets_on(port) if s.fileno() not in own]
        if len(found) != 1 or found[0][1] not in covered:
            raise OSError(f"expected one listener on every interface, and found {found}")
        _replace(found[0][0], replacement)


def confine_to_loopback(port: int) -> None:
    """The lesser protection: other hosts are shut out, but not this host's other users."""
    listeners = 0
    for own in _sockets_on(port):
        if own.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            listeners += 1
    if not listeners:
        raise OSError(f"found no listening socket on port {port}")

    time.sleep(0.1)  # gRPC accepts whoever connected while the socket was still open to all
    for own in _sockets_on(port):
        with contextlib.suppress(OSError):  # a listener has no peer
            if not parse_ip(own.getpeername()[0]).is_loopback:
                own.shutdown(socket.SHUT_RDWR)


def _placeholder(family: socket.AddressFamily, port: int) -> socket.socket:
    placeholder = socket.create_server(
        ("", port), family=family, reuse_port=True, dualstack_ipv6=family == socket.AF_INET6
    )
    program = ctypes.create_string_buffer(_RETURN_FIRST)
    try:
        place = struct.pack("HP", 1, ctypes.addressof(program))
        placeholder.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_REUSEPORT_CBPF, place)
    except OSError:
        placeholder.close()
        raise
    return placeholder


def _replace(descriptor: int, replacement: socket.socket) -> None:
    """An epoll set watches a socket and not its descriptor, so the new one is added as it was."""
    watches = list(_watches(descriptor))
    for epoll, event in watches:
        _epoll_ctl(epoll, _EPOLL_CTL_DEL, descriptor, event)
    with socket.socket(fileno=os.dup(descriptor)) as old:
        os.dup2(replacement.fileno(), descriptor, inheritable=False)
        old.shutdown(socket.SHUT_RDWR)  # a thread that polls it would keep it listening
    for epoll, event in watches:
        _epoll_ctl(epoll, _EPOLL_CTL_ADD, descriptor, event)


def _watches(descriptor: int) -> Iterator[tuple[int, bytes]]:
    """Each epoll set that holds the descriptor, and the event with which it was added."""
    for info in list(Path("/proc/self/fdinfo").iterdir()):
        with contextlib.suppress(FileNotFoundError):
            pattern = rf"^tfd:\s*{descriptor} events:\s*(\w+) data:\s*(\w+)"
            for events, data in re.findall(pattern, info.read_text(), re.MULTILINE):
                yield int(info.name), _EPOLL_EVENT.pack(int(events, 16), int(data, 16))


def _epoll_ctl(epoll: int, operation: int, descriptor: int, event: bytes) -> None:
    """`select.epoll` cannot set an event's data, where gRPC keeps a pointer."""
    if ctypes.CDLL(None, use_errno=True).epoll_ctl(epoll, operation, descriptor, event):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _sockets_on(port: int) -> Iterator[socket.socket]:
    """This process's internet sockets on a local port."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            own = socket.socket(fileno=descriptor)
        except OSError:
            continue
        try:
            if own.family in (socket.AF_INET, socket.AF_INET6) and own.getsockname()[1] == port:
                yield own
        finally:
            own.detach()
