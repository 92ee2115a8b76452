"""Read the n-grams that fit a pattern, with no index but the table's own key. heaviest.py decides which to read."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, bindparam, cast, func, select

from ngramdb.settings import END, START
from ngramdb.store.read.counts import commonest_first, order_of
from ngramdb.store.sql import AnyConnection, Expression, Precompiled, glob, json_values, unindexed
from ngramdb.store.tables import HEAVY, contexts, ngrams
from ngramdb.tokens.patterns import TokenPattern
from ngramdb.tokens.word_filter import WordFilter

Row = tuple[str, str, int]
"""A context, a word and a count."""

ANY_WORD: TokenPattern = ("", "")


class Matches:
    """The rows that fit a pattern and pass a filter. Rows come commonest first, and then in key order."""

    def __init__(self, tokens: Sequence[TokenPattern], wanted: WordFilter, markers: bool = False) -> None:
        """With `markers`, the only wildcard may be `ANY_WORD`, which then stands for <s> and </s> too."""
        *context, word = self.tokens = tokens
        # A word that the pattern names is never filtered out.
        self.wanted = wanted.sparing_places(len(token) == 1 for token in tokens) if wanted else wanted
        wild_places = [place for place, token in enumerate(context) if len(token) > 1]
        self.has_one_context = not wild_places
        self.is_one_wild_word = not context and len(word) > 1
        # All matching contexts start with the text before the first wildcard, so they lie in one range of the key.
        fixed = context[: wild_places[0] + 1] if wild_places else context
        low = " ".join(token[0] for token in fixed).encode()
        high = low + b"\xff"  # no UTF-8 holds this byte

        self._shape = _Shape(len(wild_places), len(word) > 1, any(word), markers)
        self._parameters: dict[str, Any] = {"n": len(tokens), "low": low, "high": high}
        self._parameters["context"] = _glob_pattern(context) if wild_places else ""
        self._parameters["word"] = _glob_pattern([word]) if len(word) > 1 and any(word) else word[0]
        for number, place in enumerate(wild_places):
            starts = (START if other == place else "*" for other in range(len(context)))
            self._parameters[f"start_{number}"] = " ".join(starts)

    def every_row(self, connection: AnyConnection, sort: bool = True) -> Iterator[Row]:
        rows = _rows_in_range(self._shape, has_floor=False, sort=sort).stream(connection, self._parameters | {"k": -1})
        return (row for row in rows if self.wanted.allows_all(*row[:2])) if self.wanted else rows

    # Each of the next three gives the first k rows whose counts are at least `floor`.

    def in_range(self, connection: AnyConnection, k: int, floor: int) -> list[Row]:
        return self._first(connection, _rows_in_range(self._shape, has_floor=floor > 1, sort=True), k, floor=floor)

    def in_contexts(self, connection: AnyConnection, k: int, floor: int, chosen: list[str]) -> list[Row]:
        listed = json.dumps(chosen, ensure_ascii=False)
        return self._first(connection, _rows_in_contexts(self._shape), k, floor=floor, chosen=listed)

    def of_words(self, connection: AnyConnection, k: int, floor: int, chosen: list[str]) -> list[Row]:
        listed = json.dumps(chosen, ensure_ascii=False)
        return self._first(connection, _rows_of_words(self._shape), k, floor=floor, chosen=listed)

    def _first(self, connection: AnyConnection, statement: Precompiled, k: int, **parameters: object) -> list[Row]:
        def read(most: int) -> list[Row]:
            return statement.rows(connection, self._parameters | parameters | {"k": most})

        return self.wanted.best(k, read, lambda row: row[:2])

    def heavy_contexts(self, connection: AnyConnection, by_total: bool) -> Generator[tuple[str, int], None, None]:
        """The contexts that fit, with their totals or else their ceilings, from the highest down to `HEAVY`."""
        return _heavy_contexts(self._shape, by_total).stream(connection, self._parameters)


def _glob_pattern(tokens: Sequence[TokenPattern]) -> str:
    """No star can take in a space, since a context of the right order has only the spaces that the pattern has."""
    return " ".join("*".join(re.sub(r"[*?[]", r"[\g<0>]", part) for part in token) for token in tokens)


# The statements. To build one takes several times as long as a small search, so patterns of one shape share them.


class _Shape(NamedTuple):
    """All that a pattern's statements depend on. Its text goes into their parameters."""

    wild_places: int  # how many tokens of the context have a wildcard
    word_is_wild: bool
    word_has_text: bool
    markers: bool


def _between(context: Expression) -> Expression:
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


_REACHES_FLOOR = ngrams.c.count >= bindparam("floor")
_CHOSEN = json_values(bindparam("chosen"))


@cache
def _rows_in_range(shape: _Shape, has_floor: bool, sort: bool) -> Precompiled:
    word, context = _word_tests(shape), _context_tests(shape, ngrams.c.context)
    # SQLite makes the tests in this order, so the one that nearly all rows pass goes last.
    tests = [*word, *context] if shape.word_has_text else [*context, *word]
    in_range = _between(ngrams.c.context) if shape.wild_places else ngrams.c.context == cast(bindparam("low"), Text)
    rows = _commonest_rows(in_range, *([_REACHES_FLOOR] if has_floor else []), *tests)
    return Precompiled(rows if sort else rows.order_by(None))


@cache
def _rows_in_contexts(shape: _Shape) -> Precompiled:
    return Precompiled(_commonest_rows(ngrams.c.context.in_(_CHOSEN), _REACHES_FLOOR, *_word_tests(shape)))


@cache
def _rows_of_words(shape: _Shape) -> Precompiled:
    unigrams = ngrams.c.context == "", ngrams.c.word.in_(_CHOSEN)
    return Precompiled(_commonest_rows(*unigrams, _REACHES_FLOOR, *_word_tests(shape)))


# A ceiling is the count that one follower would have, if all the others had the least that the summary allows.
_CEILING = contexts.c.total - contexts.c.n1 - 2 * contexts.c.n2 - 3 * contexts.c.n3plus + 3


@cache
def _heavy_contexts(shape: _Shape, by_total: bool) -> Precompiled:
    context, height = contexts.c.context, contexts.c.total if by_total else _CEILING
    # Totals are asked for only of single words, which are several times as fast to tell as any other order.
    has_order = func.instr(context, " ") == 0 if by_total else order_of(context) == bindparam("n")
    tests = _between(context), height >= HEAVY, has_order, *_context_tests(shape, context)
    return Precompiled(select(context, height).where(*tests).order_by(height.desc()))
