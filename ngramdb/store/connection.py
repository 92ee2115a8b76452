"""Open a store's file, make sure that it is one, and put SQLite's errors in the user's terms."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ngramdb.errors import StoreError
from ngramdb.settings import Settings

APPLICATION_ID = 0x4E475244
REVISION = "0001"  # the head of migrations/
_BUSY_SECONDS = 30


def side_file(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")


def exists(path: Path) -> bool:
    """An empty file, as `touch` or an SQLite client leaves, is no store yet."""
    return path.is_dir() or (path.exists() and path.stat().st_size > 0)


def connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?{options}", uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA cache_size = -8000")
    return connection


def open_reader(path: Path) -> sqlite3.Connection:
    """A connection that cannot change the store."""
    if not exists(path):
        raise StoreError(f"{path}: there is no such store. Check the name, or create one with `ngramdb ingest`")
    log = side_file(path, "wal")
    if exists(log):
        options = "mode=ro"
    elif os.access(path.parent, os.W_OK) or log.exists():
        options = "mode=rw"  # only such a connection clears its -wal and -shm files when it closes
    else:
        options = "immutable=1"  # SQLite could not make those files here
    with explained(path):
        connection = connect(path, options)
        try:
            connection.execute("PRAGMA query_only = ON")
            _identify(connection, path)
        except BaseException:
            connection.close()
            raise
    return connection


def _identify(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{path}: this SQLite file is not an ngramdb store. Name a store, or a new file")
    revisions = [revision for (revision,) in connection.execute("SELECT version_num FROM alembic_version")]
    if revisions != [REVISION]:
        raise StoreError(f"{path}: a newer release wrote this store (format {', '.join(revisions)}). Upgrade ngramdb")


def read_settings(connection: sqlite3.Connection) -> Settings:
    row = connection.execute('SELECT "order", tokenizer, lowercase, fingerprint FROM settings').fetchone()
    if row is None:
        raise sqlite3.DatabaseError("its settings are gone")
    return Settings(row[0], row[1], bool(row[2]), row[3])


_WAYS_OUT = {
    "SQLITE_NOTADB": "this is not an ngramdb store. The store comes first, as in `ngramdb ingest corpus.db corpus.txt`",
    "SQLITE_CORRUPT": "the file is damaged ({error}). Restore it from a backup, or count the corpus again",
    "SQLITE_FULL": "the disk is full. Nothing is lost: free some space and run the command again",
    "SQLITE_IOERR": "the disk failed or is full ({error}). Nothing is lost: check it and run the command again",
    "SQLITE_BUSY": "another program is writing to it. Run the command again when that has finished",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that it is a file, and its permissions",
    "SQLITE_READONLY": "it is read-only. Check the permissions of the file and its folder",
}


def explain(error: sqlite3.Error, path: Path) -> StoreError:
    kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    way_out = _WAYS_OUT.get(kind, "{error}. Run `ngramdb check` on it")
    return StoreError(f"{path}: {way_out.format(error=error)}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(error, path) from error
