"""A lock that its holder's death frees, on file systems with `flock` and without."""

import errno
import logging
import os
from contextlib import suppress
from pathlib import Path

import filelock

log = logging.getLogger(__name__)

LEASE_SECONDS = 30
"""Without `flock`, a holder on another host is dead once it has been silent for so long."""

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def take_lock(path: Path) -> filelock.BaseFileLock:
    """The lock, which the caller releases. Raises `filelock.Timeout` if a living process has it."""
    lock = filelock.FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=0)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return _take_lease(path.with_name(f"{path.name}.lease"))
    return lock


def _take_lease(path: Path) -> filelock.BaseFileLock:
    lease = filelock.SoftFileLease(
        path, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 6
    )
    with suppress(filelock.Timeout):
        lease.acquire(timeout=0.5)  # enough if it is free, or its holder died on this host
        return lease
    log.warning(
        "This file system has no flock. Waiting up to %g s to see if the holder of %s is alive.",
        LEASE_SECONDS,
        path,
    )
    renewals = set()

    def is_renewed() -> bool:
        with suppress(OSError):
            renewals.add(os.stat(path).st_mtime_ns)
        return len(renewals) > 1

    lease.acquire(timeout=LEASE_SECONDS + 5, poll_interval=0.5, cancel_check=is_renewed)
    return lease
