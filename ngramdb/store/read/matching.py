"""Read the n-grams that fit a pattern, with no index but the table's own key.

The commonest are found without reading a whole order. A heavy context's stored summary puts a *ceiling* on the counts
after it, so the contexts are read from the highest ceiling down. The k-th best count so far is a *floor* that every
answer must reach, and the reading stops at the first ceiling below it. Only if the floor stays so low that a light
context could reach it is a scan needed.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Select, Text, bindparam, cast, select, union_all

from ngramdb.settings import END, START
from ngramdb.store.read.counts import commonest_first, count_tokens, order_of, per_million
from ngramdb.store.read.orders import read_orders
from ngramdb.store.sql import PAST_ALL, AnyConnection, Expression, Precompiled, glob, json_values, unindexed
from ngramdb.store.store import Store
from ngramdb.store.tables import HEAVY, contexts, ngrams
from ngramdb.tokens.patterns import TokenPattern, cases_of
from ngramdb.tokens.word_filter import WordFilter

T = TypeVar("T")

Row = tuple[str, str, int]
"""A context, a word and a count."""

Maker = Callable[[str, str, int, float | None], T]
"""Makes a result from a row and its rate per million."""

_WORDS = WordFilter(words_only=True)
_GROWTH = 4  # each statement reads this many times as many contexts as the one before


class Matches:
    """The rows that fit a pattern and pass a filter. Rows come commonest first, and then in key order."""

    def __init__(self, tokens: Sequence[TokenPattern], wanted: WordFilter, markers: bool = False) -> None:
        """With `markers`, the only wildcard may be `ANY_WORD`, which then stands for <s> and </s> too."""
        *context, word = tokens
        # A word that the pattern names is never filtered out.
        self._wanted = wanted.sparing_places(len(token) == 1 for token in tokens) if wanted else wanted
        wild_places = [place for place, token in enumerate(context) if len(token) > 1]
        # All matching contexts start with the text before the first wildcard, so they lie in one range of the key.
        fixed = context[: wild_places[0] + 1] if wild_places else context
        low = " ".join(token[0] for token in fixed).encode()
        high = low + PAST_ALL

        self._shape = _Shape(len(wild_places), len(word) > 1, any(word), markers)
        self._parameters: dict[str, Any] = {"n": len(tokens), "low": low, "high": high}
        self._parameters["context"] = glob_pattern(context) if wild_places else ""
        self._parameters["word"] = glob_pattern([word]) if len(word) > 1 and any(word) else word[0]
        for number, place in enumerate(wild_places):
            starts = (START if other == place else "*" for other in range(len(context)))
            self._parameters[f"start_{number}"] = " ".join(starts)

    def commonest(self, store: Store, k: int | None, min_count: int, make: Maker[T]) -> Iterable[T]:
        """A list of the first k rows, or with no k a stream of all."""

        def read(connection: AnyConnection) -> Iterator[T]:
            rows = self.every_row(connection, min_count) if k is None else self._best(connection, k, min_count)
            tokens = _count_words(store, connection) if self._wanted.words_only else count_tokens(connection)
            return (make(context, word, count, per_million(count, tokens)) for context, word, count in rows)

        if k is None:
            return store.stream(read)
        with store.snapshot() as connection:
            return list(read(connection))

    def every_row(self, connection: AnyConnection, floor: int, sort: bool = True) -> Iterator[Row]:
        statement = _rows_in_range(self._shape, has_floor=floor > 1, sort=sort)
        rows = statement.stream(connection, self._parameters | {"k": -1, "floor": floor})
        return (row for row in rows if self._wanted.allows_all(*row[:2])) if self._wanted else rows

    def _best(self, connection: AnyConnection, k: int, floor: int) -> list[Row]:
        def read(statement: Precompiled, **more: object) -> list[Row]:
            parameters = self._parameters | more | {"floor": floor}
            return self._wanted.best(k, lambda n: statement.rows(connection, parameters | {"k": n}), itemgetter(0, 1))

        rows: list[Row] = []
        batch = 1
        if self._shape.wild_places:
            with closing(_heavy_contexts(self._shape).stream(connection, self._parameters)) as heavy:
                allowed = (row for row in heavy if self._wanted.allows_all(row[0]))
                while chosen := [context for context, ceiling in islice(allowed, batch) if ceiling >= floor]:
                    rows += read(_rows_in_contexts(self._shape), chosen=json.dumps(chosen, ensure_ascii=False))
                    rows = sorted(rows, key=rank)[:k]
                    floor, batch = rows[-1][2] if len(rows) == k else floor, len(chosen) * _GROWTH
        return rows if floor >= HEAVY else read(_rows_in_range(self._shape, has_floor=floor > 1, sort=True))


def rank(row: Row) -> tuple[int, Row]:
    return -row[2], row


def glob_pattern(tokens: Sequence[TokenPattern], ignore_case: bool = False) -> str:
    """No star can take in a space, since a context of the right order has only the spaces that the pattern has."""

    def literal(character: str) -> str:
        choices = "".join(cases_of(character)) if ignore_case else character
        return f"[{choices}]" if len(choices) > 1 or character in "*?[" else character

    return " ".join("*".join("".join(map(literal, part)) for part in token) for token in tokens)


def _count_words(store: Store, connection: AnyConnection) -> int:
    """How many of the store's tokens `--words-only` allows."""

    def count() -> int:
        others = sum(count for word, count in _DOUBTFUL_WORDS.stream(connection, {}) if not _WORDS.allows(word))
        return read_orders(connection, 1)[0].total - others

    return store.cache(connection).get(_count_words, count)


# The statements. To build one takes several times as long as a small search, so patterns of one shape share them.


class _Shape(NamedTuple):
    """All that a pattern's statements depend on. Its text goes into their parameters."""

    wild_places: int  # how many tokens of the context have a wildcard
    word_is_wild: bool
    word_has_text: bool
    markers: bool


def between(context: Expression) -> Expression:
    return (context >= cast(bindparam("low"), Text)) & (context < cast(bindparam("high"), Text))


def _context_tests(shape: _Shape, context: Expression) -> list[Expression]:
    if shape.markers or not shape.wild_places:
        return []
    # A wildcard never stands for <s>.
    not_start = (~glob(context, bindparam(f"start_{number}")) for number in range(shape.wild_places))
    return [glob(unindexed(context), bindparam("context")), *not_start]


def _word_tests(shape: _Shape) -> list[Expression]:
    if not shape.word_is_wild:
        return [ngrams.c.word == bindparam("word")]
    fits = [glob(unindexed(ngrams.c.word), bindparam("word"))] if shape.word_has_text else []
    return [] if shape.markers else [*fits, ngrams.c.word != END]


def _commonest_rows(*tests: Expression) -> Select[Any]:
    rows = select(ngrams.c.context, ngrams.c.word, ngrams.c.count).where(ngrams.c.order == bindparam("n"), *tests)
    return commonest_first(rows)


_DOUBTFUL_WORDS = Precompiled(  # any that starts with an ASCII letter is a word
    union_all(
        *(
            select(ngrams.c.word, ngrams.c.count).filter_by(order=1, context="").where(outside)
            for outside in (ngrams.c.word < "A", (ngrams.c.word >= "[") & (ngrams.c.word < "a"), ngrams.c.word >= "{")
        )
    )
)
_REACHES_FLOOR = ngrams.c.count >= bindparam("floor")


@cache
def _rows_in_range(shape: _Shape, has_floor: bool, sort: bool) -> Precompiled:
    word, context = _word_tests(shape), _context_tests(shape, ngrams.c.context)
    # SQLite makes the tests in this order, so the one that nearly all rows pass goes last.
    tests = [*word, *context] if shape.word_has_text else [*context, *word]
    in_range = between(ngrams.c.context) if shape.wild_places else ngrams.c.context == cast(bindparam("low"), Text)
    rows = _commonest_rows(in_range, *([_REACHES_FLOOR] if has_floor else []), *tests)
    return Precompiled(rows if sort else rows.order_by(None))


@cache
def _rows_in_contexts(shape: _Shape) -> Precompiled:
    is_chosen = ngrams.c.context.in_(json_values(bindparam("chosen")))
    return Precompiled(_commonest_rows(is_chosen, _REACHES_FLOOR, *_word_tests(shape)))


@cache
def _heavy_contexts(shape: _Shape) -> Precompiled:
    """The contexts that fit, with their ceilings, from the highest down to `HEAVY`."""
    # A ceiling is the count that one follower would have, if all the others had the least that the summary allows.
    ceiling = contexts.c.total - contexts.c.n1 - 2 * contexts.c.n2 - 3 * contexts.c.n3plus + 3
    context = contexts.c.context
    tests = between(context), ceiling >= HEAVY, order_of(context) == bindparam("n"), *_context_tests(shape, context)
    return Precompiled(select(context, ceiling).where(*tests).order_by(ceiling.desc()))
