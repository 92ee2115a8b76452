"""Keep the statistics of smoothing in step with the counts, at a cost in proportion to the change.

Each statistic depends on the `ngrams` table alone, complete or not. changes/audit.py defines them again in SQL.

- `repeats` of an n-gram g is the sum of count(v g) - 1 over the words v. So count(g) - repeats is the number of
  distinct words before g, which is Kneser-Ney's adjusted count. Most n-grams have no repeats, and no row. Those that
  start with <s> keep their raw count, so they never have one.
- `contexts` sums up the followers of each heavy context. A light one has too few to be worth storing.
- `orders` has the counts of counts, from which Kneser-Ney's discounts follow.

A change moves each adjusted count in two steps: once when its own count is written, and once when its repeats are.
"""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import NgramArray
from ngramdb.counting.spill import Tally
from ngramdb.store import tables
from ngramdb.store.checksums import Checksums
from ngramdb.store.json_keys import contexts_of
from ngramdb.store.read.followers import counts_of_counts, summarize
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import OrderStatistics
from ngramdb.store.tables import HEAVY
from ngramdb.store.write.old_counts import Before
from ngramdb.store.write.statements import Statements
from ngramdb.store.write.transaction import Transaction
from ngramdb.support.arrays import Ints, exact_sum

# The columns of a pending change to `repeats`. They include the n-gram's new count, if known, to save a look-up.
_CHANGE, _NEW_COUNT, _COUNT_IS_KNOWN = range(3)
_TOTAL = 0  # the column of a context's summary


class _Both(NamedTuple):
    """The raw and the adjusted counts of some n-grams, in the order of the columns of `contexts` and `orders`."""

    raw: Ints
    adjusted: Ints

    @classmethod
    def of(cls, counts: Ints, repeats: Ints) -> "_Both":
        return cls(counts, np.maximum(counts - repeats, np.minimum(counts, 1)))


class Statistics:
    """Follows one pass. `record` each block of n-grams that it changes, and then `finish`."""

    def __init__(self, transaction: Transaction, lookup: Lookup) -> None:
        """`lookup` shows the store as it was before the pass."""
        self._transaction, self._lookup, self._start = transaction, lookup, lookup.vocabulary.start
        self._checksums = Checksums(lookup.vocabulary.words)
        order, budget = transaction.settings.order, transaction.budget
        self.changes = [OrderStatistics()] * order  # what the pass has added to each order so far

        def tally() -> Tally:
            return Tally(lookup.vocabulary.bits, budget.statistics // order, budget.temp_dir)

        # The changes to these two tables wait until the end of the pass, and are summed by order and key.
        self._repeats: dict[int, Tally] = defaultdict(tally)
        self._contexts: dict[int, Tally] = defaultdict(tally)

    def record(self, keys: Ints, before: Before, new: Ints) -> None:
        """Note that the counts of a sorted block of n-grams have become `new`."""
        old = before.counts
        repeats = self._note_repeats(keys, old, new)

        starts = np.flatnonzero(before.starts_context)
        new_totals = before.totals + np.add.reduceat(new - old, starts)
        may_be_heavy = np.maximum(before.totals, new_totals) >= HEAVY
        may_be_heavy[[0, -1]] = True  # the first and the last context may have more rows in other blocks
        rows_by_context = np.diff(starts, append=len(keys))
        watched = np.flatnonzero(may_be_heavy.repeat(rows_by_context))
        self._note_move(keys, _Both.of(old, repeats), _Both.of(new, repeats), watched)

        rows = int(np.count_nonzero(new) - np.count_nonzero(old))
        checksum, below = self._checksums.of(keys, new - old)
        self._add(keys, OrderStatistics(rows, exact_sum(new - old), checksum=checksum, checksum_below=below))

    def finish(self, statements: Statements) -> None:
        """Write the three tables. Each is written in one go, since SQLite logs a page again if we return to it."""
        transaction = self._transaction
        for pending in chain.from_iterable(map(Tally.sums, self._repeats.values())):
            self._write_repeats(pending, statements)
        now = self._lookup if self._lookup.is_empty else transaction.lookup(self._lookup.vocabulary)
        for pending in chain.from_iterable(map(Tally.sums, self._contexts.values())):
            self._write_contexts(pending, now, statements)
        transaction.orders = [old.plus(change) for old, change in zip(transaction.orders, self.changes)]

    def _note_repeats(self, keys: Ints, old: Ints, new: Ints) -> Ints:
        """Note how the block changes the repeats of the order below, and return the block's own repeats so far."""
        n = keys.shape[1]
        repeated = np.flatnonzero(np.maximum(old, new) > 1)  # other rows neither have repeats nor cause any
        keys, old, new, repeats = keys.take(repeated, axis=0), old[repeated], new[repeated], np.zeros_like(old)
        if n < len(self.changes):
            repeats[repeated] = self._lookup.repeats(keys)
            pending = np.zeros((len(keys), 3), np.int64)
            pending[:, _NEW_COUNT], pending[:, _COUNT_IS_KNOWN] = new, 1
            self._repeats[n].add(keys, pending)
        if n > 1:
            change = np.maximum(new, 1) - np.maximum(old, 1)
            changed = np.flatnonzero((change != 0) & (keys[:, 1] != self._start))
            pending = np.zeros((len(changed), 3), np.int64)
            pending[:, _CHANGE] = change[changed]
            self._repeats[n - 1].add(keys[changed, 1:], pending)
        return repeats

    def _note_move(self, keys: Ints, old: _Both, new: _Both, watched: Ints) -> None:
        """Note counts that went from `old` to `new`. Only the `watched` rows can be in heavy contexts."""
        n = keys.shape[1]
        one_start = keys[:, 1] != self._start if n > 2 and (keys[:, 1] == self._start).any() else slice(None)
        tallies = [
            np.subtract(counts_of_counts(now[one_start]), counts_of_counts(was[one_start]))
            for was, now in zip(old, new)
        ]
        self._add(keys, OrderStatistics(0, 0, *np.concatenate(tallies).tolist()))

        contexts, starts_context = contexts_of(keys.take(watched, axis=0))
        groups, size = np.cumsum(starts_context, dtype=np.int64) - 1, len(contexts)
        changes = [
            summarize(now[watched], groups, size) - summarize(was[watched], groups, size) for was, now in zip(old, new)
        ]
        self._contexts[n].add(contexts, np.hstack(changes))

    def _add(self, keys: Ints, change: OrderStatistics) -> None:
        n = keys.shape[1]
        self.changes[n - 1] = self.changes[n - 1].plus(change)

    def _write_repeats(self, pending: NgramArray, statements: Statements) -> None:
        keys, values = pending.pick(np.flatnonzero(pending.values[:, _CHANGE]))
        counts = values[:, _NEW_COUNT]
        unknown = np.flatnonzero(values[:, _COUNT_IS_KNOWN] == 0)  # unchanged, or too small for repeats to matter
        counts[unknown] = self._lookup.counts(keys[unknown])
        old = self._lookup.repeats(keys)
        new = old + values[:, _CHANGE]
        self._note_move(keys, _Both.of(counts, old), _Both.of(counts, new), np.arange(len(keys), dtype=np.int64))
        self._transaction.submit(statements.put(tables.repeats, keys[new > 0], new[new > 0]))
        self._transaction.submit(statements.delete(tables.repeats, keys[(new <= 0) & (old > 0)]))

    def _write_contexts(self, pending: NgramArray, now: Lookup, statements: Statements) -> None:
        """`now` shows the counts and the repeats that this pass has written, unless the store was empty before it."""
        contexts, change = pending
        old = now.stored_summaries(contexts, (*tables.SUMMARY, *tables.ADJUSTED_SUMMARY))
        was_stored, new = old[:, _TOTAL] > 0, old + change
        if not now.is_empty:  # a context that has just become heavy has earlier rows too, so sum them all afresh
            grown = np.flatnonzero(~was_stored & (change[:, _TOTAL] > 0))
            groups, counts = now.followers(contexts[grown], False, True)
            new[grown] = np.hstack([summarize(column, groups, len(grown)) for column in counts.T])
        heavy = new[:, _TOTAL] >= HEAVY
        self._transaction.submit(statements.put(tables.contexts, contexts[heavy], new[heavy]))
        self._transaction.submit(statements.delete(tables.contexts, contexts[was_stored & ~heavy]))
