"""Files that are used many times a second, at almost no cost to a shared file system.

There each call that names a path is a request to a server that all users share. A descriptor is
served by the host's own cache, and shows at once what the host's other processes wrote.
"""

import io
import math
import os
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from rl_suite.runs.files import open_descriptor, with_retries

REOPEN_SECONDS = 15
"""NFS passes changes from one host to another when a file is closed and opened."""

Result = TypeVar("Result")


class HeldFile:
    """A file that is opened when it is first used, and again only now and then."""

    def __init__(self, path: Path, mode: str = "r") -> None:
        self.path, self._mode = path, mode
        self._file: io.FileIO | None = None
        self._expires = 0.0

    def use(self, action: Callable[[io.FileIO], Result]) -> Result:
        """Does `action` again on a new descriptor if the old one has gone stale."""

        def attempt() -> Result:
            if self._file is None or time.monotonic() > self._expires:
                self.close()
                self._file = io.FileIO(self.path, self._mode, opener=open_descriptor)
                self._closer = weakref.finalize(self, self._file.close)
                self._expires = time.monotonic() + REOPEN_SECONDS
            try:
                return action(self._file)
            except OSError:
                with suppress(OSError):
                    self.close()
                raise

        return with_retries(attempt)

    def read(self, offset: int = 0, size: int = -1) -> bytes:
        """A missing file is empty."""

        def read(file: io.FileIO) -> bytes:
            file.seek(offset)
            return file.read(size)

        try:
            return self.use(read)
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def close(self) -> None:
        if self._file is not None:
            self._file = None
            self._closer()


class Flag:
    """Whether a file has appeared. It is looked for when its folder changes, and now and then."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_set = path, False
        self._changed: int | None = None
        self._looked = -math.inf
        self._folder: int | None = None
        with suppress(OSError):  # Windows opens no folder
            self._folder = open_descriptor(path.parent, os.O_RDONLY)
            weakref.finalize(self, os.close, self._folder)

    def is_set(self) -> bool:
        changed = None
        with suppress(OSError):
            changed = None if self._folder is None else os.fstat(self._folder).st_mtime_ns
        pause = REOPEN_SECONDS / 3 if changed else 1
        is_due = changed != self._changed or time.monotonic() > self._looked + pause
        if is_due and not self._is_set:
            self._is_set = os.path.exists(self._path)
            self._changed, self._looked = changed, time.monotonic()
        return self._is_set
