"""Find the commonest n-grams that fit a pattern, with no index but the table's own key.

A context's stored summary puts a ceiling on the counts after it. So the search first tries the few heavy contexts with
the highest ceilings. Their k-th best match is a floor that every answer must reach. If that floor is too high for any
light context, only heavy ones are read. Only a pattern whose matches are rare needs a scan.
"""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Text, bindparam, cast, func, select

from ngramdb.settings import END, MAX_COUNT, START
from ngramdb.store.read.counts import commonest_first, order_of
from ngramdb.store.read.heaviest import Row, commonest_of
from ngramdb.store.read.settings import read_generation
from ngramdb.store.sql import Expression, Precompiled, glob, json_values, unindexed
from ngramdb.store.store import Store
from ngramdb.store.tables import HEAVY, contexts, ngrams
from ngramdb.tokens.patterns import TokenPattern
from ngramdb.tokens.word_filter import WordFilter

Found = list[Row]

_SAMPLED_CONTEXTS = 16  # more than k are tried at first, since some have no match
_SAMPLED_FOR_ONE_WORD = 2000  # where the last word has no wildcard, each context takes only one look-up
_CONTEXTS_TO_SHARE = 100  # a range with fewer heavy contexts is read sooner than a second thread starts

# The count that one follower would have, if all the others had the least that the summary allows.
_CEILING = contexts.c.total - contexts.c.n1 - 2 * contexts.c.n2 - 3 * contexts.c.n3plus + 3


def commonest_matches(store: Store, tokens: Sequence[TokenPattern], k: int, wanted: WordFilter) -> Found:
    """The k commonest matches, highest count first and then in key order."""
    search = _Search(tokens, k, wanted)
    with store.snapshot() as connection:
        sampled = search.k + (_SAMPLED_CONTEXTS if len(tokens[-1]) > 1 else _SAMPLED_FOR_ONE_WORD)
        sample = search.in_heavy_contexts(connection, 1, most=sampled) if search.wild_places else []
        floor = sample[-1][2] if len(sample) == k else 1
        if floor >= HEAVY:
            return commonest_of(sample + search.in_heavy_contexts(connection, floor, skip=sampled), k)
        if not (middle := search.middle(connection) if search.wild_places else None):
            return search.in_range(connection, floor, search.low, search.high)
        generation = read_generation(connection)

    def half(low: bytes, high: bytes) -> Found | None:
        with store.snapshot() as connection:
            return search.in_range(connection, floor, low, high) if read_generation(connection) == generation else None

    with ThreadPoolExecutor(1) as helper:
        later = helper.submit(partial(half, middle, search.high))
        first, second = half(search.low, middle), later.result()
    if first is not None and second is not None:
        return commonest_of(first + second, k)
    with store.snapshot() as connection:  # a commit came in between, so the floor may no longer hold
        return search.in_range(connection, 1, search.low, search.high)


def all_matches(
    tokens: Sequence[TokenPattern], wanted: WordFilter, connection: Connection, sort: bool
) -> Iterator[Row]:
    found = _Search(tokens, 1, wanted).every_row(connection, sort)
    return (row for row in found if wanted.allows_all(*row[:2])) if wanted else found


def _glob_pattern(tokens: Sequence[TokenPattern]) -> str:
    """No star can take in a space, since a context of the right order has only the spaces that the pattern has."""
    return " ".join("*".join(re.sub(r"[*?[]", r"[\g<0>]", part) for part in token) for token in tokens)


class _Search:
    def __init__(self, tokens: Sequence[TokenPattern], k: int, wanted: WordFilter) -> None:
        *context, word = tokens
        self._wanted, self.k = wanted, min(k, MAX_COUNT - _SAMPLED_FOR_ONE_WORD)
        self.wild_places = [place for place, token in enumerate(context) if len(token) > 1]
        # All matching contexts start with the text before the first wildcard, so they lie in one range of the key.
        fixed = context[: self.wild_places[0] + 1] if self.wild_places else context
        self.low = " ".join(token[0] for token in fixed).encode()
        self.high = self.low + (b"\xff" if self.wild_places else b"\x01")  # no token holds either byte

        self._shape = _Shape(len(self.wild_places), len(word) > 1, any(word))
        self._parameters: dict[str, Any] = {"n": len(tokens), "low": self.low, "high": self.high}
        self._parameters["context"] = _glob_pattern(context)
        self._parameters["word"] = _glob_pattern([word]) if self._shape.word_is_wild else word[0]
        for number, place in enumerate(self.wild_places):
            starts = (START if other == place else "*" for other in range(len(context)))
            self._parameters[f"start_{number}"] = " ".join(starts)

    def _best(self, connection: Connection, statement: Precompiled, k: int, **parameters: object) -> list[Any]:
        """The statement's first k rows that the filter allows."""

        def read(most: int) -> list[Any]:
            return statement.rows(connection, self._parameters | parameters | {"k": most})

        return self._wanted.best(k, read, lambda row: row[:2])

    def in_heavy_contexts(self, connection: Connection, floor: int, most: int | None = None, skip: int = 0) -> Found:
        """Matches in the heavy contexts that could reach `floor`. Those with the highest ceilings are taken first."""
        heavy = self._best(connection, _heavy_contexts(self._shape), most or MAX_COUNT, floor=floor)
        chosen = json.dumps([context for (context,) in heavy[skip:]], ensure_ascii=False)
        return self._best(connection, _rows_in_contexts(self._shape), self.k, floor=floor, contexts=chosen)

    def in_range(self, connection: Connection, floor: int, low: bytes, high: bytes) -> Found:
        """Matches among all the rows whose contexts lie between the two bounds."""
        statement = _rows_in_range(self._shape, has_floor=floor > 1, sort=True)
        return self._best(connection, statement, self.k, floor=floor, low=low, high=high)

    def every_row(self, connection: Connection, sort: bool) -> Iterator[Row]:
        statement = _rows_in_range(self._shape, has_floor=False, sort=sort)
        return statement.stream(connection, self._parameters | {"k": -1})

    def middle(self, connection: Connection) -> bytes | None:
        """A context about half way through the range, if the range is long enough for two threads to share."""
        ((heavy,),) = _HEAVY_IN_RANGE.rows(connection, self._parameters)
        if heavy < _CONTEXTS_TO_SHARE:
            return None
        ((halfway,),) = _NTH_HEAVY.rows(connection, self._parameters | {"skip": heavy // 2})
        return halfway.encode()


# The statements. To build one takes several times as long as a small search, so patterns of one shape share them.


class _Shape(NamedTuple):
    """All that a pattern's statements depend on. Its text goes into their parameters."""

    wild_places: int  # how many tokens of the context have a wildcard
    word_is_wild: bool
    word_has_text: bool


def _between(context: Expression) -> Expression:
    return (context >= cast(bindparam("low"), Text)) & (context < cast(bindparam("high"), Text))


def _context_tests(shape: _Shape, context: Expression) -> list[Expression]:
    fits = [glob(unindexed(context), bindparam("context"))] if shape.wild_places else []
    # A wildcard never stands for <s>.
    return [*fits, *(~glob(context, bindparam(f"start_{number}")) for number in range(shape.wild_places))]


def _word_tests(shape: _Shape) -> list[Expression]:
    if not shape.word_is_wild:
        return [ngrams.c.word == bindparam("word")]
    if not shape.word_has_text:  # a bare star needs no GLOB
        return [ngrams.c.word != END]
    return [glob(unindexed(ngrams.c.word), bindparam("word")), ngrams.c.word != END]


def _commonest_rows(*tests: Expression) -> Select[Any]:
    rows = select(ngrams.c.context, ngrams.c.word, ngrams.c.count).where(ngrams.c.order == bindparam("n"), *tests)
    return commonest_first(rows)


_REACHES_FLOOR = ngrams.c.count >= bindparam("floor")


@cache
def _rows_in_range(shape: _Shape, has_floor: bool, sort: bool) -> Precompiled:
    word, context = _word_tests(shape), _context_tests(shape, ngrams.c.context)
    # SQLite makes the tests in this order, so the one that nearly all rows pass goes last.
    tests = [*word, *context] if shape.word_has_text else [*context, *word]
    rows = _commonest_rows(_between(ngrams.c.context), *([_REACHES_FLOOR] if has_floor else []), *tests)
    return Precompiled(rows if sort else rows.order_by(None))


@cache
def _rows_in_contexts(shape: _Shape) -> Precompiled:
    chosen = json_values(bindparam("contexts"))
    return Precompiled(_commonest_rows(ngrams.c.context.in_(chosen), _REACHES_FLOOR, *_word_tests(shape)))


@cache
def _heavy_contexts(shape: _Shape) -> Precompiled:
    context = contexts.c.context
    tests = bindparam("floor") <= _CEILING, order_of(context) == bindparam("n"), *_context_tests(shape, context)
    heavy = select(context).where(_between(context), *tests)
    return Precompiled(heavy.order_by(_CEILING.desc(), context).limit(bindparam("k")))


_in_range = select(contexts.c.context).where(_between(contexts.c.context))
_HEAVY_IN_RANGE = Precompiled(_in_range.with_only_columns(func.count()))
_NTH_HEAVY = Precompiled(_in_range.order_by(contexts.c.context).limit(1).offset(bindparam("skip")))
