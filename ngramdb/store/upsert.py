"""The one write path: a signed, sorted stream of counts becomes statements on the counts and their statistics."""

from collections.abc import Iterable

import numpy as np

from ngramdb.arrays import Ints, frugal_memory
from ngramdb.counting.counter import Counts
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import StoreError
from ngramdb.settings import MAX_COUNT
from ngramdb.store.bulk import NGRAMS, Bulk, contexts_of
from ngramdb.store.statistics import Statistics
from ngramdb.store.transaction import Transaction


def apply(transaction: Transaction, passes: Iterable[Counts], sign: int = 1) -> None:
    """Add the counts, or with a sign of -1 subtract them."""
    with frugal_memory():
        for counts in passes:
            _apply_pass(transaction, counts, sign)
            del counts  # the next pass needs its memory


def _apply_pass(transaction: Transaction, counts: Counts, sign: int) -> None:
    vocabulary, order = counts.vocabulary, transaction.settings.order
    before = Bulk(vocabulary, transaction.before_pass())
    statistics = Statistics(before, order, transaction.resources)

    def written() -> Bulk:
        return Bulk(vocabulary, before.connection and transaction.flush())

    for n in range(1, order + 1):
        for keys, change in counts.rows(n):
            contexts, first = contexts_of(keys)
            old_totals = before.totals(contexts)
            old = np.zeros(len(keys), np.int64)
            if old_totals.any():
                in_known_context = np.flatnonzero(old_totals[np.cumsum(first) - 1])
                old[in_known_context] = before.get(NGRAMS, keys.take(in_known_context, axis=0))[:, 0]
            new = old + sign * change
            if new.min() > 0:
                transaction.submit(before.put(NGRAMS, keys, new))
            else:
                _refuse_negative(transaction, vocabulary, keys[new < 0], sign)
                transaction.submit(before.put(NGRAMS, keys[new > 0], new[new > 0]))
                transaction.submit(before.delete(NGRAMS, keys[new == 0]))
            statistics.record(keys, old, new, first, old_totals)
            # Higher orders have more rows.
            transaction.resources.progress("Writing", ((n - 1 + keys[-1, 0] / len(vocabulary)) / order) ** 2)
        if n > 1:
            transaction.submit(statistics.finish(n - 1, written))
    transaction.submit(statistics.finish(order, written))
    transaction.orders = [old.plus(change) for old, change in zip(transaction.orders, statistics.orders)]
    if any(row.total > MAX_COUNT for row in transaction.orders):
        raise too_large(str(transaction.path))


def too_large(name: str) -> StoreError:
    return StoreError(
        f"{name}: an order's counts would sum to over {MAX_COUNT:,}. Scale them down. Nothing was changed"
    )


def _refuse_negative(transaction: Transaction, vocabulary: Vocabulary, keys: Ints, sign: int) -> None:
    if not len(keys):
        return
    if sign > 0:  # the sum wrapped round
        raise too_large(str(transaction.path))
    ngram = " ".join(vocabulary.words.take(keys[0]).to_pylist())
    raise StoreError(
        f"{transaction.path}: the text holds {ngram!r} more often than the store does, so it was never added. "
        "Give the text exactly as it was counted. Nothing was changed"
    )
