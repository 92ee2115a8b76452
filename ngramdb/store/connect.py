"""Open the driver's connections, each in the way that suits its job and the state of the files on disk.

A store is in SQLite's WAL mode. While it is in use it has two side files: the log (`-wal`), which holds the latest
commits, and the log's index (`-shm`). The last connection to close removes both.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from ngramdb.errors import StoreError
from ngramdb.settings import AnyPath
from ngramdb.store.faults import error_name, explained

BUSY_SECONDS = 30
_PAGE_SIZE = 16384  # smaller pages make small changes cheaper, but make building a tenth slower
_SMALL_STATEMENTS = "temp_store = MEMORY"  # so what SQLite keeps to undo one of them need not go to disk


class DriverConnection(sqlite3.Connection):
    path: Path  # the store to name in error messages


def side_file(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")


def has_content(path: Path) -> bool:
    """An empty file, as `touch` or an SQLite client leaves, is no store yet."""
    try:
        return path.stat().st_size > 0 or path.is_dir()
    except (FileNotFoundError, NotADirectoryError):
        return False


def can_take_locks(path: Path) -> bool:
    """Whether a reader can share the side files with writers.

    A reader that may not change the store must not create them. It could not remove them again, and they would be
    read-only to the next writer.
    """
    wal, index = side_file(path, "wal"), side_file(path, "shm")
    may_create = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return may_create or has_content(wal) or (wal.exists() and index.exists())


def connect_reader(path: Path) -> DriverConnection:
    """A connection that cannot change the store."""
    wal, index = side_file(path, "wal"), side_file(path, "shm")
    if has_content(wal):
        return _connect(path, "mode=ro", "query_only = ON")  # which never copies the log into the store
    options = "mode=rw" if can_take_locks(path) else "immutable=1"  # only "rw" removes the side files as it closes
    try:
        return _connect(path, options, "query_only = ON")
    except StoreError as error:
        if error_name(error.__cause__) != "SQLITE_CORRUPT" or has_content(wal):
            raise
    # If a store is moved over one that another process has open, the old one's index stays, and gives the wrong size.
    with suppress(OSError):
        index.unlink()
    return _connect(path, options, "query_only = ON")


def connect_writer(path: Path) -> DriverConnection:
    # The log is copied into the store once, at the end of the command, when our own readers have finished.
    pragmas = "journal_mode = WAL", "synchronous = FULL", "wal_autocheckpoint = 0", _SMALL_STATEMENTS
    return _connect(path, "mode=rw", *pragmas)


def connect_new_file(path: Path) -> DriverConnection:
    """A connection to the file in which a new store is built. It needs no journal, since a failure deletes it."""
    pragmas = f"page_size = {_PAGE_SIZE}", "journal_mode = OFF", "synchronous = OFF", _SMALL_STATEMENTS
    return _connect(path, "mode=rw", *pragmas, file=side_file(path, "new"))


def uri_of(path: AnyPath, options: str) -> str:
    """Even the slashes are escaped, or SQLite would take the start of a Windows network path for a URI's host."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def _connect(path: Path, options: str, *pragmas: str, file: Path | None = None) -> DriverConnection:
    with explained(path):
        connection = sqlite3.connect(
            uri_of(file or path, options),
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,  # we say BEGIN ourselves, since the driver would not before a read or a CREATE
            check_same_thread=False,  # threads take turns with a connection: see engine.py
            factory=DriverConnection,
        )
        connection.path = path
        try:
            # macOS needs the first to outlast a power cut. The last reads the schema, so that a bad file fails here.
            for pragma in ("fullfsync = ON", *pragmas, "cache_size = -8000"):
                connection.execute(f"PRAGMA {pragma}").close()
        except BaseException:
            connection.close()
            raise
    return connection
