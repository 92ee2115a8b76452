"""Fetch all that smoothing needs for one word after one context, in a single statement.

That is, at each order, the n-gram's count, and its context's summary (see `tables.SUMMARY`). Starting a
statement costs as much as a look-up, so one for each order would be half as slow again.
"""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import FromClause, Text, bindparam, func, literal_column, select

from ngramdb.settings import MAX_ORDER
from ngramdb.store.faults import damaged
from ngramdb.store.read.counts import count_column
from ngramdb.store.read.followers import summary_columns
from ngramdb.store.sql import AnyConnection, Expression, Precompiled, driver_of
from ngramdb.store.tables import SUMMARY, contexts, ngrams, settings

_CONTEXTS = [f"last_{length}" for length in range(1, MAX_ORDER)]  # the parameters that hold the ends of the context


class OutdatedError(Exception):
    """The store has had another commit since the caller last looked."""


@cache
def _levels(adjusted: tuple[bool, ...]) -> Precompiled:
    """Its columns are each order's count, and then from order 2 on, each context's summary."""
    counts, summaries = list[Expression](), list[Expression]()
    tables: FromClause = settings
    for n, is_adjusted in enumerate(adjusted, 1):
        context = bindparam(_CONTEXTS[n - 2], type_=Text) if n > 1 else literal_column("''", Text)
        count, in_context = count_column(is_adjusted), (ngrams.c.order == n) & (ngrams.c.context == context)
        own = select(count).where(in_context, ngrams.c.word == bindparam("word")).scalar_subquery()
        counts.append(func.coalesce(own, 0))
        if n > 1:
            heavy = contexts.alias()
            tables = tables.outerjoin(heavy, heavy.c.context == context)
            total, *others = (heavy.c[name] for name in summary_columns(is_adjusted))
            # A light context has no stored summary. In place of the total come its few counts, with commas.
            listed = select(func.group_concat(count)).where(in_context).scalar_subquery()
            summaries += [func.coalesce(total, listed), *others]
    is_same_commit = settings.c.generation == bindparam("generation")
    return Precompiled(select(*counts, *summaries).select_from(tables).where(is_same_commit))


def read_levels(
    connection: AnyConnection, generation: int, context: Sequence[str], word: str, adjusted: tuple[bool, ...]
) -> tuple[Sequence[int], list[Sequence[int]]]:
    """The count at each order from 1, and the summary at each order from 2.

    `adjusted` says for each order whether its counts are Kneser-Ney's.
    """
    order, parameters = len(adjusted), {"generation": generation, "word": word}
    for length in range(1, order):
        parameters[_CONTEXTS[length - 1]] = " ".join(context[-length:])
    rows = _levels(adjusted).rows(connection, parameters)
    if not rows:
        raise OutdatedError
    row, summaries = rows[0], []
    try:  # `impossible_values` would do the same, but slows a call this short
        for first in range(order, len(row), len(SUMMARY)):
            summary = row[first : first + len(SUMMARY)]
            if summary[1] is None:
                counts = summary[0].split(",") if summary[0] else []
                once, twice = counts.count("1"), counts.count("2")
                summary = sum(map(int, counts)), once, twice, len(counts) - once - twice
            summaries.append(summary)
        sum(sum(summaries, row[:order]))  # this fails unless all are numbers
    except (ValueError, TypeError) as error:
        raise damaged(driver_of(connection).path, "a count is not a number") from error
    return row[:order], summaries
