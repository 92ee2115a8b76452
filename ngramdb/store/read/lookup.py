"""Look up many n-grams at once. Each is a row of ids in one vocabulary, and each answer is a row of integers."""

from contextlib import nullcontext
from copy import copy
from functools import cache
from threading import Lock
from typing import Self

import numpy as np
from sqlalchemy import FromClause, Table, and_, bindparam, func, select

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.store import tables
from ngramdb.store.faults import impossible_values
from ngramdb.store.json_keys import KEYS, key_of, parameters_for, statement_spans
from ngramdb.store.read.counts import context_total, count_column
from ngramdb.store.sql import AnyConnection, CrossJoin, Expression, Precompiled, driver_of
from ngramdb.store.tables import ngrams
from ngramdb.support.arrays import Ints, parse_integers
from ngramdb.support.budget import Budget


class _Question(Precompiled):
    """Returns one row: the positions of the keys that were found, then each column, all as lists with commas.

    NumPy parses such lists far faster than the driver makes a Python object for each number.
    """

    def __init__(self, rows: FromClause, *columns: Expression) -> None:
        super().__init__(select(*map(func.group_concat, (KEYS.c.rowid, *columns))).select_from(rows))
        self.width = len(columns)


def _matching(table: Table) -> FromClause:
    return CrossJoin(KEYS, table, and_(*(table.c[name] == value for name, value in key_of(table).items())))


@cache
def _counts(adjusted: bool) -> _Question:
    return _Question(_matching(ngrams), count_column(adjusted))


@cache
def _stored(table: Table, columns: tuple[str, ...]) -> _Question:
    return _Question(_matching(table), *(table.c[name] for name in columns))


@cache
def _followers(adjusted: tuple[bool, ...]) -> _Question:
    rows = CrossJoin(KEYS, ngrams, (ngrams.c.order == bindparam("n")) & (ngrams.c.context == KEYS.c.key))
    return _Question(rows, *map(count_column, adjusted))


@cache
def _totals() -> _Question:
    return _Question(KEYS, context_total(KEYS.c.key))


class Lookup:
    """`keys` always has the shape (rows, order). `contexts` are keys whose word is blank. What is missing gives 0."""

    def __init__(self, vocabulary: Vocabulary, connection: AnyConnection | None, turn: "Lock | None" = None) -> None:
        """With no connection, it stands for an empty store. `turn` is held if another thread uses the connection."""
        self.vocabulary, self._connection, self._turn = vocabulary, connection, turn or nullcontext()
        self.is_empty = connection is None

    def using(self, vocabulary: Vocabulary) -> Self:
        """The same view of the store, for keys in another vocabulary."""
        other = copy(self)
        other.vocabulary = vocabulary
        return other

    def counts(self, keys: Ints, adjusted: bool = False) -> Ints:
        return self._for_each(_counts(adjusted), keys)[:, 0]

    def repeats(self, keys: Ints) -> Ints:
        return self._for_each(_stored(tables.repeats, ("repeats",)), keys)[:, 0]

    def totals(self, contexts: Ints) -> Ints:
        """The sum of the counts after each context."""
        return self._for_each(_totals(), contexts)[:, 0]

    def stored_summaries(self, contexts: Ints, columns: tuple[str, ...]) -> Ints:
        """Those columns of the `contexts` table, in the shape (contexts, columns)."""
        return self._for_each(_stored(tables.contexts, columns), contexts)

    def followers(self, contexts: Ints, *adjusted: bool) -> tuple[Ints, Ints]:
        """For every word that follows one of the contexts: that context's position, and a row of counts.

        The row has a column for each of `adjusted`: the adjusted count if it is true, and else the raw one.
        """
        return self._ask(_followers(adjusted), contexts)

    def _for_each(self, question: _Question, keys: Ints) -> Ints:
        positions, rows = self._ask(question, keys)
        answers = np.zeros((len(keys), question.width), np.int64)
        answers[positions] = rows
        return answers

    def _ask(self, question: _Question, keys: Ints) -> tuple[Ints, Ints]:
        """For each row that was found, the position of its key, and its columns."""
        parts = [np.empty((0, 1 + question.width), np.int64)]
        if self._connection is None:
            return parts[0][:, 0], parts[0][:, 1:]
        for span in statement_spans(self.vocabulary, keys, Budget.statement_rows):
            parameters = parameters_for(self.vocabulary, keys[span])
            with self._turn:
                (lists,) = question.rows(self._connection, parameters)
            if lists[0] is not None:
                with impossible_values(driver_of(self._connection).path):
                    parts.append(np.stack([parse_integers(text) for text in lists], axis=1))
                parts[-1][:, 0] += span.start
        found = np.concatenate(parts)
        return found[:, 0], found[:, 1:]
