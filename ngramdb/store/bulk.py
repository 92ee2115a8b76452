"""Read and write many rows a statement.

The keys travel as one JSON object, which SQLite walks with `json_each` while the GIL is free. That is half as fast
again as bound parameters, and leaves the other core to prepare the next statement. Sorted keys go fastest.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ngramdb.arrays import Ints, Mask, first_of_each
from ngramdb.budget import Budget
from ngramdb.counting.vocabulary import BLANK, Vocabulary

_STATEMENT_BYTES = 2**20
_KEYS = "json_each(CAST(:keys AS TEXT)) AS j"


class Table(NamedTuple):
    name: str
    key: dict[str, str]  # each key column, and where a statement finds it
    values: tuple[str, ...]

    @property
    def match(self) -> str:
        return " AND ".join(f"{self.name}.{column} = {source}" for column, source in self.key.items())


_SUMMARY = ("total", "n1", "n2", "n3plus")
NGRAMS = Table("ngrams", {'"order"': ":n", "context": "j.key", "word": "j.value"}, ("count",))
REPEATS = Table("repeats", {"context": "j.key", "word": "j.value"}, ("repeats",))
CONTEXTS = Table("contexts", {"context": "j.key"}, (*_SUMMARY, *(f"adjusted_{name}" for name in _SUMMARY)))

REPEATS_OF_ROW = (
    "iif(count > 1, coalesce((SELECT repeats FROM repeats AS r "
    "WHERE r.context = ngrams.context AND r.word = ngrams.word), 0), 0)"
)
ADJUSTED_COUNT = f"max(count - {REPEATS_OF_ROW}, 1)"
"""Kneser-Ney's count of a row of `ngrams`, as `statistics.adjust` gives it."""


class Statement(NamedTuple):
    sql: str
    parameters: dict[str, Any]
    rows: int  # how many it must change


def contexts_of(keys: Ints) -> tuple[Ints, Mask]:
    """The distinct contexts of sorted n-grams, as keys with a blank word, and which n-grams start each."""
    first = first_of_each(keys[:, :-1])
    contexts = keys.take(np.flatnonzero(first), axis=0)
    contexts[:, -1] = BLANK
    return contexts, first


class Bulk:
    """Statements on n-grams that are rows of ids in one vocabulary."""

    def __init__(self, vocabulary: Vocabulary, connection: sqlite3.Connection | None) -> None:
        """With no connection, look-ups see an empty store."""
        self.vocabulary, self.connection = vocabulary, connection
        self._rows = Budget.statement_rows

    def expect_share(self, share: float) -> None:
        """Say what share of the store's rows will be written.

        SQLite keeps a copy of each page that a statement changes, so scattered rows go faster in smaller statements.
        """
        self._rows = int(Budget.statement_rows * min(max(8 * share, 1 / 16), 1))

    def _spans(self, keys: Ints) -> Iterator[slice]:
        """The rows of each statement."""
        for start in range(0, len(keys), self._rows):
            stop = min(start + self._rows, len(keys))
            edges = [start, stop]
            if self.vocabulary.longest * keys[start:stop].size > 8 * _STATEMENT_BYTES:
                sizes = self.vocabulary.lengths[keys[start:stop]].sum(axis=1).cumsum()
                edges = [*(start + np.flatnonzero(first_of_each(sizes // _STATEMENT_BYTES))).tolist(), stop]
            yield from map(slice, edges, edges[1:])

    def _parameters(self, keys: Ints) -> dict[str, Any]:
        return {"keys": self.vocabulary.json(keys), "n": keys.shape[1]}

    def _select(self, columns: tuple[str, ...], tables: str, keys: Ints) -> tuple[Ints, Ints]:
        """The position of each result's key, and its columns."""
        results = [np.empty((0, len(columns) + 1), np.int64)]
        if self.connection:
            lists = ", ".join(f"group_concat({column})" for column in ("j.rowid", *columns))
            sql = f"SELECT {lists} FROM {_KEYS} {tables}"
            for span in self._spans(keys):
                texts = self.connection.execute(sql, self._parameters(keys[span])).fetchone()
                if texts[0] is not None:
                    results.append(np.stack([np.fromstring(text, np.int64, sep=",") for text in texts], axis=1))
                    results[-1][:, 0] += span.start
        result = np.concatenate(results)
        return result[:, 0], result[:, 1:]

    def get(self, table: Table, keys: Ints, columns: tuple[str, ...] | None = None) -> Ints:
        """A row of columns for each key, zeros where there is none."""
        found, rows = self._select(columns or table.values, f"CROSS JOIN {table.name} ON {table.match}", keys)
        values = np.zeros((len(keys), rows.shape[1]), np.int64)
        values[found] = rows
        return values

    def followers(self, contexts: Ints, columns: tuple[str, ...]) -> tuple[Ints, Ints]:
        """For every word that follows one of the contexts: that context's position, and the columns."""
        return self._select(columns, 'CROSS JOIN ngrams ON "order" = :n AND context = j.key', contexts)

    def totals(self, contexts: Ints) -> Ints:
        """The sum of each context's counts."""
        total = """coalesce((SELECT total FROM contexts WHERE context = j.key),
                            (SELECT sum(count) FROM ngrams WHERE "order" = :n AND context = j.key), 0)"""
        return self._select((total,), "", contexts)[1][:, 0]

    def put(self, table: Table, keys: Ints, values: Ints) -> Iterator[Statement]:
        """Upsert rows to these values, which are not negative."""
        for span in self._spans(keys):
            rows = np.arange(span.start, span.stop)
            for some in [rows] if self.connection else [rows[turn] for turn in _append_order(values[span])]:
                yield self._upsert(table, keys.take(some, axis=0), values.take(some, axis=0).ravel())

    def _upsert(self, table: Table, keys: Ints, values: Ints) -> Statement:
        parameters, columns = self._parameters(keys), len(table.values)
        cells = ["1"] * columns  # which saves a quarter of SQLite's time
        if (values != 1).any():
            digits, width = _fixed_width(values)
            parameters |= {"digits": digits, "width": width, "stride": width * columns}
            parameters |= {f"at{column}": column * width + 1 for column in range(columns)}
            cells = [f"CAST(substr(:digits, j.rowid * :stride + :at{n}, :width) AS INTEGER)" for n in range(columns)]
        sql = (
            f"INSERT OR FAIL INTO {table.name} SELECT {', '.join([*table.key.values(), *cells])} FROM {_KEYS} "
            f"WHERE true ON CONFLICT ({', '.join(table.key)}) DO UPDATE SET "
            + ", ".join(f"{name} = excluded.{name}" for name in table.values)
        )
        return Statement(sql, parameters, len(keys))

    def delete(self, table: Table, keys: Ints) -> Iterator[Statement]:
        sources = ", ".join(table.key.values())
        sql = f"DELETE FROM {table.name} WHERE ({', '.join(table.key)}) IN (SELECT {sources} FROM {_KEYS})"
        for span in self._spans(keys):
            yield Statement(sql, self._parameters(keys[span]), span.stop - span.start)


def _append_order(values: Ints) -> list[Ints]:
    """The rows of each statement that appends them to a table.

    Appending leaves an eighth of each page empty, and rows that come late fill it. If those other than 1 are that few,
    they come late, and the rest need no values.
    """
    late = (values != 1).reshape(len(values), -1).any(axis=1)
    if late.mean() < 0.13:
        return [rows for rows in (np.flatnonzero(~late), np.flatnonzero(late)) if len(rows)]
    return [np.argsort(np.arange(len(values)) % 32 == 16, kind="stable")]


def _fixed_width(numbers: Ints) -> tuple[bytes, int]:
    width = len(str(numbers.max()))
    digits = np.full((len(numbers), width), ord("0"), np.uint8)
    rows = np.arange(len(numbers))
    for place in reversed(range(width)):
        higher = numbers // 10
        digits[rows, place] = numbers - 10 * higher + ord("0")
        more = np.flatnonzero(higher)  # few counts have a second digit
        rows, numbers = rows[more], higher[more]
    return digits.tobytes(), width
