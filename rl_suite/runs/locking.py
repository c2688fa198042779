"""A lock that its holder's death frees, on file systems with `flock` and without."""

import errno
import logging
import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import filelock

log = logging.getLogger(__name__)

LEASE_SECONDS = 30
"""Without `flock`, a holder on another host is dead once it has been silent for so long."""

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def take_lock(path: Path) -> AbstractContextManager[object]:
    """Takes it now, for a `with` to release. Raises `filelock.Timeout` if it is in use."""
    return _flock(path, timeout=0) or _take_lease(path)


def in_turn(path: Path) -> AbstractContextManager[object]:
    """Likewise, but waits for as long as another process holds it."""
    return _flock(path, timeout=-1) or _lease(path).acquire()


def _flock(path: Path, timeout: float) -> AbstractContextManager[object] | None:
    try:
        return filelock.FileLock(path, fallback_to_soft=False).acquire(timeout=timeout)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return None


def _lease(path: Path) -> filelock.BaseFileLock:
    return filelock.SoftFileLease(
        f"{path}.lease", lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 6
    )


def _take_lease(path: Path) -> AbstractContextManager[object]:
    lease = _lease(path)
    with suppress(filelock.Timeout):
        return lease.acquire(timeout=0.5)  # enough if it is free, or its holder died on this host
    log.warning(
        "This file system has no flock. Waiting up to %g s to see if the holder of %s is alive.",
        LEASE_SECONDS,
        path,
    )
    renewals = set()

    def is_renewed() -> bool:
        with suppress(OSError):
            renewals.add(os.stat(lease.lock_file).st_mtime_ns)
        return len(renewals) > 1

    return lease.acquire(timeout=LEASE_SECONDS + 5, poll_interval=0.5, cancel_check=is_renewed)
