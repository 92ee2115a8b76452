"""Keep the statistics of smoothing in step with the counts, at a cost in proportion to the change.

Each is a function of the `ngrams` table alone, and holds for any table, complete or not (audit.py has them in SQL):

- `repeats` of g is the sum of count(v g) - 1 over the words v, so count(g) - repeats is Kneser-Ney's number of distinct
  words before g. Most n-grams have none, and no row. Those that start with <s> keep their raw count, so never have one.
- `contexts` sums up the followers of each heavy context. A light one has too few to be worth storing.
- `orders` has the counts of counts, from which the discounts follow.

A change moves each adjusted count in two steps: when its own count is written, and when its repeats are.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ngramdb.arrays import Ints, Mask, exact_sum
from ngramdb.budget import Resources
from ngramdb.counting.spill import Tally
from ngramdb.store.bulk import ADJUSTED_COUNT, CONTEXTS, NGRAMS, REPEATS, Bulk, Statement, contexts_of
from ngramdb.store.checksums import Checksums
from ngramdb.store.orders import HEAVY, OrderStatistics


def adjust(counts: Ints, repeats: Ints) -> Ints:
    return np.maximum(counts - repeats, np.minimum(counts, 1))


def summarize(counts: Ints, groups: Ints, size: int) -> Ints:
    """For each of `size` groups: the sum of its counts, and how many of them are 1, 2, and 3 or more."""
    summary = np.bincount(4 * groups + np.minimum(counts, 3), minlength=4 * size).reshape(size, 4)
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, counts)
    summary[:, 0] = totals
    return summary


def _counts_of_counts(counts: Ints) -> Ints:
    return np.bincount(np.minimum(counts, 5), minlength=6)[1:5]


class Statistics:
    """Follows one pass. Call `record` for all its rows, then `write_repeats`, then `write_contexts`."""

    def __init__(self, before: Bulk, order: int, resources: Resources) -> None:
        self._before, self._order, self._start = before, order, before.vocabulary.start
        self._checksums = Checksums(before.vocabulary)
        self.orders = [OrderStatistics()] * order

        def tally() -> Tally:
            return Tally(before.vocabulary.bits, resources.statistics // order, resources.temp_dir)

        # By order. Two columns: the change in repeats, and one more than the new count if it is known.
        self._repeats: dict[int, Tally] = defaultdict(tally)
        self._contexts: dict[int, Tally] = defaultdict(tally)  # changes in the columns of `contexts`

    def record(self, keys: Ints, old: Ints, new: Ints, first: Mask, old_totals: Ints) -> None:
        """Counts went from `old` to `new`. `first` marks where each context starts, and `old_totals` has its sum."""
        n = keys.shape[1]
        often = np.flatnonzero(np.maximum(old, new) > 1)
        frequent = keys.take(often, axis=0)
        repeats = np.zeros(len(keys), np.int64)
        if n < self._order:
            repeats[often] = self._before.get(REPEATS, frequent)[:, 0]
            self._repeats[n].add(frequent, np.stack([np.zeros_like(often), new[often] + 1], axis=1))
        if n > 1:
            change = (np.maximum(new[often], 1) - np.maximum(old[often], 1)) * (frequent[:, 1] != self._start)
            moved = np.flatnonzero(change)
            self._repeats[n - 1].add(frequent[moved, 1:], np.stack([change[moved], np.zeros_like(moved)], axis=1))

        starts = np.flatnonzero(first)
        heavy = np.maximum(old_totals, old_totals + np.add.reduceat(new - old, starts)) >= HEAVY
        heavy[[0, -1]] = True  # these may have more rows in other blocks
        watched = np.flatnonzero(heavy.repeat(np.diff(starts, append=len(keys))))
        self._move(keys, (old, adjust(old, repeats)), (new, adjust(new, repeats)), watched)

        rows = int(np.count_nonzero(new) - np.count_nonzero(old))
        checksum, below = self._checksums.of(keys, new - old)
        self._add(n, OrderStatistics(rows, exact_sum(new - old), checksum=checksum, checksum_below=below))

    def _add(self, n: int, change: OrderStatistics) -> None:
        self.orders[n - 1] = self.orders[n - 1].plus(change)

    def _move(self, keys: Ints, old: tuple[Ints, Ints], new: tuple[Ints, Ints], watched: Ints) -> None:
        """Raw and adjusted counts went from `old` to `new`. Only the `watched` rows can be in heavy contexts."""
        n = keys.shape[1]
        one_start = np.flatnonzero(keys[:, 1] != self._start) if n > 2 else slice(None)
        tallies = [_counts_of_counts(now[one_start]) - _counts_of_counts(was[one_start]) for was, now in zip(old, new)]
        self._add(n, OrderStatistics(0, 0, *np.concatenate(tallies).tolist()))

        contexts, first = contexts_of(keys.take(watched, axis=0))
        groups, size = np.cumsum(first) - 1, len(contexts)
        changes = [
            summarize(now[watched], groups, size) - summarize(was[watched], groups, size) for was, now in zip(old, new)
        ]
        self._contexts[n].add(contexts, np.hstack(changes))

    def write_contexts(self, after: Bulk) -> Iterator[Statement]:
        """`after` must show the counts and repeats as they have been written."""
        for contexts, change in chain.from_iterable(tally.sums() for tally in self._contexts.values()):
            old = after.get(CONTEXTS, contexts)
            stored, new = old[:, 0] > 0, old + change
            if after.connection:  # a context that has just become heavy has earlier rows too
                grown = np.flatnonzero(~stored & (change[:, 0] > 0))
                groups, counts = after.followers(contexts[grown], ("count", ADJUSTED_COUNT))
                new[grown] = np.hstack([summarize(column, groups, len(grown)) for column in counts.T])
            heavy = new[:, 0] >= HEAVY
            yield from after.put(CONTEXTS, contexts[heavy], new[heavy])
            yield from after.delete(CONTEXTS, contexts[stored & ~heavy])

    def write_repeats(self) -> Iterator[Statement]:
        for rows in chain.from_iterable(tally.sums() for tally in self._repeats.values()):
            keys, values = rows.pick(np.flatnonzero(rows.values[:, 0]))
            counts = values[:, 1] - 1
            unknown = np.flatnonzero(counts < 0)  # unchanged, or too small for repeats to matter
            counts[unknown] = self._before.get(NGRAMS, keys[unknown])[:, 0]
            old = self._before.get(REPEATS, keys)[:, 0]
            new = old + values[:, 0]
            self._move(keys, (counts, adjust(counts, old)), (counts, adjust(counts, new)), np.arange(len(keys)))
            yield from self._before.put(REPEATS, keys[new > 0], new[new > 0])
            yield from self._before.delete(REPEATS, keys[(new <= 0) & (old > 0)])
