"""The n-grams around given words, and whole orders, as rows of ids in one list of words."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ngramdb.arrays import Ints, Strings
from ngramdb.counting.rows import NgramArray
from ngramdb.counting.vocabulary import unite
from ngramdb.store.scan import Page, scan
from ngramdb.threads import parallel_map


def ending_with(connection: sqlite3.Connection, n: int, words: Sequence[str]) -> Iterator[Page]:
    """The key does not help here, so this passes over the whole order."""
    wanted = "+word IN (SELECT value FROM json_each(:words))"
    return scan(connection, n, where=wanted, parameters={"words": json.dumps(words)})


def followers_at(connection: sqlite3.Connection, distance: int, word: str) -> tuple[list[str], Ints]:
    """The words that come so many places after a word, with their counts. One can be listed several times."""
    sql = """SELECT group_concat(word, ' '), group_concat(count) FROM ngrams
             WHERE "order" = :n AND context >= :word AND context < :word || '!'"""  # only a space sorts before !
    words, counts = connection.execute(sql, {"n": distance + 1, "word": word}).fetchone()
    return (words.split(" "), np.fromstring(counts, np.int64, sep=",")) if words else ([], np.zeros(0, np.int64))


def numbered(pages: Iterable[Page], n: int, words: Strings) -> NgramArray:
    """Pages of order n as positions in `words`, which are distinct. Any other word is one past their end."""
    parts = list(parallel_map(Page.ngrams, pages))
    _, (_, *ids) = unite([words, *(part.words for part in parts)])
    keys = (np.minimum(own, len(words))[part.keys] for own, part in zip(ids, parts))
    counts = (part.counts for part in parts)
    return NgramArray(
        np.concatenate([np.zeros((0, n), np.int32), *keys]), np.concatenate([np.zeros(0, np.int64), *counts])
    )
