"""The cores and memory that this process may really use: its allocation, not the node."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

SHARE = "RL_SUITE_CORES"
"""The variable in which a sweep tells a job how many cores are its share."""


def usable_cores(root: Path = Path("/")) -> int:
    """The least of the CPU affinity, any cgroup quota, SLURM's allocation and a sweep's share."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    given = (os.getenv(name, "") for name in ("SLURM_CPUS_PER_TASK", SHARE))
    limits = [cores or 1, *(int(count) for count in given if count.isdecimal() and int(count))]
    for folder in _cgroups(root):
        quota = _numbers(folder / "cpu.max") or (
            _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        )
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def usable_memory(root: Path = Path("/")) -> int:
    """The smaller of the machine's bytes and any cgroup limit."""
    limits = [psutil.virtual_memory().total]
    for folder in _cgroups(root):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    return min(limits)


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's cgroups, of either version, and their ancestors, whose limits also bind."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            yield root / "sys/fs/cgroup" / controllers / group


def _numbers(path: Path) -> list[int]:
    """The positive numbers in a file. `max` and -1 mean no limit."""
    return [int(word) for word in _text(path).split() if word.isdigit() and int(word) > 0]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
