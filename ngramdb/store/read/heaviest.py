"""Find the commonest n-grams of an order from its heaviest contexts, without reading the order.

No n-gram is commoner than its context's total. And in the counts of a text, `a b c` is no commoner than `b c`, which is
a context too. So only a few rows after a few contexts can be among the best.
"""

import json
from collections import defaultdict
from functools import cache
from heapq import heappush, heappushpop
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Text, bindparam, cast, func, literal, select, true, union_all

from ngramdb.settings import END, MAX_COUNT
from ngramdb.store.read.counts import IN_CONTEXT, context_parameters, count_column, order_of
from ngramdb.store.sql import AnyConnection, Expression, Precompiled, json_values
from ngramdb.store.tables import HEAVY, contexts, ngrams
from ngramdb.tokens.word_filter import WordFilter

Row = tuple[str, str, int]
"""A context, a word and a count."""

_CONTEXTS_FOR_EACH_ROW = 256  # at the first try, which is nearly always enough
_ROWS_READ_IN_ONE_SEEK = 8

_HEAVIEST = Precompiled(
    select(contexts.c.context, contexts.c.total, contexts.c.n1 + contexts.c.n2 + contexts.c.n3plus)
    .where(order_of(contexts.c.context) == bindparam("n"))
    .order_by(contexts.c.total.desc())
    .limit(bindparam("most"))
)
_common = select(ngrams.c.context, ngrams.c.word, ngrams.c.count).where(
    IN_CONTEXT, ngrams.c.count >= bindparam("floor")
)
_ALL_FOLLOWERS = Precompiled(_common)
_SOME_FOLLOWERS = Precompiled(_common.where(ngrams.c.word.in_(json_values(bindparam("words")))))


def commonest_of(rows: list[Row], k: int) -> list[Row]:
    """The first k, by falling count and then by key."""
    return sorted(rows, key=lambda row: (-row[2], row))[:k]


def commonest_if_heavy(
    connection: AnyConnection, n: int, k: int, complete: bool, wanted: WordFilter
) -> list[Row] | None:
    """The k commonest rows, by count and then by key. It is None if some of them may lie in light contexts."""
    most = _CONTEXTS_FOR_EACH_ROW * k
    while True:
        heaviest = _HEAVIEST.rows(connection, {"n": n, "most": min(most, MAX_COUNT)})
        has_all = len(heaviest) < most
        floor = HEAVY if has_all else heaviest[-1][1] + 1
        rows = _best_rows(connection, n, k, heaviest, floor, complete and n > 1, wanted)
        if len(rows) >= k:
            return commonest_of(rows, k)
        if has_all:
            return None
        most *= 8


def _best_rows(
    connection: AnyConnection,
    n: int,
    k: int,
    heaviest: list[tuple[str, int, int]],
    floor: int,
    complete: bool,
    wanted: WordFilter,
) -> list[Row]:
    """The k best rows among those that reach the floor, and some more. `heaviest` has each context that reaches it."""
    last_words = defaultdict(list)  # for `b`, each `c` with the total of `b c`, heaviest first
    for context, total, _ in heaviest:
        start, _, last = context.rpartition(" ")
        last_words[start].append((last, total))
    rows: list[Row] = []
    best_counts: list[int] = []  # a heap
    for context, total, followers in heaviest:
        if total < floor:
            break
        if not wanted.allows_all(context):
            continue
        parameters = {"n": n, "context": context, "floor": floor}
        candidates = last_words[context.partition(" ")[2]][: followers // _ROWS_READ_IN_ONE_SEEK + 1]
        words = [word for word, _ in takewhile(lambda each: each[1] >= floor, candidates)]  # noqa: B023 (used at once)
        if complete and len(words) <= followers // _ROWS_READ_IN_ONE_SEEK:
            found = _SOME_FOLLOWERS.rows(
                connection, parameters | {"words": json.dumps([*words, END], ensure_ascii=False)}
            )
        else:
            found = _ALL_FOLLOWERS.rows(connection, parameters)
        for row in found:
            if row[2] >= floor and wanted.allows_all(row[1]):
                rows.append(row)
                (heappush if len(best_counts) < k else heappushpop)(best_counts, row[2])
                floor = best_counts[0] if len(best_counts) == k else floor
    return rows


class CommonFollower(NamedTuple):
    word: str
    raw_count: int
    count_in_use: int  # adjusted, if that was asked for


_WITH_PREFIX = (ngrams.c.word >= bindparam("prefix")) & (ngrams.c.word < cast(bindparam("after_prefix"), Text))
_HEAVY_WORDS = (
    select(contexts.c.context)
    .where(func.instr(contexts.c.context, " ") == 0)
    .order_by(contexts.c.total.desc())
    .limit(bindparam("most") + 2)  # two of these contexts, "" and <s>, are not words
    .subquery()
)
_AMONG_HEAVY_WORDS = ngrams.c.word.in_(union_all(select(literal(END)), select(_HEAVY_WORDS)))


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

    def among(words: Expression) -> list[CommonFollower]:
        return list(map(CommonFollower._make, _commonest(words, adjusted).rows(connection, parameters)))

    if prefix:
        return among(_WITH_PREFIX)
    if complete and not context:
        # In the counts of a text, a common word is also a heavy context, and there are far fewer of those than words.
        rows = among(_AMONG_HEAVY_WORDS)
        if len(rows) == most and rows[-1].raw_count >= HEAVY:
            return rows
    return among(true())
