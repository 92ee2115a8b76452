"""Turn arrays of n-grams and values into statements that upsert or delete thousands of rows each."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Integer, Table, TableClause, bindparam, cast, column, delete, func, literal_column, select, text
from sqlalchemy.dialects.sqlite import insert

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.store.json_keys import KEYS, key_of, parameters_for, statement_spans
from ngramdb.store.sql import Expression, Precompiled
from ngramdb.support.arrays import TEXT, Ints, text_bytes
from ngramdb.support.budget import Budget

_ROOM_LEFT_BY_APPENDING = 0.13  # SQLite leaves about an eighth of each page empty
_LATE_EVERY = 32  # one row in this many is held back, to fill that room


class Statement(NamedTuple):
    sql: Precompiled
    parameters: dict[str, Any]
    rows: int | None = None
    """How many rows it must change, or None where that cannot be checked.

    It cannot once kept text has changed. The full-text index then writes rows of its own during any later statement,
    and newer versions of SQLite count those too.
    """

    @property
    def size(self) -> int:
        return len(self.parameters.get("keys", b"")) + len(self.parameters.get("digits", b""))


@cache
def _upsert(table: Table, all_ones: bool) -> Precompiled:
    """The values travel in one string of digits, row by row, each number `:width` digits long."""
    key = key_of(table)
    names = [column.name for column in table.columns if column.name not in key]
    width, row_width = bindparam("width", type_=Integer), bindparam("row_width", type_=Integer)
    values: list[Expression] = [
        literal_column("1")
        if all_ones
        else cast(func.substr(bindparam("digits"), KEYS.c.rowid * row_width + bindparam(f"{name}_at"), width), Integer)
        for name in names
    ]
    rows = select(*key.values(), *values).where(literal_column("true"))  # without a WHERE, ON would start a join
    statement = insert(table).prefix_with("OR FAIL").from_select([*key, *names], rows, include_defaults=False)
    updates = {name: statement.excluded[name] for name in names}
    return Precompiled(statement.on_conflict_do_update(index_elements=list(key), set_=updates))


@cache
def _delete(table: Table) -> tuple[list[Precompiled], Precompiled]:
    """The statements that prepare a connection, and the one that deletes.

    For `DELETE ... WHERE key IN (...)`, SQLite reads every row of each context, and a common one has very many. So the
    keys are inserted into a temporary view, whose trigger deletes each by its whole key.
    """
    key, name = key_of(table), f"doomed_{table.name}"
    one_row = delete(table).where(*(table.c[part] == literal_column(f'new."{part}"') for part in key))
    view = f"CREATE TEMP VIEW IF NOT EXISTS {name} AS {select(*table.primary_key)}"
    trigger = f"CREATE TEMP TRIGGER IF NOT EXISTS {name}_deleted INSTEAD OF INSERT ON {name} BEGIN {one_row}; END"
    doomed = insert(TableClause(name, *map(column, key))).from_select(list(key), select(*key.values()))
    return [Precompiled(text(view)), Precompiled(text(trigger))], Precompiled(doomed)


class Statements:
    """`keys` has the shape (rows, order), holds ids in the vocabulary, and is sorted."""

    def __init__(self, vocabulary: Vocabulary, appending: bool, share: float = 1) -> None:
        """`appending` says that the tables are empty. `share` is about how much of the store's rows will change.

        SQLite keeps a copy of each page that a statement changes, so scattered rows go faster in smaller statements.
        A new store has no pages to copy, and takes large ones.
        """
        self._vocabulary, self._appending = vocabulary, appending
        scale = 4 if appending else min(max(8 * share, 1 / 16), 1)
        self._most_rows = int(Budget.statement_rows * scale)

    def put(self, table: Table, keys: Ints, values: Ints) -> Iterator[Statement]:
        """Set each row to its values, which are not negative. `values` has the shape (rows,) or (rows, columns)."""
        for span in statement_spans(self._vocabulary, keys, self._most_rows):
            some_keys, some_values = keys[span], values[span].reshape(span.stop - span.start, -1)
            if not self._appending:
                yield self._put(table, some_keys, some_values)
                continue
            for rows in _appending_order(some_values):
                yield self._put(table, some_keys.take(rows, axis=0), some_values.take(rows, axis=0))

    def _put(self, table: Table, keys: Ints, values: Ints) -> Statement:
        parameters = parameters_for(self._vocabulary, keys)
        all_ones = bool((values == 1).all())
        if not all_ones:
            digits, width = _fixed_width(values.ravel())
            parameters |= {"digits": digits, "width": width, "row_width": width * values.shape[1]}
            value_columns = list(table.columns)[-values.shape[1] :]
            parameters |= {f"{column.name}_at": 1 + place * width for place, column in enumerate(value_columns)}
        return Statement(_upsert(table, all_ones), parameters, len(keys))

    def delete(self, table: Table, keys: Ints) -> Iterator[Statement]:
        preparations, statement = _delete(table)
        if len(keys):
            yield from (Statement(each, {}, 0) for each in preparations)
        for span in statement_spans(self._vocabulary, keys, self._most_rows):
            yield Statement(statement, parameters_for(self._vocabulary, keys[span]), span.stop - span.start)


def _appending_order(values: Ints) -> list[Ints]:
    """Arrange the rows so that appending them fills the pages. The result has the rows of each statement, in order.

    Most counts are 1, and a constant is cheaper to insert than a parsed number. So write those rows first; the others
    then fill the gaps that appending leaves in each page. The counts 1, 5, 1 become the statements [0, 2] and [1].
    If the others are too many for the gaps, there is one statement, in which a few rows are held back to its end.
    """
    not_one = (values != 1).any(axis=1)
    if not_one.mean() < _ROOM_LEFT_BY_APPENDING:
        return [rows for rows in (np.flatnonzero(~not_one), np.flatnonzero(not_one)) if len(rows)]
    held_back = np.arange(len(values), dtype=np.int64) % _LATE_EVERY == _LATE_EVERY // 2
    return [np.concatenate([np.flatnonzero(~held_back), np.flatnonzero(held_back)])]


def _fixed_width(numbers: Ints) -> tuple[bytes, int]:
    """Write the numbers end to end, all with as many digits as the largest: 7, 120, 3 become (b"007120003", 3)."""
    width = len(str(numbers.max()))
    return bytes(text_bytes(pc.ascii_lpad(pa.array(numbers).cast(TEXT), width, "0"))), width
