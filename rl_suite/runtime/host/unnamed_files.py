"""Files that have no name, so that no other user can open them and a kill leaves nothing behind."""

import ctypes
import os
import tempfile
from typing import BinaryIO

_MFD_CLOEXEC = 1


def unnamed_file(label: str) -> BinaryIO:
    """An empty, unbuffered file in memory. Its link under `/proc` shows the label."""
    # Through the C library, since conda's and uv's Pythons are built without `os.memfd_create`.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    descriptor = create(label.encode(), _MFD_CLOEXEC) if create else -1
    if descriptor < 0:
        descriptor, path = tempfile.mkstemp(prefix=label, dir=scratch_folder())
        os.unlink(path)
    os.fchmod(descriptor, 0o600)
    return os.fdopen(descriptor, "r+b", buffering=0)


def scratch_folder() -> str:
    """One in memory if there is one, since TMPDIR may be on a network file system."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
