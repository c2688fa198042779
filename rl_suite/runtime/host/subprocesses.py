"""Starts a module as a program of its own, with this process's import path."""

import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rl_suite.plugins.quiet_import import QUIET
from rl_suite.runtime.host.log_limit import keep_short

DEFAULTS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "WANDB_ERROR_REPORTING": "false"}

chosen_here: set[str] = set()
"""Variables that suit this process's network, and that a later run's should not inherit."""


def environment() -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if key not in chosen_here}
    return DEFAULTS | QUIET | inherited | {"KERAS_BACKEND": "tensorflow", "PYTHONUNBUFFERED": "1"}


def import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


def start_module(
    module: str, arguments: list[str], log: Path | None, **options: Any
) -> subprocess.Popen[bytes]:
    """Runs `python -m module`, out of reach of Ctrl-C."""
    with log.open("ab") if log else nullcontext(subprocess.DEVNULL) as file:
        options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **options}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env=environment() | {"PYTHONPATH": os.pathsep.join(import_path())},
            start_new_session=True,
            **options,
        )
    if log:
        keep_short(log, lambda: process.returncode is None)
    return process
