"""One writing command: the lock around its transactions, and the tidying before and after them."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ngramdb.errors import StoreError
from ngramdb.settings import MEGABYTE, log
from ngramdb.store.connection import connect, exists, explained, open_reader, side_file

_READER_PATIENCE_MS = 5000


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Be the store's only writer. At the end, the `.db` file alone holds everything."""
    try:
        with explained(path), _locked(path):
            _clear_draft(path)
            try:
                yield
            finally:
                if exists(path):
                    _settle(path)
    except OSError as error:
        raise StoreError(
            f"{error.filename or path}: {error.strerror or error}. Nothing is lost: check the free space and "
            "permissions of the store's folder and of any --temp-dir, then run the command again"
        ) from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # SQLite's own lock covers neither a store that is not there yet nor a checkpoint.
    lock_file = side_file(path, "lock")
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("%s: waiting for another writer to finish", path)
        lock.acquire()
    try:
        yield
    finally:
        if os.name == "posix":  # a waiter sees that its file is gone, and makes another
            lock_file.unlink(missing_ok=True)
        lock.release()


def _clear_draft(path: Path) -> None:
    for suffix in ("new", "new-journal", "new-wal", "new-shm"):
        side_file(path, suffix).unlink(missing_ok=True)


def require_space(path: Path, size: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if free < size:
        raise StoreError(
            f"{path}: this needs {size // MEGABYTE + 1:,} MB of free disk, and there are {free // MEGABYTE:,} MB. "
            "Free some space and run the command again. Nothing was changed"
        )


def request_scrub(connection: sqlite3.Connection) -> None:
    """Have the file rewritten after this transaction, or after a crash by the next writer."""
    connection.execute("UPDATE settings SET scrub_pending = 1")


def _settle(path: Path) -> None:
    open_reader(path).close()  # never touch a file that is not a store
    with closing(connect(path)) as connection:
        connection.execute(f"PRAGMA busy_timeout = {_READER_PATIENCE_MS}")
        try:
            scrub = connection.execute("SELECT scrub_pending FROM settings").fetchone()[0]
            if scrub:
                _checkpoint(connection)
                _rewrite(connection, path)
            if not _checkpoint(connection):
                log.warning(
                    "%s: a reader is still on an older state, so the latest changes are in the -wal file%s. "
                    "Keep the two together until the next writing command",
                    path,
                    " and removed text is not yet scrubbed" if scrub else "",
                )
            elif scrub:
                connection.execute("UPDATE settings SET scrub_pending = 0")
                _checkpoint(connection)
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"{path}: what was committed is safe, but tidying the file failed ({error}). Keep its -wal file, "
                "free some disk space, and run `ngramdb check --repair`"
            ) from error
        finally:
            _clear_draft(path)


def _checkpoint(connection: sqlite3.Connection) -> bool:
    blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not blocked


def _rewrite(connection: sqlite3.Connection, path: Path) -> None:
    """Deleted keys linger in live pages. A plain VACUUM would clear them too, but through the system's temp folder."""
    copy = side_file(path, "new")
    copy.touch(path.stat().st_mode & 0o777)  # no more readable than the store
    connection.execute("VACUUM INTO ?", [str(copy)])
    with closing(connect(copy)) as clean:
        clean.backup(connection)
