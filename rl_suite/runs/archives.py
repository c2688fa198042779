"""`.npz` files of plain arrays and a JSON header.

The zip format checksums every array, so a damaged file fails to load instead of loading wrongly.
"""

import json
import os
import zipfile
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.errors import RunError
from rl_suite.runs.files import replacing, with_retries
from rl_suite.specs import Arrays

_HEADER = "header.json"


class Damaged(Exception):
    """A file that is torn, or is no checkpoint."""


def write_archive(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    try:
        with suppress(FileExistsError):
            with_retries(lambda: os.mkdir(path.parent))
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_HEADER, json.dumps(header))
            for key, array in arrays.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Earlier checkpoints are unharmed."
        ) from error


def read_archive(path: Path, only: Container[str] | None = None) -> tuple[dict[str, Any], Arrays]:
    try:
        return with_retries(lambda: _read(path, only))
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on stray bytes
        raise Damaged(f"{path} is damaged ({error}).") from error


def _read(path: Path, only: Container[str] | None) -> tuple[dict[str, Any], Arrays]:
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(_HEADER))
        arrays = {}
        for name in archive.namelist():
            if name != _HEADER and (only is None or name.removesuffix(".npy") in only):
                with archive.open(name) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                    member.read()  # the checksum is compared at the member's end
                arrays[name.removesuffix(".npy")] = array
        return header, arrays
