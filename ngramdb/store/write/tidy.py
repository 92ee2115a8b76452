"""End a writing command: copy the log into the store, and scrub the file if text was removed.

To scrub is to rewrite the file, since deleted keys otherwise linger in its pages. A removal asks for that in its own
transaction, so the next writer finishes the job after a crash.
"""

import shutil
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select, update

from ngramdb.errors import StoreError, disk_errors
from ngramdb.settings import MEGABYTE, log
from ngramdb.store import tables
from ngramdb.store.connect import BUSY_SECONDS, connect_new_file
from ngramdb.store.faults import error_name, explained
from ngramdb.store.sql import Precompiled, driver_of
from ngramdb.store.store import Store
from ngramdb.store.write.disk import create_new_file, remove_new_file

_READER_PATIENCE_MS = 5000
_SCRUB_PENDING = Precompiled(select(tables.settings.c.scrub_pending))


def tidy(store: Store) -> None:
    """The caller holds the writer's lock, and has no transaction open."""
    if store.is_new:
        return
    path, opened = store.path, store.opened()
    with opened.file.writer() as connection:
        ((scrub,),) = _SCRUB_PENDING.rows(connection, {})
        try:
            if scrub:
                _empty_log(connection)
                _rewrite(connection, path)
            if not _empty_log(connection):
                log.warning(
                    "%s: a reader is still on an older state, so the latest changes are in the -wal file%s. "
                    "Keep the two together until the next writing command",
                    path,
                    " and removed text is not yet scrubbed" if scrub else "",
                )
                connection.invalidate()  # an idle writer could copy the log as it closes, without our lock
            elif scrub:
                connection.execute(update(tables.settings).values(scrub_pending=0))
                _empty_log(connection)
        except StoreError as error:
            connection.invalidate()
            if error_name(error.__cause__) == "SQLITE_CORRUPT":
                raise
            raise StoreError(
                f"{path}: what was committed is safe, but tidying the file failed ({error.__cause__}). Keep its -wal "
                "file, free some disk space, and run `ngramdb check --repair`"
            ) from error
    if opened.description.revision == tables.NEWEST and not scrub:
        opened.file.note_own_change(opened.description)


def require_space_to_scrub(path: Path) -> None:
    size, free = 2 * path.stat().st_size, shutil.disk_usage(path.parent).free
    if free < size:
        raise StoreError(
            f"{path}: this needs {size // MEGABYTE + 1:,} MB of free disk, and there are {free // MEGABYTE:,} MB. "
            "Free some space and run the command again. Nothing was changed"
        )


def _empty_log(connection: Connection) -> bool:
    """Copy the log into the store, which SQLite calls a checkpoint. A reader of an older commit can prevent it."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_READER_PATIENCE_MS}").close()
    blocked, _, _ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}").close()
    return not blocked


def _rewrite(connection: Connection, path: Path) -> None:
    """A plain VACUUM would do the same, but it would put its copy of the store in the system's temporary folder."""
    try:
        with disk_errors(path):
            new_file = create_new_file(path)
        connection.exec_driver_sql("VACUUM INTO ?", (str(new_file),))
        with explained(path), closing(connect_new_file(path)) as clean:
            clean.backup(driver_of(connection))
    finally:
        remove_new_file(path)
