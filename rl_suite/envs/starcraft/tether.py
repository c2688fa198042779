"""`python tether.py PARENT PROGRAM ARGUMENT...` becomes a program that dies with its parent.

Linux only. pysc2 ends the game when it is closed, which a killed process never gets to do.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def main(parent: str, *command: str) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(parent):
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which then closes it
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.dup2(2, 1)  # the game's chatter must not mix with `eval --json`
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
