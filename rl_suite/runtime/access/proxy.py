"""A proxy on loopback that only this user can use. TensorFlow's client dials nothing but TCP."""

import contextlib
import functools
import logging
import os
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from rl_suite.errors import RunError
from rl_suite.runtime.access.relay import Connect, start_relay

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
_ESTABLISHED = "01"


def open_proxy(port: int, connect: Connect, private: bool = True) -> int:
    """Relays this user's connections, or everyone's if not `private`. Returns the port it took."""
    try:
        listener = socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)
    except OSError as error:
        raise RunError(f"Cannot listen on port {port}: {error.strerror}.") from None
    return start_relay(listener, _admit if private else lambda client: client, connect)


def user_of(client: socket.socket) -> int | None:
    """Who owns the other end of a connection over IPv4 loopback. None once that end is closed."""
    ends = client.getpeername(), client.getsockname()
    for _ in range(3):  # a table that changes while it is read may skip a row
        users = {*_users("tcp6", bytes(10) + b"\xff\xff", ends)} or {*_users("tcp", b"", ends)}
        if users:
            return users.pop() if len(users) == 1 else None
    return None


def _users(table: str, prefix: bytes, ends: tuple[tuple[str, int], ...]) -> Iterator[int]:
    wanted = [f"{_hex(prefix + socket.inet_aton(host))}:{port:04X}" for host, port in ends]
    with contextlib.suppress(FileNotFoundError):  # a kernel without IPv6
        for row in map(str.split, Path("/proc/self/net", table).read_text().splitlines()):
            # A socket that its process has closed is listed as root's, and with no inode.
            if row[1:4] == [*wanted, _ESTABLISHED] and row[9] != "0":
                yield int(row[7])


def _hex(address: bytes) -> str:
    words = (address[start : start + 4] for start in range(0, len(address), 4))
    return "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in words)


def _admit(client: socket.socket) -> socket.socket | None:
    user = user_of(client)
    if user not in (None, os.geteuid()):
        _warn_once(user)
    return client if user == os.geteuid() else None


@functools.cache
def _warn_once(user: int) -> None:
    log.warning("A server refused user %d of this host, who does not own this run.", user)
