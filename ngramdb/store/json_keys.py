"""Send many n-grams to SQLite in one statement.

Thousands of rows go to SQLite as one JSON parameter, {"context": "word", ...}. It unpacks them with `json_each` while
Python prepares the next batch. That is half as fast again as binding each row. Sorted keys go fastest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Integer, Table, Text, bindparam, cast, column, func

from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.store.sql import Expression
from ngramdb.support.arrays import Ints, Mask, first_of_each

_MOST_STATEMENT_BYTES = 2**20

KEYS = func.json_each(cast(bindparam("keys"), Text)).table_valued(
    column("key", Text), column("value", Text), column("rowid", Integer), name="wanted"
)
"""A statement's n-grams as a table. `key` is the context, `value` the word, and `rowid` the position, from 0."""

_KEY_PARTS: dict[str, Expression] = {"order": bindparam("n"), "context": KEYS.c.key, "word": KEYS.c.value}


def key_of(table: Table) -> dict[str, Expression]:
    """For each column of the table's primary key, where a statement finds its value."""
    return {name: _KEY_PARTS[name] for name in table.primary_key.columns.keys()}  # noqa: SIM118 (it is no dict)


def parameters_for(vocabulary: Vocabulary, keys: Ints) -> dict[str, Any]:
    """`keys` has the shape (rows, order), and holds ids in the vocabulary."""
    return {"keys": vocabulary.json(keys), "n": keys.shape[1]}


def statement_spans(vocabulary: Vocabulary, keys: Ints, most_rows: int) -> Iterator[slice]:
    """Which rows go in each statement. Very long words make for fewer rows, so that no statement is huge."""
    for start in range(0, len(keys), most_rows):
        stop = min(start + most_rows, len(keys))
        edges = [start, stop]
        could_be_huge = vocabulary.longest * keys[start:stop].size > 32 * _MOST_STATEMENT_BYTES
        if could_be_huge:
            bytes_so_far = vocabulary.lengths[keys[start:stop]].sum(axis=1).cumsum(dtype=np.int64)
            first_rows = np.flatnonzero(first_of_each(bytes_so_far // _MOST_STATEMENT_BYTES))
            edges = [*(start + first_rows).tolist(), stop]
        yield from map(slice, edges, edges[1:])


def contexts_of(keys: Ints) -> tuple[Ints, Mask]:
    """The distinct contexts of sorted n-grams, as keys whose word is blank, and which n-grams start a new context."""
    starts_context = first_of_each(keys[:, :-1])
    contexts = keys.take(np.flatnonzero(starts_context), axis=0)
    contexts[:, -1] = BLANK
    return contexts, starts_context
