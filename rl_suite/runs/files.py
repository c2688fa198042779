"""Writes that a crash cannot tear, and the reads that go with them."""

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic_core import to_jsonable_python

from rl_suite.errors import RunError

LIVE = ".live"
"""The folder of a run in which every file is its owner's alone."""

RETRY_PAUSES = (0, 0.01, 0.05, 0.2, 0.5, 1, 1, 2)

Result = TypeVar("Result")


def with_retries(action: Callable[[], Result]) -> Result:
    """Rides out what passes: NFS's stale handles, and on Windows a file that a reader has open.

    A missing file is looked for once more.
    """
    was_missing = False
    for pause in RETRY_PAUSES:
        try:
            return action()
        except FileNotFoundError:
            if was_missing:
                raise
            was_missing = True
        except OSError as error:
            is_open_elsewhere = sys.platform == "win32" and isinstance(error, PermissionError)
            if error.errno != errno.ESTALE and not is_open_elsewhere:
                raise
            time.sleep(pause)
    return action()


def size_of(path: Path) -> int | None:
    """None if there is no such file."""
    try:
        return with_retries(path.stat).st_size
    except (OSError, ValueError):
        return None


def exists(path: Path) -> bool:
    """For a decision that one missed call must not turn."""
    return size_of(path) is not None


def open_descriptor(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`."""
    mode = 0o600 if Path(path).parent.name == LIVE else 0o666
    return with_retries(lambda: os.open(path, flags, mode))


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole (and, if `durable`, on disk)."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open(partial, "wb", opener=open_descriptor) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with_retries(lambda: partial.replace(path))
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


@contextmanager
def explaining_disk_errors(folder: Path) -> Iterator[None]:
    """A full disk, or a `folder` that cannot be written, is no fault that a restart would mend."""
    try:
        yield
    except OSError as error:
        is_ours = str(error.filename).startswith(str(folder))
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) and (is_ours or not error.filename)
        if not (is_full or (is_ours and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM))):
            raise
        raise RunError(
            f"Cannot write to {folder}: {error.strerror}. Earlier checkpoints are unharmed."
        ) from error


def write_json(path: Path, value: Any, durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, or an empty one if the file is missing or holds no object."""
    try:
        value = json.loads(with_retries(path.read_bytes))
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def strict_json(value: Any) -> Any:
    """`value` with None in place of NaN and infinities, which JSON does not have."""
    return to_jsonable_python(value, inf_nan_mode="null")
