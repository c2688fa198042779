"""`python sandbox.py PARENT PROGRAM ARGUMENT...` becomes a program that only its parent can reach,
and that dies with it. Linux only.

The game has no authentication, so it gets a network namespace of its own. A socket stays in the
namespace where it was made, and one is sent to the parent over standard input, or else the reason
why not. pysc2 ends the game when it is closed, which a killed process never gets to do.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1

_libc = ctypes.CDLL(None, use_errno=True)


def main(parent: str, *command: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which then closes it
    with socket.socket(fileno=0) as channel:
        if error := _try_in_a_child():
            channel.sendall(os.strerror(error).encode())
        else:
            with _enter_namespace() as inside:
                socket.send_fds(channel, [b"."], [inside.fileno()])
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)  # the new standard input
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(parent):
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.dup2(2, 1)  # the game's chatter must not mix with `eval --json`
    os.execv(command[0], command)


def _try_in_a_child() -> int:
    """The error's number, or 0. Some systems refuse only a later step, and there is no way back."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        _enter_namespace()
    except OSError as error:
        os._exit(error.errno or 1)
    os._exit(0)


def _enter_namespace() -> socket.socket:
    """Returns a socket there. All but root need a user namespace too, and keep their ids in it."""
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(_CLONE_NEWNET):
        if _libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "unshare")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    inside = socket.socket()
    fcntl.ioctl(inside, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return inside


if __name__ == "__main__":
    main(*sys.argv[1:])
