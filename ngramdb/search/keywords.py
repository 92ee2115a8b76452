"""The n-grams that set each of two stores apart from the other."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import ModelError, StoreError, at_least
from ngramdb.query import order_or_default
from ngramdb.search.measures import log_likelihood
from ngramdb.search.ranking import best_ngrams
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import read_orders, total_count
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints
from ngramdb.tokens.word_filter import WordFilter

_ABSENT = 0.5  # stands for a count of 0, so that a ratio is finite


class Keyword(NamedTuple):
    ngram: str
    score: float  # log-likelihood, negative where the n-gram is typical of the other store
    log_ratio: float  # log2 of its relative frequency here over that in the other store
    count: int  # type: ignore[assignment]
    other_count: int
    typical_of: str


class _Side(NamedTuple):
    """One of the two stores."""

    connection: Connection
    total: float  # how many n-grams its text had, of the order that is compared


def compare(
    store: Store, other: Store, order: int, min_count: int, k: int | None, wanted: WordFilter
) -> Iterator[Keyword]:
    """The k most typical of `store`, then the k most typical of `other`."""
    at_least(1, min_count=min_count)
    if reason := store.settings.text_mismatch(other.settings):
        raise StoreError(f"cannot compare {store.path} with {other.path}: {reason}. Ingest both with the same settings")
    with store.snapshot() as here, other.snapshot() as there:
        ours, theirs = _side(store, here, order), _side(other, there, order)
        our_rows = _typical(ours, theirs, order, min_count, k, wanted)
        their_rows = _typical(theirs, ours, order, min_count, k, wanted)

    def keyword(ngram: str, score: float, count: int, other_count: int) -> Keyword:
        ratio = (max(count, _ABSENT) / ours.total) / (max(other_count, _ABSENT) / theirs.total)
        names = (store.path.name, other.path.name) if store.path.name != other.path.name else (store.path, other.path)
        return Keyword(ngram, score, math.log2(ratio), count, other_count, str(names[score < 0]))

    return chain(
        (keyword(row["ngram"], row["score"], row["count"], row["elsewhere"]) for row in our_rows),
        (keyword(row["ngram"], -row["score"], row["elsewhere"], row["count"]) for row in their_rows),
    )


def _side(store: Store, connection: Connection, order: int) -> _Side:
    orders = read_orders(connection, order_or_default(store, order))
    if not orders[-1].total:
        raise ModelError(f"{store.path}: it has no counts of order {order}. Ingest some text, or give another --order")
    return _Side(connection, float(total_count(orders)))


def _typical(
    side: _Side, other: _Side, n: int, min_count: int, k: int | None, wanted: WordFilter
) -> Iterable[dict[str, Any]]:
    """The k n-grams that `side` uses most markedly more than `other`. `elsewhere` is their count in `other`."""

    def keyness(counts: Floats, elsewhere: Ints | float = 0) -> Floats:
        """An n-gram scores best if the other store lacks it, so with no `elsewhere` this is also the ceiling."""
        scores = log_likelihood(counts, counts + elsewhere, np.array(side.total, float), side.total + other.total)
        return np.where(scores > 0, scores, np.nan)

    def score(vocabulary: Vocabulary, keys: Ints, counts: Ints) -> dict[str, Any]:
        elsewhere = Lookup(vocabulary, other.connection).counts(keys)
        return {"score": keyness(counts.astype(float), elsewhere), "elsewhere": elsewhere}

    return best_ngrams(side.connection, n, k, min_count, wanted, score, keyness)
