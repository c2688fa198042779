"""Finds out, by trying it, whether this kernel can keep other users away from a server."""

import os
import select
import socket
from contextlib import closing
from pathlib import Path

from rl_suite.errors import Refusal
from rl_suite.runtime.access.listeners import PrivateSocket, replacing_listener
from rl_suite.runtime.access.proxy import LOOPBACK, user_of

OTHER_WAYS = (
    "Use cluster=single, which has no server, or cluster.private=false if you trust every user of "
    "this host."
)


def require_protection() -> None:
    for lack, works in (
        ("say which user a connection comes from", _tells_users),
        ("give a server a private socket in place of its port", _replaces_listeners),
    ):
        try:
            cause = None if works() else ""
        except OSError as error:
            cause = f" ({error.strerror or error})"
        if cause is not None:
            raise Refusal(
                f"This system cannot {lack}{cause}, so other users of this host could run code as "
                f"you. {OTHER_WAYS}"
            )


def _tells_users() -> bool:
    with (
        socket.create_server((LOOPBACK, 0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as client,
    ):
        return user_of(client) == os.geteuid() and not _looks_like_a_stranger()


def _looks_like_a_stranger() -> bool:
    """In a user namespace, all users from outside it are shown as one, which may be this one."""
    users, overflow = Path("/proc/self/uid_map"), Path("/proc/sys/kernel/overflowuid")
    if not (users.exists() and overflow.exists()):
        return False
    return os.geteuid() == int(overflow.read_text()) and str(2**32 - 1) not in users.read_text()


def _replaces_listeners() -> bool:
    with closing(PrivateSocket()) as private, select.epoll() as epoll, socket.socket() as listener:
        with replacing_listener(private.listener) as port:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            listener.bind(("", port))
            listener.listen()
            epoll.register(listener, select.EPOLLIN)
            with socket.create_connection((LOOPBACK, port)):
                if epoll.poll(0):
                    return False
        with private.connect():
            return bool(epoll.poll(5))
