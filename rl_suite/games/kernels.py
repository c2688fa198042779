"""Compiles the hot loops of games and searches with Numba, and keeps the machine code on disk."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted


def kernel(
    signature: Any = None, allocates: bool = False, inline: bool = False
) -> Callable[[Callable], Any]:
    """`numba.njit`, without the GIL and, unless the function `allocates`, reference counts."""

    def compile_(function: Callable) -> Any:
        users_choice = numba.config.CACHE_DIR
        options = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": allocates}
        if signature is None:  # only other kernels call it, and it is stored with them
            return numba.njit(forceinline=inline, **options)(function)
        numba.config.CACHE_DIR = str(_cache_folder(function, users_choice))
        try:
            return numba.njit(signature, cache=True, forceinline=inline, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_choice

    return compile_


def _cache_folder(function: Callable, root: str) -> Path:
    """Numba notices a change to a function's own file, but not to those of what it calls."""
    files, waiting = set[Path](), [function]
    while waiting:
        if (file := Path(inspect.getfile(each := waiting.pop()))) not in files:
            files.add(file)
            waiting += [value.py_func for value in each.__globals__.values() if is_jitted(value)]
    files.add(Path(__file__).with_name("base.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files)))
    folder = root or Path(inspect.getfile(function)).with_name("__pycache__")
    return Path(folder, f"kernels-{digest.hexdigest()[:12]}")
