"""Locks on files, where the file system has them."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

NO_LOCKS = errno.ENOLCK, errno.EOPNOTSUPP  # as on some Lustre and NFS mounts


@contextmanager
def locked_if_possible(path: Path, blocking: bool = True) -> Iterator[bool]:
    """Hold the lock at `path`, and give True; or give False, if this file system has no locks.

    Raises:
        filelock.Timeout: If another process holds it, and this is not `blocking`.
    """
    lock = FileLock(path)
    try:
        lock.acquire(blocking=blocking)
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
    try:
        yield lock.is_locked
    finally:
        lock.release()
