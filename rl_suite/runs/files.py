"""Writes that a crash cannot tear, and the reads that go with them."""

import errno
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rl_suite.errors import RunError


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole (and, if `durable`, on disk)."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def strict_json(value: Any) -> Any:
    """`value` with None in place of NaN and infinities, which JSON does not have."""
    if isinstance(value, dict):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
