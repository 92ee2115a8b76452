"""Let one writer at a time change a store.

SQLite's own lock is not enough. It cannot cover a store that does not exist yet, and before version 3.51.3 a rare race
can damage a store if one connection commits while another copies the log into the file.
"""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ngramdb.errors import StoreError, disk_errors
from ngramdb.settings import log
from ngramdb.store.connect import side_file
from ngramdb.store.engine import StoreFile


@contextmanager
def locked(file: StoreFile) -> Iterator[None]:
    if file.writing_thread == threading.get_ident():
        raise StoreError(
            f"{file.path}: it cannot be created or changed from inside one of its own writes. "
            "Make this call before that write or after it"
        )
    lock_file = side_file(file.path, "lock")
    lock = FileLock(lock_file, mode=mode_of(file.path) | stat.S_IRUSR | stat.S_IWUSR)
    with disk_errors(file.path):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.warning("%s: waiting for another writer to finish", file.path)
            lock.acquire()
    try:
        file.writing_thread = threading.get_ident()
        yield
    finally:
        file.writing_thread = None
        if os.name == "posix":  # a writer that is waiting sees that its lock file is gone, and makes another
            with suppress(OSError):
                lock_file.unlink()
        lock.release()


def mode_of(path: Path) -> int:
    """The file's permissions, or those that SQLite gives a new one."""
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
