"""Read the n-grams around given words, and whole orders, as rows of ids in one list of words."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, func, or_, select

from ngramdb.counting.rows import NgramArray
from ngramdb.counting.vocabulary import unite
from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import Page, scan, words_and_counts
from ngramdb.store.sql import listed, unindexed
from ngramdb.store.tables import ngrams
from ngramdb.support.arrays import Ints, Strings
from ngramdb.support.threads import parallel_map

_MOST_BIGRAMS = 4_000_000
_STARTING_WITH = select(func.group_concat(ngrams.c.word, " "), func.group_concat(ngrams.c.count)).where(
    ngrams.c.order == bindparam("n"), ngrams.c.context >= bindparam("first"), ngrams.c.context < bindparam("stop")
)


def ending_with(connection: Connection, n: int, words: Sequence[str]) -> Iterator[Page]:
    """The table's key does not help here, so this passes over the whole order."""
    return scan(connection, n, unindexed(ngrams.c.word).in_(listed(words)))


def commoner_bigrams(connection: Connection, word: str | None = None) -> Iterator[Page]:
    """All the bigrams of a store that has a few million, and the commonest few million of a larger one.

    Those are much like all the bigrams of a shorter text. Every bigram that holds `word` is among them.
    """
    statistics = read_orders(connection, 2)[1]
    least, rows = 1, statistics.rows
    for rarest in statistics.counts_of_counts:
        if rows > _MOST_BIGRAMS:
            least, rows = least + 1, rows - rarest
    least *= -(-rows // _MOST_BIGRAMS) or 1  # by Zipf's law, twice the least count leaves about half the rows
    if least == 1:
        return scan(connection, 2)
    holds_word = [unindexed(column) == word for column in (ngrams.c.context, ngrams.c.word) if word]
    return scan(connection, 2, or_(ngrams.c.count >= least, *holds_word))


def followers_at(connection: Connection, distance: int, word: str) -> tuple[list[str], Ints]:
    """The words that come so many places after a word, with their counts. One can be listed several times."""
    bounds = {"n": distance + 1, "first": word, "stop": f"{word}!"}  # only a space sorts before `!`
    return words_and_counts(connection, *connection.execute(_STARTING_WITH, bounds).one())


def numbered(pages: Iterable[Page], n: int, words: Strings) -> NgramArray:
    """Pages of order n as positions in `words`, which are distinct. Any other word is one past their end."""
    parts = list(parallel_map(Page.ngrams, pages))
    _, (_, *ids) = unite([words, *(part.words for part in parts)])
    keys = (np.minimum(own, len(words))[part.keys] for own, part in zip(ids, parts))
    counts = (part.counts for part in parts)
    return NgramArray(
        np.concatenate([np.zeros((0, n), np.int32), *keys]), np.concatenate([np.zeros(0, np.int64), *counts])
    )
