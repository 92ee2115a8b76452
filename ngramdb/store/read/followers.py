"""What smoothing needs to know about a context's followers, which are the words that were seen after it.

Where `adjusted` is true, the counts are Kneser-Ney's adjusted ones. Predicting a word runs these statements many
times, so they are precompiled.
"""

import json
from functools import cache
from typing import NamedTuple

import numpy as np
from sqlalchemy import Text, bindparam, cast, func, select

from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.store.read.counts import IN_CONTEXT, context_parameters, count_column
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.scan import words_and_counts
from ngramdb.store.sql import PAST_ALL, AnyConnection, Precompiled, json_values
from ngramdb.store.tables import ADJUSTED_SUMMARY, SUMMARY, ngrams
from ngramdb.support.arrays import Ints


def summarize(counts: Ints, groups: Ints, size: int) -> Ints:
    """Sum up the counts of `size` contexts. `groups` says which context each count follows.

    The result has a row for each context and the columns of `SUMMARY`. The counts 1, 1 and 5 give (7, 2, 0, 1).
    """
    width = len(SUMMARY)
    summary = np.bincount(width * groups + np.minimum(counts, 3), minlength=width * size).reshape(size, width)
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, counts)
    summary[:, 0] = totals  # in place of how many counts were 0
    return summary


def counts_of_counts(counts: Ints) -> list[int]:
    """How many of the counts are 1, 2, 3 and 4."""
    return [int(np.count_nonzero(counts == k)) for k in (1, 2, 3, 4)]


def summary_columns(adjusted: bool) -> tuple[str, ...]:
    return ADJUSTED_SUMMARY if adjusted else SUMMARY


def summaries(lookup: Lookup, keys: Ints, adjusted: bool) -> Ints:
    """The summary of each context. It is stored if the context is heavy, and otherwise has few rows to add up."""
    summary = lookup.stored_summaries(keys, summary_columns(adjusted))
    light = np.flatnonzero(summary[:, 0] == 0)
    groups, counts = lookup.followers(keys[light], adjusted)
    summary[light] = summarize(counts[:, 0], groups, len(light))
    return summary


def unigram_summary(connection: AnyConnection, adjusted: bool) -> list[int]:
    vocabulary, _ = Vocabulary.of([])
    return summaries(Lookup(vocabulary, connection), np.full((1, 1), BLANK, np.int32), adjusted)[0].tolist()


@cache
def _all_followers(adjusted: bool) -> Precompiled:
    lists = func.group_concat(ngrams.c.word, " "), func.group_concat(count_column(adjusted))
    return Precompiled(select(*lists).where(IN_CONTEXT))


def all_followers(connection: AnyConnection, context: tuple[str, ...], adjusted: bool) -> tuple[list[str], Ints]:
    """The words in the order of their bytes, and their counts."""
    (row,) = _all_followers(adjusted).rows(connection, context_parameters(context))
    return words_and_counts(connection, *row)


@cache
def _counts_after(adjusted: bool) -> Precompiled:
    wanted = json_values(bindparam("words"))
    return Precompiled(select(ngrams.c.word, count_column(adjusted)).where(IN_CONTEXT, ngrams.c.word.in_(wanted)))


def counts_after(
    connection: AnyConnection, context: tuple[str, ...], words: list[str], adjusted: bool
) -> dict[str, int]:
    """The counts of those words that follow the context."""
    parameters = context_parameters(context) | {"words": json.dumps(words, ensure_ascii=False)}
    return dict(_counts_after(adjusted).rows(connection, parameters))


@cache
def _commonest(has_prefix: bool, adjusted: bool) -> Precompiled:
    # Choosing the rows first means that only they need an adjusted count.
    rows = select(bindparam("context", type_=Text).label("context"), ngrams.c.word, ngrams.c.count).where(IN_CONTEXT)
    if has_prefix:
        rows = rows.where(ngrams.c.word >= bindparam("prefix"), ngrams.c.word < cast(bindparam("after_prefix"), Text))
    best = rows.order_by(ngrams.c.count.desc()).limit(bindparam("most")).subquery()
    columns = best.c.word, best.c.count, count_column(adjusted, best).label("count_in_use")
    return Precompiled(select(*columns).order_by(best.c.count.desc(), best.c.word))


class CommonFollower(NamedTuple):
    word: str
    raw_count: int
    count_in_use: int  # adjusted, if that was asked for


def commonest(
    connection: AnyConnection, context: tuple[str, ...], prefix: str, most: int, adjusted: bool
) -> list[CommonFollower]:
    """The `most` followers that start with `prefix` and have the highest raw counts, highest first."""
    after_prefix = prefix.encode() + PAST_ALL
    parameters = context_parameters(context) | {"prefix": prefix, "after_prefix": after_prefix, "most": most}
    return list(map(CommonFollower._make, _commonest(bool(prefix), adjusted).rows(connection, parameters)))
