"""The one write path: a signed, sorted stream of counts becomes statements on the counts and their statistics."""

from collections.abc import Iterable

from ngramdb.arrays import Ints, frugal_memory
from ngramdb.counting.counter import SortedCounts
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import StoreError
from ngramdb.settings import MAX_COUNT
from ngramdb.store.bulk import NGRAMS, Bulk
from ngramdb.store.old_counts import OldCounts
from ngramdb.store.orders import is_complete
from ngramdb.store.statistics import Statistics
from ngramdb.store.transaction import Transaction


def apply(transaction: Transaction, passes: Iterable[SortedCounts], sign: int = 1) -> None:
    """Add the counts, or with a sign of -1 subtract them."""
    with frugal_memory():
        for counts in passes:
            _apply_pass(transaction, counts, sign)
            del counts  # the next pass needs its memory


def _apply_pass(transaction: Transaction, counts: SortedCounts, sign: int) -> None:
    vocabulary, order = counts.vocabulary, transaction.settings.order
    before = Bulk(vocabulary, transaction.before_pass())
    statistics = Statistics(before, order, transaction.resources)
    old_counts = OldCounts(before, is_complete(transaction.orders), transaction.resources.memory // 64)

    for n in range(1, order + 1):
        old_counts.next_order()
        for keys, change in counts.rows(n):
            old, first, old_totals = old_counts.of(keys)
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
        before.expect_share(abs(statistics.orders[n - 1].total) / (transaction.orders[n - 1].total or 1))
    # Coming back to a page later in a transaction makes SQLite rewrite its log from there, so each table has one turn.
    transaction.submit(statistics.write_repeats())
    transaction.submit(statistics.write_contexts(Bulk(vocabulary, before.connection and transaction.flush())))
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
