"""Find the commonest n-grams from the heavy contexts, without reading a whole order.

A heavy context's stored summary puts a *ceiling* on the counts after it. So the contexts are read from the highest
ceiling down. The k-th best count so far is a *floor* that every answer must reach, and the reading stops at the first
ceiling below it. Only if the floor stays so low that a light context could reach it is a scan needed.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeVar

from sqlalchemy import Text, bindparam, cast, select, true

from ngramdb.settings import END
from ngramdb.store.read.counts import IN_CONTEXT, context_parameters, count_column, count_tokens, per_million
from ngramdb.store.read.matching import ANY_WORD, Matches, Row
from ngramdb.store.read.orders import is_complete, read_orders
from ngramdb.store.sql import AnyConnection, Expression, Precompiled, json_values
from ngramdb.store.store import Store
from ngramdb.store.tables import HEAVY, ngrams
from ngramdb.tokens.word_filter import EVERYTHING

T = TypeVar("T")

_GROWTH = 4  # each statement reads this many times as many contexts as the one before


def commonest_matches(
    store: Store, matches: Matches, k: int | None, make: Callable[[str, str, int, float | None], T]
) -> Iterable[T]:
    """A list of the k commonest rows, or with no k a stream of them all. `make` gets each, and its rate per million."""

    def read(connection: AnyConnection) -> Iterator[T]:
        rows = matches.every_row(connection) if k is None else _commonest_rows(connection, matches, k)
        tokens = count_tokens(connection)
        return (make(context, word, count, per_million(count, tokens)) for context, word, count in rows)

    if k is None:
        return store.file.stream(read)
    with store.snapshot() as connection:
        return list(read(connection))


def _commonest_rows(connection: AnyConnection, matches: Matches, k: int) -> list[Row]:
    rows = _from_heavy_contexts(connection, matches, k)
    return rows if (floor := _floor(rows, k)) >= HEAVY else matches.in_range(connection, k, floor)


def _from_heavy_contexts(connection: AnyConnection, matches: Matches, k: int) -> list[Row]:
    """The k best rows that heavy contexts lead to. They are the best of all if their floor reaches `HEAVY`."""
    rows: list[Row] = []
    if not matches.has_one_context:
        heavy, read, batch = matches.heavy_contexts(connection, by_total=False), matches.in_contexts, 1
    elif matches.is_one_wild_word and is_complete(read_orders(connection, 2)):
        # In the counts of a text, each word but </s> is a context too, whose total is the word's own count.
        heavy = Matches([*matches.tokens, ANY_WORD], EVERYTHING).heavy_contexts(connection, by_total=True)
        read, batch = matches.of_words, k
        rows = read(connection, k, 1, [END])
    else:
        return []
    with closing(heavy):
        allowed = (row for row in heavy if matches.wanted.allows_all(row[0]))
        while chosen := [context for context, ceiling in islice(allowed, batch) if ceiling >= _floor(rows, k)]:
            rows = sorted(rows + read(connection, k, _floor(rows, k), chosen), key=lambda row: (-row[2], row))[:k]
            batch = len(chosen) * _GROWTH
    return rows


def _floor(best: list[Row], k: int) -> int:
    return best[-1][2] if len(best) == k else 1


class CommonFollower(NamedTuple):
    word: str
    raw_count: int
    count_in_use: int  # adjusted, if that was asked for


_WITH_PREFIX = (ngrams.c.word >= bindparam("prefix")) & (ngrams.c.word < cast(bindparam("after_prefix"), Text))
_LISTED = ngrams.c.word.in_(json_values(bindparam("words")))


@cache
def _commonest(among: Expression, adjusted: bool) -> Precompiled:
    # Choosing the rows first means that only they need an adjusted count.
    candidates = select(bindparam("context", type_=Text).label("context"), ngrams.c.word, ngrams.c.count).where(
        IN_CONTEXT, among
    )
    best = candidates.order_by(ngrams.c.count.desc()).limit(bindparam("most")).subquery()
    columns = best.c.word, best.c.count, count_column(adjusted, best).label("count_in_use")
    return Precompiled(select(*columns).order_by(best.c.count.desc(), best.c.word))


def commonest(
    connection: AnyConnection, context: tuple[str, ...], prefix: str, most: int, adjusted: bool, complete: bool
) -> list[CommonFollower]:
    """The `most` followers that start with `prefix` and have the highest raw counts, highest first."""
    after_prefix = prefix.encode() + b"\xff"  # no UTF-8 holds this byte
    parameters = context_parameters(context) | {"prefix": prefix, "after_prefix": after_prefix, "most": most}
    among: Expression = _WITH_PREFIX if prefix else true()
    if complete and not context and not prefix:
        rows = _from_heavy_contexts(connection, Matches([ANY_WORD], EVERYTHING, markers=True), most)
        if _floor(rows, most) >= HEAVY:
            among, parameters["words"] = _LISTED, json.dumps([word for _, word, _ in rows], ensure_ascii=False)
    return list(map(CommonFollower._make, _commonest(among, adjusted).rows(connection, parameters)))
