"""Compiles the hot loops of games and searches with Numba, and keeps the machine code on disk."""

import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numba
import platformdirs
from numba.extending import is_jitted

log = logging.getLogger(__name__)


def kernel(
    signature: Any = None, allocates: bool = False, inline: bool = False
) -> Callable[[Callable], Any]:
    """`numba.njit`, without the GIL and, unless the function `allocates`, reference counts."""

    def compile_(function: Callable) -> Any:
        options = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": allocates}
        jit = functools.partial(numba.njit, signature, forceinline=inline, **options)
        if signature is None:  # only other kernels call it, and it is stored with them
            return jit()(function)
        beside = Path(inspect.getfile(function)).with_name("__pycache__")
        usual = [beside, platformdirs.user_cache_path("rl_suite")]
        for root in [numba.config.CACHE_DIR] if numba.config.CACHE_DIR else usual:
            # Numba's own second choices are folders without the digest, which may hold stale code.
            only: Any = {"CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
            with suppress(OSError, RuntimeError):  # the disk is full, or the folder is forbidden
                folder = str(Path(root, f"kernels-{_digest(function)}"))
                with mock.patch.multiple(numba.config, CACHE_DIR=folder, **only):
                    return jit(cache=True)(function)
        _warn_once()
        return jit()(function)

    return compile_


@functools.cache
def _warn_once() -> None:
    log.warning(
        "The compiled game cannot be stored, so every process compiles it again. "
        "Point NUMBA_CACHE_DIR to a folder that you can write to, with room to spare."
    )


def _digest(function: Callable) -> str:
    """Numba notices a change to a function's own file, but not to those of what it calls."""
    files, waiting = set[Path](), [function]
    while waiting:
        if (file := Path(inspect.getfile(each := waiting.pop()))) not in files:
            files.add(file)
            waiting += [value.py_func for value in each.__globals__.values() if is_jitted(value)]
    files.add(Path(__file__).with_name("base.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:12]
