"""A lock that its holder's death frees, on file systems with `flock` and without."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

log = logging.getLogger(__name__)

LEASE_SECONDS = 30
"""Without `flock`, a holder on another host is dead once it has been silent for so long."""

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def take_lock(path: Path) -> filelock.BaseFileLock:
    """The lock, which the caller releases. Raises `filelock.Timeout` if a living process has it."""
    return _flock(path, timeout=0) or _take_lease(path)


@contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Holds the lock, after waiting for as long as another process does."""
    if not (lock := _flock(path, timeout=-1)):
        (lock := _lease(path)).acquire()
    try:
        yield
    finally:
        lock.release()


def _flock(path: Path, timeout: float) -> filelock.BaseFileLock | None:
    lock = filelock.FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=timeout)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return None
    return lock


def _lease(path: Path) -> filelock.BaseFileLock:
    return filelock.SoftFileLease(
        f"{path}.lease", lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 6
    )


def _take_lease(path: Path) -> filelock.BaseFileLock:
    lease = _lease(path)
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
            renewals.add(os.stat(lease.lock_file).st_mtime_ns)
        return len(renewals) > 1

    lease.acquire(timeout=LEASE_SECONDS + 5, poll_interval=0.5, cancel_check=is_renewed)
    return lease
