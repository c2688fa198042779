"""Starts the launcher's helper programs."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def start_module(
    module: str, arguments: list[str], log: Path, environment: dict[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Runs `python -m module` with this process's import path, out of reach of Ctrl-C."""
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    with log.open("ab") as file:
        options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **options}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env=environment | dict(os.environ) | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"},
            start_new_session=True,
            **options,
        )
