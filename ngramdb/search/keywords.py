"""The n-grams that set each of two stores apart from the other, or some documents apart from the rest."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import ModelError, StoreError, UsageError
from ngramdb.kept.part import part_of
from ngramdb.query import order_or_default
from ngramdb.search.measures import log_likelihood
from ngramdb.search.ranking import best_ngrams
from ngramdb.search.scope import Scope
from ngramdb.settings import AnyPath
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import read_orders, total_count
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints

_ABSENT = 0.5  # stands for a count of 0, so that a ratio is finite


class Keyword(NamedTuple):
    ngram: str
    score: float  # log-likelihood, negative where the n-gram is typical of the other store
    log_ratio: float  # log2 of its relative frequency here over that in the other store
    count: int  # type: ignore[assignment]
    other_count: int
    typical_of: str


class _Side(NamedTuple):
    """One of the two texts."""

    name: str
    counted: Connection
    total: float  # how many n-grams it has, of the order that is compared
    scope: Scope
    is_rest: bool = False  # whether `counted` has the other side's counts too


class Limits(NamedTuple):
    order: int
    k: int | None
    min_count: int
    min_documents: int | None


def compare(scope: Scope, other: AnyPath | None, limits: Limits) -> Iterator[Keyword]:
    """The k most typical of the scope, then the k most typical of the other store, or of the other documents."""
    if (other is None) != bool(scope.selection.conditions):
        raise UsageError("give another store to compare with, or --where to set some documents against the rest")
    if other is None:
        return _with_the_rest(scope, limits)
    with closing(Store(other)) as store:
        return _with_store(scope, store, limits)


def _with_store(scope: Scope, other: Store, limits: Limits) -> Iterator[Keyword]:
    store = scope.store
    if reason := store.settings.text_mismatch(other.settings):
        raise StoreError(f"cannot compare {store.path} with {other.path}: {reason}. Ingest both with the same settings")
    names = (store.title, other.title) if store.title != other.title else (str(store.path), str(other.path))
    with store.snapshot() as here, other.snapshot() as there:
        ours = _Side(names[0], here, _total(store, here, limits.order), scope)
        theirs = _Side(names[1], there, _total(other, there, limits.order), scope._replace(store=other))
        return chain(_typical(ours, theirs, 1, limits), _typical(theirs, ours, -1, limits))


def _with_the_rest(scope: Scope, limits: Limits) -> Iterator[Keyword]:
    """Only the selected documents are counted again."""
    store, selection, _, budget = scope
    with store.snapshot() as whole:
        total, others = _total(store, whole, limits.order), selection._replace(inverse=True)
        part = part_of(store, whole, selection, limits.order, budget)
        with part.snapshot() as selected:
            if not 0 < (own := read_orders(selected, 1)[0].total) < total:
                how_much = "all" if own else "none"
                raise ModelError(f"{store.path}: {how_much} of its text meets {selection}. Choose a part with --where")
            ours = _Side(str(selection), selected, own, scope)
            rest = _Side(str(others), whole, total - own, scope._replace(selection=others), is_rest=True)
            return chain(_typical(ours, rest, 1, limits), _typical(rest, ours, -1, limits))


def _total(store: Store, connection: Connection, order: int) -> float:
    orders = read_orders(connection, order_or_default(store, order))
    if not orders[-1].total:
        raise ModelError(f"{store.path}: it has no counts of order {order}. Ingest some text, or give another --order")
    return float(total_count(orders))


def _typical(side: _Side, other: _Side, sign: int, limits: Limits) -> Iterable[Keyword]:
    """The n-grams that `side` uses most markedly more than `other`. `sign` is -1 if it is the second of the two."""

    def keyness(counts: Floats, elsewhere: Ints | float = 0) -> Floats:
        """An n-gram scores best if the other side lacks it, so with no `elsewhere` this is also the ceiling."""
        scores = log_likelihood(counts, counts + elsewhere, np.array(side.total, float), side.total + other.total)
        return np.where(scores > 0, scores, np.nan)

    def score(least: int, vocabulary: Vocabulary, keys: Ints, counts: Ints) -> dict[str, Any]:
        elsewhere = Lookup(vocabulary, other.counted).counts(keys)
        counts, elsewhere = counts - elsewhere * side.is_rest, elsewhere - counts * other.is_rest
        scores = np.where(counts >= least, keyness(counts.astype(float), elsewhere), np.nan)
        return {"count": counts, "score": scores, "elsewhere": elsewhere}

    def keyword(ngram: str, score: float, count: int, elsewhere: int) -> Keyword:
        ratio = (max(count, _ABSENT) / side.total) / (max(elsewhere, _ABSENT) / other.total)
        first, second = (count, elsewhere) if sign > 0 else (elsewhere, count)
        return Keyword(ngram, sign * score, sign * math.log2(ratio), first, second, side.name)

    def ask(k: int | None, least: int) -> Iterable[Keyword]:
        rows = best_ngrams(side.counted, limits.order, k, least, side.scope.wanted, partial(score, least), keyness)
        return (keyword(**row) for row in rows)

    count_field = "count" if sign > 0 else "other_count"
    rows = iter(side.scope.listed(ask, limits.k, limits.min_count, limits.min_documents, count_field=count_field))
    return chain(list(islice(rows, 1)), rows)  # the first row needs the connections, which are about to be closed
