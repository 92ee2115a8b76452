"""Run a user's own SQL, which may read the store and nothing more."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ngramdb.errors import InputError
from ngramdb.store.connection import open_reader

_PRAGMAS_WITH_A_SUBJECT = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"}
_PRAGMAS = {
    "application_id",
    "encoding",
    "freelist_count",
    "integrity_check",
    "journal_mode",
    "page_count",
    "page_size",
}
_READ_ONLY = "only statements that read are allowed. Change a store with ingest, remove, merge or import"


class Result(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def _authorize(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    """`query_only` refuses writes to the store. This refuses ways round it, and writes to other files."""
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        allowed = pragma in _PRAGMAS_WITH_A_SUBJECT or (pragma in _PRAGMAS and argument is None)
    else:
        allowed = action not in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def run(path: Path, statement: str, parameters: Sequence[Any] | Mapping[str, Any]) -> Result:
    rows = _rows(path, statement, parameters)
    return Result(list(next(rows)), rows)


def _rows(path: Path, statement: str, parameters: Sequence[Any] | Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """The column names, then the rows."""
    with closing(open_reader(path)) as connection:
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(lambda: 0, 100_000)  # lets Python see Ctrl-C
        try:
            cursor = connection.execute(statement, parameters)
            yield tuple(column[0] for column in cursor.description or ())
            while rows := cursor.fetchmany(1024):
                yield from rows
        except (sqlite3.Error, UnicodeError) as error:
            kind = getattr(error, "sqlite_errorname", "")
            if kind == "SQLITE_INTERRUPT":
                raise KeyboardInterrupt from None
            if kind in ("SQLITE_AUTH", "SQLITE_READONLY"):
                raise InputError(f"{path}: {_READ_ONLY}") from None
            hint = '. Write the column in double quotes: "order"' if 'near "order"' in str(error).lower() else ""
            raise InputError(f"{path}: the SQL failed: {error}{hint}") from None
