"""Keeps a log short, however much an environment prints."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

LIMIT_BYTES = 8 << 20
KEPT_BYTES = 1 << 20
"""Of a log's start, and of its end, when it is cut."""

BUSY_SECONDS, QUIET_SECONDS = 0.25, 5.0
"""Between looks at a log that is long already, and at one that is not."""

_GAP = f"\n[Output was dropped here, to keep this log under {LIMIT_BYTES >> 20} MiB.]\n".encode()


def open_log(path: Path) -> BinaryIO:
    """For `shorten`. Whoever writes the log must open it to append."""
    return path.open("r+b", buffering=0)


def shorten(log: BinaryIO) -> None:
    """Drops the middle of a log that is over the limit, and whatever is written meanwhile."""
    with contextlib.suppress(OSError):  # no run fails for the sake of its log
        if log.seek(0, os.SEEK_END) > LIMIT_BYTES:
            log.seek(-KEPT_BYTES, os.SEEK_END)
            end = log.read(KEPT_BYTES)
            log.seek(KEPT_BYTES)
            log.write(_GAP + end)
            log.truncate()


def keep_short(path: Path, is_written: Callable[[], bool] = lambda: True) -> None:
    """Shortens a log from a thread, for as long as it is written."""

    def watch() -> None:
        while is_written():
            pause = QUIET_SECONDS
            with contextlib.suppress(OSError), open_log(path) as log:
                shorten(log)
                pause = BUSY_SECONDS if log.tell() > KEPT_BYTES else pause
            time.sleep(pause)

    threading.Thread(target=watch, daemon=True).start()
