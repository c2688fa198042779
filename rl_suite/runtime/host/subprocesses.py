"""Starts the launcher's helper programs."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from rl_suite.runtime.host.backend import chosen_here
from rl_suite.runtime.host.log_limit import keep_short


def start_module(
    module: str, arguments: list[str], log: Path, environment: dict[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Runs `python -m module` with this process's import path, out of reach of Ctrl-C."""
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    inherited = {key: value for key, value in os.environ.items() if key not in chosen_here}
    with log.open("ab") as file:
        options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **options}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env=environment | inherited | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"},
            start_new_session=True,
            **options,
        )
    keep_short(log, lambda: process.returncode is None)
    return process
