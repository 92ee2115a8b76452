"""Run a user's own SQL, which may read the store and nothing more."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ngramdb.errors import InputError
from ngramdb.kept.tables import refresh_index
from ngramdb.store.faults import error_name, explain
from ngramdb.store.sql import driver_of
from ngramdb.store.store import Store

Parameters = Sequence[Any] | Mapping[str, Any]

_PRAGMAS_WITH_A_SUBJECT = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"}
_PRAGMAS = {
    "application_id",
    "encoding",
    "freelist_count",
    "integrity_check",
    "journal_mode",
    "page_count",
    "page_size",
    "data_version",  # the full-text index asks for this
}
_READ_ONLY = "only statements that read are allowed. Change a store with ingest, remove, merge or import"
_ROWS_AT_A_TIME = 1024
_STEPS_BETWEEN_SIGNAL_CHECKS = 100_000


class Result(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def run(store: Store, statement: str, parameters: Parameters) -> Result:
    batches = store.stream(partial(_names_then_rows, statement, parameters))
    columns = next(batches)
    row = type("Row", (_Row,), {"__slots__": (), "_fields": tuple(columns)})
    return Result(columns, map(row, chain.from_iterable(batches)))


class _Row(tuple[Any, ...]):
    """A tuple that names its columns in `_fields`, as pandas expects. A named tuple could not have a `count(*)`."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def _authorize(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    """A reader's `query_only` setting refuses writes to the store. This refuses ways round it, and other files."""
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        allowed = pragma in _PRAGMAS_WITH_A_SUBJECT or (pragma in _PRAGMAS and argument is None)
    else:
        allowed = action not in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _names_then_rows(statement: str, parameters: Parameters, connection: Connection) -> Iterator[list[Any]]:
    """Yield the names of the columns, and then batches of rows."""
    driver = driver_of(connection)
    if "integrity_check" in statement.lower():
        refresh_index(connection)
    driver.set_authorizer(_authorize)
    driver.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNAL_CHECKS)  # running any Python lets it see Ctrl-C
    try:
        with closing(driver.execute(statement, parameters)) as cursor:
            yield [column[0] for column in cursor.description or ()]
            while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
                yield rows
    except (sqlite3.Error, UnicodeError, OverflowError) as error:
        if error_name(error) == "SQLITE_INTERRUPT":
            raise KeyboardInterrupt from None
        if error_name(error) == "SQLITE_CORRUPT":
            raise explain(error, driver.path) from None
        if error_name(error) in ("SQLITE_AUTH", "SQLITE_READONLY") or "cannot VACUUM" in str(error):
            raise InputError(f"{driver.path}: {_READ_ONLY}") from None
        hint = '. Write the column in double quotes: "order"' if 'near "order"' in str(error).lower() else ""
        raise InputError(f"{driver.path}: the SQL failed: {error}{hint}") from None
    finally:
        driver.set_authorizer(None)
        driver.set_progress_handler(None, 0)
