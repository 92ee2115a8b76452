"""Sort more rows than fit in memory, in a database of SQLite's own that it deletes afterwards."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ngramdb.store.faults import explained

_WHERE = Path("the system's temporary folder")


def sorted_on_disk(rows: Iterable[tuple[Any, ...]], keys: int) -> Iterator[tuple[Any, ...]]:
    """By their first `keys` columns, with ties in their given order. All the rows are read before this returns."""
    return _select(rows, f"SELECT * FROM rows ORDER BY {', '.join(f'c{place}' for place in range(keys))}, rowid")


def summed_on_disk(rows: Iterable[tuple[str, str, str, int]], least: int) -> Iterator[Any]:
    """Rows of a key, a context, a word and a count become one for each key, without it, and with the sum of the counts.

    That row has the context and word of the largest count. Those whose sums reach `least` leave, largest first.
    """
    # Beside `max`, SQLite takes the other columns from the row that has the maximum.
    sums = "SELECT c1, c2, sum(c3) AS total, max(c3) FROM rows GROUP BY c0"
    return _select(rows, f"SELECT c1, c2, total FROM ({sums}) WHERE total >= ? ORDER BY total DESC, c1, c2", least)


def _select(rows: Iterable[tuple[Any, ...]], statement: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
    """Run a statement on the rows, as a table `rows` with the columns c0, c1 and so on."""
    rows = iter(rows)
    if not (first := list(islice(rows, 1))):
        return iter(())
    columns = [f"c{place}" for place in range(len(first[0]))]
    scratch = sqlite3.connect("", check_same_thread=False)
    with explained(_WHERE):
        scratch.execute(f"CREATE TABLE rows ({', '.join(columns)})")
        scratch.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})", chain(first, rows))

    def read() -> Iterator[tuple[Any, ...]]:
        with closing(scratch), explained(_WHERE):
            yield from scratch.execute(statement, parameters)

    return read()
