"""The one write path. Ingest, add, merge and import all end here, and so do remove and subtract, with a minus sign."""

from collections.abc import Iterable

from ngramdb.counting.segments import SortedCounts
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import StoreError
from ngramdb.settings import MAX_COUNT, Progress
from ngramdb.store.read.orders import is_complete
from ngramdb.store.tables import ngrams
from ngramdb.store.write.old_counts import OldCounts
from ngramdb.store.write.statements import Statements
from ngramdb.store.write.statistics import Statistics
from ngramdb.store.write.transaction import Transaction
from ngramdb.support.arrays import Ints


def upsert(transaction: Transaction, passes: Iterable[SortedCounts], progress: Progress, sign: int = 1) -> None:
    """Add the counts to the store, or with a sign of -1 subtract them.

    What enters is one or more passes. Each gives its n-grams an order at a time, in blocks, sorted by key. No key comes
    twice, even in two passes. What leaves is statements on the transaction's queue: for each pass, those for `ngrams`
    in key order, and then the statistics.
    """
    complete, at_start = is_complete(transaction.orders), None
    for counts in passes:
        lookup = transaction.lookup(counts.vocabulary)
        # No earlier pass had these keys, so their old counts are those of the start, which are quicker to get.
        at_start = (at_start or lookup).using(counts.vocabulary)
        old_counts = OldCounts(at_start, complete, transaction.budget.new_ngrams)
        _upsert_pass(transaction, counts, old_counts, Statistics(transaction, lookup), progress, sign)
        del counts, lookup, old_counts  # the next pass needs their memory


def _upsert_pass(
    transaction: Transaction,
    counts: SortedCounts,
    old_counts: OldCounts,
    statistics: Statistics,
    progress: Progress,
    sign: int,
) -> None:
    vocabulary, order, appending = counts.vocabulary, transaction.settings.order, old_counts.are_all_zero
    statements = Statements(vocabulary, appending)

    for n in range(1, order + 1):
        for keys, change in counts.rows(n):
            before = old_counts.of(keys)
            new = before.counts + sign * change
            if new.min() > 0:
                transaction.submit(statements.put(ngrams, keys, new))
            else:
                _refuse_negative(transaction, vocabulary, keys[new < 0], sign)
                transaction.submit(statements.put(ngrams, keys[new > 0], new[new > 0]))
                transaction.submit(statements.delete(ngrams, keys[new == 0]))
            statistics.record(keys, before, new)
            orders_done = n - 1 + keys[-1, 0] / len(vocabulary)
            progress("Writing", (orders_done / order) ** 2)  # squared, since higher orders have more rows
        share_changed = abs(statistics.changes[n - 1].total) / (transaction.orders[n - 1].total or 1)
        statements = Statements(vocabulary, appending, share_changed)

    statistics.finish(statements)
    if any(row.total > MAX_COUNT for row in transaction.orders):
        raise too_large(str(transaction.path))


def too_large(name: str) -> StoreError:
    return StoreError(
        f"{name}: an order's counts would sum to over {MAX_COUNT:,}. Scale them down. Nothing was changed"
    )


def _refuse_negative(transaction: Transaction, vocabulary: Vocabulary, keys: Ints, sign: int) -> None:
    if not len(keys):
        return
    if sign > 0:  # adding gave a negative count, so the sum wrapped round
        raise too_large(str(transaction.path))
    ngram = " ".join(vocabulary.words.take(keys[0]).to_pylist())
    raise StoreError(
        f"{transaction.path}: the text holds {ngram!r} more often than the store does, so it was never added. "
        "Give the text exactly as it was counted. Nothing was changed"
    )
