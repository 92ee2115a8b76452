"""Find the commonest n-grams that fit a pattern, with no index but the table's own key.

A context's stored summary puts a ceiling on the counts after it. So the search first tries the few heavy contexts with
the highest ceilings. Their k-th best match is a floor that every answer must reach. If that floor is too high for any
light context, only heavy ones are read. Only a pattern whose matches are rare needs a scan.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from sqlalchemy import Connection, Select, Text, cast, func, literal, select

from ngramdb.settings import END, MAX_COUNT, START
from ngramdb.store.read.counts import order_of
from ngramdb.store.read.heaviest import Row, commonest_of
from ngramdb.store.read.settings import read_generation
from ngramdb.store.sql import Expression, glob, listed, stream_rows, unindexed
from ngramdb.store.store import Store
from ngramdb.store.tables import HEAVY, contexts, ngrams
from ngramdb.text.word_filter import WordFilter

TokenPattern = tuple[str, ...]
"""The literal parts of one token, with a wildcard between each two: `un*` is ("un", "")."""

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
    search = _Search(tokens, 1, wanted)
    rows = search.rows(*search.range_tests(1, search.low, search.high))
    found = stream_rows(connection, rows if sort else rows.order_by(None))
    return (row for row in found if wanted.allows_all(*row[:2])) if wanted else found


def _glob_pattern(tokens: Sequence[TokenPattern]) -> str:
    """No star can take in a space, since a context of the right order has only the spaces that the pattern has."""
    return " ".join("*".join(re.sub(r"[*?[]", r"[\g<0>]", part) for part in token) for token in tokens)


def _between(column: Expression, low: bytes, high: bytes) -> Expression:
    return (column >= cast(literal(low), Text)) & (column < cast(literal(high), Text))


class _Search:
    def __init__(self, tokens: Sequence[TokenPattern], k: int, wanted: WordFilter) -> None:
        *self._context, self._word = tokens
        self._wanted = wanted
        self._n, self.k = len(tokens), min(k, MAX_COUNT - _SAMPLED_FOR_ONE_WORD)
        self.wild_places = [place for place, token in enumerate(self._context) if len(token) > 1]
        # All matching contexts start with the text before the first wildcard, so they lie in one range of the key.
        fixed = self._context[: self.wild_places[0] + 1] if self.wild_places else self._context
        self.low = " ".join(token[0] for token in fixed).encode()
        self.high = self.low + (b"\xff" if self.wild_places else b"\x01")  # no token holds either byte

    def _context_tests(self, column: Expression) -> list[Expression]:
        tests = [glob(unindexed(column), _glob_pattern(self._context))] if self.wild_places else []
        for place in self.wild_places:  # a wildcard never stands for <s>
            start_here = " ".join(START if other == place else "*" for other in range(len(self._context)))
            tests.append(~glob(column, start_here))
        return tests

    def _word_tests(self) -> list[Expression]:
        if len(self._word) == 1:
            return [ngrams.c.word == self._word[0]]
        if not any(self._word):  # a bare star needs no GLOB
            return [ngrams.c.word != END]
        return [glob(unindexed(ngrams.c.word), _glob_pattern([self._word])), ngrams.c.word != END]

    def rows(self, *tests: Expression) -> Select[Any]:
        rows = select(ngrams.c.context, ngrams.c.word, ngrams.c.count).where(ngrams.c.order == self._n, *tests)
        return rows.order_by(ngrams.c.count.desc(), ngrams.c.context, ngrams.c.word)

    def _commonest(self, connection: Connection, *tests: Expression) -> Found:
        def read(most: int) -> Found:
            return list(stream_rows(connection, self.rows(*tests).limit(most)))

        return self._wanted.best(self.k, read, lambda row: row[:2])

    def in_heavy_contexts(self, connection: Connection, floor: int, most: int | None = None, skip: int = 0) -> Found:
        """Matches in the heavy contexts that could reach `floor`. Those with the highest ceilings are taken first."""
        context = contexts.c.context
        heavy = select(context).where(
            _between(context, self.low, self.high),
            floor <= _CEILING,
            order_of(context) == self._n,
            *self._context_tests(context),
        )
        heavy = heavy.order_by(_CEILING.desc(), context)
        chosen = self._wanted.best(
            most or MAX_COUNT, lambda limit: connection.scalars(heavy.limit(limit)).all(), lambda each: [each]
        )
        in_chosen = ngrams.c.context.in_(listed(chosen[skip:]))
        return self._commonest(connection, in_chosen, ngrams.c.count >= floor, *self._word_tests())

    def in_range(self, connection: Connection, floor: int, low: bytes, high: bytes) -> Found:
        """Matches among all the rows whose contexts lie between the two bounds."""
        return self._commonest(connection, *self.range_tests(floor, low, high))

    def range_tests(self, floor: int, low: bytes, high: bytes) -> list[Expression]:
        word, context = self._word_tests(), self._context_tests(ngrams.c.context)
        # SQLite makes the tests in this order, so the one that nearly all rows pass goes last.
        tests = [*word, *context] if any(self._word) else [*context, *word]
        high_enough = [ngrams.c.count >= floor] if floor > 1 else []
        return [_between(ngrams.c.context, low, high), *high_enough, *tests]

    def middle(self, connection: Connection) -> bytes | None:
        """A context about half way through the range, if the range is long enough for two threads to share."""
        in_range = _between(contexts.c.context, self.low, self.high)
        heavy = connection.execute(select(func.count()).where(in_range)).scalar_one()
        if heavy < _CONTEXTS_TO_SHARE:
            return None
        halfway = select(contexts.c.context).where(in_range).order_by(contexts.c.context).limit(1).offset(heavy // 2)
        return connection.execute(halfway).scalar_one().encode()
