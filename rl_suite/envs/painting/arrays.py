"""Reads the arrays of IDX, npy and npz files, gzipped or not, without holding them in memory."""

import errno
import gzip
import io
import math
import shutil
import struct
import tempfile
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO, Literal, cast

import numpy as np
from numpy.lib import format as npy

from rl_suite.envs.painting.fitting import Unreadable

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_IDX_AXES = 4

_DAMAGE = (
    ValueError,
    EOFError,
    RuntimeError,  # zipfile's, for encryption and for unknown compression
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """The arrays of numbers in a file, by name, or None if it is of another kind.

    The first bytes tell the kind, whatever the name. Pickled arrays are left out, unread.
    """
    try:
        with path.open("rb") as file:
            magic = file.read(2)
            file.seek(0)
            if magic == b"PK":
                return _read_npz(file)
            stream = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if magic == b"\x1f\x8b" else file
            head = stream.read(len(npy.MAGIC_PREFIX))
            stream.seek(0)
            if head == npy.MAGIC_PREFIX:
                return _read_npy(stream, path.name)
            return {path.name: _read_idx(stream)} if _is_idx(head) else None
    except OSError as error:
        if error.errno == errno.ENOSPC:  # no fault of this file's
            raise
        raise Unreadable(error.strerror or f"it is damaged ({error})") from None
    except _DAMAGE as error:
        raise Unreadable(f"it is damaged ({error})") from None


def _is_idx(head: bytes) -> bool:
    if len(head) < 4 or head[:2] != b"\0\0":
        return False
    return head[2] in IDX_TYPES and 1 <= head[3] <= MAX_IDX_AXES


def _read_idx(stream: IO[bytes]) -> np.ndarray:
    *_, kind, axes = stream.read(4)
    shape = struct.unpack(f">{axes}I", stream.read(4 * axes))
    return _mapped(stream, np.dtype(IDX_TYPES[kind]), shape, "C")


def _read_npz(file: IO[bytes]) -> dict[str, np.ndarray] | None:
    arrays: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        for name in names:
            with archive.open(name) as member:
                arrays |= _read_npy(member, name.removesuffix(".npy"))
    return arrays if names else None


def _read_npy(stream: IO[bytes], name: str) -> dict[str, np.ndarray]:
    major, _ = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        return {}
    return {name: _mapped(stream, dtype, shape, "F" if is_fortran else "C")}


def _mapped(
    stream: IO[bytes], dtype: np.dtype, shape: tuple[int, ...], order: Literal["C", "F"]
) -> np.ndarray:
    """The rest of a stream as an array on disk. What is compressed goes to a temporary file."""
    if not (needed := math.prod(shape) * dtype.itemsize):
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as unpacked:
        if not isinstance(stream, io.BufferedReader):
            shutil.copyfileobj(stream, unpacked)
            unpacked.seek(0)
            stream = unpacked
        offset = stream.tell()
        if (found := stream.seek(0, io.SEEK_END) - offset) != needed:
            raise ValueError(f"its header promises {needed:,} bytes, and {found:,} follow")
        return np.memmap(stream, dtype, "r", offset, shape, order)
