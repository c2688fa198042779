"""The machine that a run is on, as far as it bears on the run's speed."""

import contextlib
import platform
import re
from pathlib import Path
from typing import Any

import psutil


def describe_hardware() -> dict[str, Any]:
    """The whole machine's, whatever part of it a run is given."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if named := re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M):
            processor = named[1]
    memory = round(psutil.virtual_memory().total / 2**30)
    return {"processor": processor, "cores": psutil.cpu_count(), "memory_gib": memory}
