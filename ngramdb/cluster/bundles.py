"""The counts that workers exchange, and how much of them one task may handle."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import NgramArray, concatenate
from ngramdb.counting.segments import Batch, CountedNgrams, Segment
from ngramdb.counting.vocabulary import only_used
from ngramdb.support.arrays import Strings
from ngramdb.support.budget import Budget

Key = tuple[int | str, ...]
"""An n-gram's order and then its words. Such keys sort as the rows of a store do."""

SAMPLES_IN_A_TASK = 128  # the most rows that one task sums are about so many times those that a sample stands for


@dataclass(frozen=True)
class TaskBudget(Budget):
    """`memory` is for one task. A rerun must give the same result, so no share depends on the machine."""

    order: int

    @property
    def counting(self) -> int:
        """It is small, since the counts of all orders are then held at once."""
        return self.memory // (5 * max(self.order, 3))

    @property
    def batch_characters(self) -> int:
        return min(self.counting // 30, self.most_batch_characters)

    @property
    def assignment_bytes(self) -> int:
        """About the text that fills one segment."""
        return self.counting // 8

    @property
    def rows_a_sample(self) -> int:
        bytes_to_sum_a_row = 90 + 12 * self.order
        return max(self.memory // (3 * bytes_to_sum_a_row * SAMPLES_IN_A_TASK), 1)


class Bundle(NamedTuple):
    words: Strings  # by id, sorted
    runs: dict[int, NgramArray]  # by order; none is empty

    @classmethod
    def of(cls, segment: Segment) -> "Bundle":
        blocks = ((n, list(segment.rows(n))) for n in range(1, segment.order + 1))
        return cls(segment.words, {n: concatenate(some) for n, some in blocks if some})

    @classmethod
    def sum_of(cls, bundles: Sequence["Bundle"], order: int) -> "Bundle":
        batches: list[Batch] = [CountedNgrams(each.words, *run) for each in bundles for run in each.runs.values()]
        return cls.of(Segment(batches, order))

    def rows(self, n: int, part: slice) -> list[NgramArray]:
        return [self.runs[n]][part] if n in self.runs else []

    def key_at(self, n: int, row: int) -> Key:
        return n, *self.words.take(self.runs[n].keys[row]).to_pylist()

    def samples(self, rows_a_sample: int, seed: Sequence[int]) -> list[Key]:
        """Random keys, in order. Evenly spaced ones would be nearly the same in all bundles."""
        random = np.random.default_rng(seed)
        drawn = {
            n: random.integers(run.size, size=random.poisson(run.size / rows_a_sample)) for n, run in self.runs.items()
        }
        return [self.key_at(n, row) for n, rows in drawn.items() for row in np.unique(rows)]

    def between(self, low: Key, high: Key) -> "Bundle":
        """The rows from `low` up to `high`, without the latter."""

        def rows_before(n: int, key: Key) -> int:
            size = self.runs[n].size
            return (
                bisect_left(range(size), key, key=lambda row: self.key_at(n, row))
                if key[0] == n
                else size * (key > (n,))
            )

        return self.with_runs(
            {n: run.pick(slice(rows_before(n, low), rows_before(n, high))) for n, run in self.runs.items()}
        )

    def with_runs(self, runs: dict[int, NgramArray]) -> "Bundle":
        """A bundle of some of the rows. It has only the words that they use, and shares no memory with this one."""
        words, new_ids = only_used(self.words, [run.keys for run in runs.values()])
        runs = {n: NgramArray(new_ids.take(keys), counts.copy()) for n, (keys, counts) in runs.items() if len(keys)}
        return Bundle(words, runs)
