"""Compiles the hot loops of games and searches with Numba, and keeps the machine code on disk."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted


def kernel(signature: Any = None, allocates: bool = False) -> Callable[[Callable], Any]:
    """`numba.njit`, without the GIL and, unless the function `allocates`, reference counts."""

    def compile_(function: Callable) -> Any:
        users_choice = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(_cache_folder(function, users_choice))
        try:
            options = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": allocates}
            return numba.njit(signature, cache=signature is not None, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_choice

    return compile_


def _cache_folder(function: Callable, root: str) -> Path:
    """Numba notices a change to a function's own file, but not to those of what it calls."""
    own = Path(inspect.getfile(function))
    callees = (value.py_func for value in function.__globals__.values() if is_jitted(value))
    files = {own, Path(__file__).with_name("base.py"), *map(Path, map(inspect.getfile, callees))}
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files)))
    return Path(root or own.with_name("__pycache__"), f"kernels-{digest.hexdigest()[:12]}")
