"""Sort more rows than fit in memory, in a database of SQLite's own that it deletes afterwards."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ngramdb.store.faults import explained

_FEW = 64
_WHERE = Path("the system's temporary folder")


def sorted_on_disk(rows: Iterable[tuple[Any, ...]], keys: int) -> Iterator[tuple[Any, ...]]:
    """By their first `keys` columns, with ties in their given order. All the rows are read before this returns."""
    rows = iter(rows)
    if len(first := list(islice(rows, _FEW))) < _FEW:  # making a database would take longer than a small search
        return iter(sorted(first, key=lambda row: row[:keys]))
    columns = [f"c{place}" for place in range(len(first[0]))]
    scratch = sqlite3.connect("", check_same_thread=False)
    with explained(_WHERE):
        scratch.execute(f"CREATE TABLE rows ({', '.join(columns)})")
        scratch.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})", chain(first, rows))

    def read() -> Iterator[tuple[Any, ...]]:
        with closing(scratch), explained(_WHERE):
            yield from scratch.execute(f"SELECT * FROM rows ORDER BY {', '.join(columns[:keys])}, rowid")

    return read()
