"""The one write path. Ingest, add, merge and import all end here, and so do remove and subtract, with a minus sign."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import rebatch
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


class _Rule(NamedTuple):
    """How a change becomes a new count."""

    sign: int
    min_count: int
    stops_at_zero: bool


def upsert(
    transaction: Transaction,
    passes: Iterable[SortedCounts],
    progress: Progress,
    sign: int = 1,
    min_count: int = 1,
    stops_at_zero: bool = False,
) -> None:
    """Add the counts to the store, or with a sign of -1 subtract them.

    What enters is one or more passes. Each gives its n-grams an order at a time, in blocks, sorted by key. No key comes
    twice, even in two passes. What leaves is statements on the transaction's queue: for each pass, those for `ngrams`
    in key order, and then the statistics.

    An n-gram of two or more words that the store did not have is left out if its count would be below `min_count`.
    A count that would fall below zero is an error, unless it `stops_at_zero`.
    """
    complete, at_start, rule = is_complete(transaction.orders), None, _Rule(sign, min_count, stops_at_zero)
    for counts in passes:
        lookup = transaction.lookup(counts.vocabulary)
        # No earlier pass had these keys, so their old counts are those of the start, which are quicker to get.
        at_start = (at_start or lookup).using(counts.vocabulary)
        old_counts = OldCounts(at_start, complete, transaction.budget.new_ngrams)
        _upsert_pass(transaction, counts, old_counts, Statistics(transaction, lookup), progress, rule)
        del counts, lookup, old_counts  # the next pass needs their memory


def _upsert_pass(
    transaction: Transaction,
    counts: SortedCounts,
    old_counts: OldCounts,
    statistics: Statistics,
    progress: Progress,
    rule: _Rule,
) -> None:
    vocabulary, order, appending = counts.vocabulary, transaction.settings.order, old_counts.are_all_zero
    statements = Statements(vocabulary, appending)

    for n in range(1, order + 1):
        blocks, min_count = counts.rows(n), rule.min_count if n > 1 else 1
        if min_count > 1 and appending:
            blocks = rebatch(block.pick(np.flatnonzero(block.values >= min_count)) for block in blocks)
        for keys, change in blocks:
            before = old_counts.of(keys)
            new = before.counts + rule.sign * change
            if rule.stops_at_zero:
                new = np.maximum(new, 0)
            if min_count > 1:
                # A subtraction comes second, after this command has added to the store.
                had = before.counts if rule.sign > 0 else transaction.lookup_at_start(vocabulary).counts(keys)
                new[(had == 0) & (new < min_count)] = 0
            if new.min() > 0:
                transaction.submit(statements.put(ngrams, keys, new))
            else:
                _refuse_negative(transaction, vocabulary, keys[new < 0], rule.sign)
                transaction.submit(statements.put(ngrams, keys[new > 0], new[new > 0]))
                transaction.submit(statements.delete(ngrams, keys[(new == 0) & (before.counts > 0)]))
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


def cannot_subtract(path: Path, what: str = "text") -> StoreError:
    return StoreError(
        f"{path}: rare n-grams were cut off from it, so {what} cannot be subtracted exactly. Count what you want to "
        "keep into a new store. Nothing was changed"
    )


def _refuse_negative(transaction: Transaction, vocabulary: Vocabulary, keys: Ints, sign: int) -> None:
    if not len(keys):
        return
    if sign > 0:  # adding gave a negative count, so the sum wrapped round
        raise too_large(str(transaction.path))
    ngram = " ".join(vocabulary.words.take(keys[0]).to_pylist())
    if transaction.cut.is_cut:
        raise cannot_subtract(transaction.path, f"{ngram!r}")
    raise StoreError(
        f"{transaction.path}: the text holds {ngram!r} more often than the store does, so it was never added. "
        "Give the text exactly as it was counted. Nothing was changed"
    )
