"""Read the n-grams around given words, and whole orders, as rows of ids in one list of words."""

import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, func, select

from ngramdb.arrays import Ints, Strings, parse_integers
from ngramdb.counting.rows import NgramArray
from ngramdb.counting.vocabulary import unite
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.sql import unindexed
from ngramdb.store.tables import ngrams
from ngramdb.threads import parallel_map

_STARTING_WITH = select(func.group_concat(ngrams.c.word, " "), func.group_concat(ngrams.c.count)).where(
    ngrams.c.order == bindparam("n"), ngrams.c.context >= bindparam("first"), ngrams.c.context < bindparam("stop")
)


def ending_with(connection: Connection, n: int, words: Sequence[str]) -> Iterator[Page]:
    """The table's key does not help here, so this passes over the whole order."""
    wanted = select(func.json_each(json.dumps(words)).table_valued("value"))
    return scan(connection, n, unindexed(ngrams.c.word).in_(wanted))


def followers_at(connection: Connection, distance: int, word: str) -> tuple[list[str], Ints]:
    """The words that come so many places after a word, with their counts. One can be listed several times."""
    bounds = {"n": distance + 1, "first": word, "stop": f"{word}!"}  # only a space sorts before `!`
    words, counts = connection.execute(_STARTING_WITH, bounds).one()
    return (words.split(" "), parse_integers(counts)) if words else ([], np.zeros(0, np.int64))


def numbered(pages: Iterable[Page], n: int, words: Strings) -> NgramArray:
    """Pages of order n as positions in `words`, which are distinct. Any other word is one past their end."""
    parts = list(parallel_map(Page.ngrams, pages))
    _, (_, *ids) = unite([words, *(part.words for part in parts)])
    keys = (np.minimum(own, len(words))[part.keys] for own, part in zip(ids, parts))
    counts = (part.counts for part in parts)
    return NgramArray(
        np.concatenate([np.zeros((0, n), np.int32), *keys]), np.concatenate([np.zeros(0, np.int64), *counts])
    )
