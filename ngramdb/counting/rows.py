"""Sort, count, sum and merge n-grams that are rows of word ids."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Ints, first_of_each
from ngramdb.budget import Budget


class NgramArray(NamedTuple):
    keys: Ints  # a row of ids for each n-gram
    values: Ints  # a number, or a row of them, for each n-gram

    @property
    def size(self) -> int:
        return len(self.keys)

    def pick(self, which: slice | Ints) -> "NgramArray":
        return NgramArray(self.keys[which], self.values[which])


def concatenate(parts: Sequence[NgramArray]) -> NgramArray:
    return parts[0] if len(parts) == 1 else NgramArray(*map(np.concatenate, zip(*parts)))


class _Packed:
    """Each row of ids as one integer that sorts as the row does, since NumPy sorts integers very fast.

    When the next id would not fit, the ids so far give way to their rank among all the rows.
    """

    def __init__(self, tables: Sequence[Ints], bits: int) -> None:
        self.bits, self.width = bits, tables[0].shape[1]
        self.numbers = np.zeros(sum(map(len, tables)), np.int64)
        self._ranked: dict[int, Ints] = {}  # by the count of ids that were ranked
        parts = np.split(self.numbers, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
        done = min(self.width, 63 // bits)
        if done < self.width:  # rank no more ids than it takes to make room, since shorter numbers rank faster
            done = min(done, max(self.width - (63 - len(self.numbers).bit_length()) // bits, 1))
        self._append(parts, tables, range(done))
        while done < self.width:
            self._ranked[done] = self._rank()
            free = (63 - len(self._ranked[done]).bit_length()) // bits
            self._append(parts, tables, range(done, min(done + free, self.width)))
            done += free

    def _append(self, parts: list[Ints], tables: Sequence[Ints], columns: range) -> None:
        for part, table in zip(parts, tables):
            for column in columns:
                part <<= self.bits
                part |= table[:, column]

    def _rank(self) -> Ints:
        by_rank, ordered = _sorted(self.numbers)
        first = first_of_each(ordered)
        distinct = ordered[first]
        first[:1] = False
        self.numbers[by_rank] = np.cumsum(first, out=ordered)
        return distinct

    def unpack(self, numbers: Ints) -> Ints:
        keys = np.empty((len(numbers), self.width), np.int32)
        for column in reversed(range(self.width)):
            keys[:, column] = numbers & ((1 << self.bits) - 1)
            numbers = numbers >> self.bits
            if column in self._ranked:
                numbers = self._ranked[column][numbers]
        return keys


def _sorted(numbers: Ints) -> tuple[Ints, Ints]:
    """Where the numbers are in sorted order, and the numbers in that order.

    NumPy's sort is ten times as fast as its argsort. So this is a radix sort whose digits carry their positions.
    """
    position_bits = len(numbers).bit_length()
    digit_bits, positions = 63 - position_bits, np.arange(len(numbers), dtype=np.uint32)
    by_rank, digits = positions, np.empty_like(numbers)
    shifts = range(0, int(numbers.max(initial=1)).bit_length(), digit_bits)
    for shift in shifts:
        np.right_shift(numbers[by_rank] if shift else numbers, shift, out=digits)
        digits &= (1 << digit_bits) - 1
        digits <<= position_bits
        digits |= positions
        digits.sort()
        moves = digits.astype(np.uint32)
        moves &= (1 << position_bits) - 1
        by_rank = by_rank[moves] if shift else moves
    if len(shifts) == 1:
        return by_rank, np.right_shift(digits, position_bits, out=digits)
    del digits
    return by_rank, numbers[by_rank]


def _blocks_of(ordered: Ints) -> Iterator[tuple[slice, Ints]]:
    """Spans of a sorted array that keep equal numbers together, and where in each a new number starts."""
    start = 0
    while start < len(ordered):
        stop = int(ordered.searchsorted(ordered[min(start + 2 * Budget.block_rows, len(ordered)) - 1], "right"))
        yield slice(start, stop), np.flatnonzero(first_of_each(ordered[start:stop]))
        start = stop


def count_rows(tables: Sequence[Ints], bits: int) -> Iterator[NgramArray]:
    """The distinct rows of the tables, in order, with how often each occurs."""
    if tables[0].shape[1] == 1:  # single words need no sorting, which lets the writer start sooner
        counts = np.zeros(1 << bits, np.int64)
        for table in tables:
            np.add.at(counts, table[:, 0], 1)
        for ids in np.array_split(np.flatnonzero(counts), 1 + (1 << bits) // Budget.block_rows):
            yield NgramArray(ids.astype(np.int32)[:, None], counts[ids])
        return
    packed = _Packed(tables, bits)
    packed.numbers.sort()
    for span, firsts in _blocks_of(packed.numbers):
        yield NgramArray(packed.unpack(packed.numbers[span][firsts]), np.diff(firsts, append=span.stop - span.start))


def sum_rows(parts: Sequence[NgramArray], bits: int, presorted: bool = False) -> Iterator[NgramArray]:
    """The distinct keys, in order, with their values summed. `presorted` hints that each part is in order."""
    if not parts:
        return
    packed = _Packed([part.keys for part in parts], bits)
    if presorted:  # the stable sort merges runs
        by_rank = packed.numbers.argsort(kind="stable")
        packed.numbers = packed.numbers[by_rank]
    else:
        by_rank, packed.numbers = _sorted(packed.numbers)
    values = np.concatenate([part.values for part in parts])
    for span, firsts in _blocks_of(packed.numbers):
        sums = np.add.reduceat(values.take(by_rank[span], axis=0), firsts)
        yield NgramArray(packed.unpack(packed.numbers[span][firsts]), sums)


def distinct_rows(keys: Ints, bits: int) -> tuple[Ints, Ints]:
    """The distinct rows in order, and where each row is among them."""
    packed = _Packed([keys], bits)
    numbers, positions = np.unique(packed.numbers, return_inverse=True)
    return packed.unpack(numbers), positions


def position_after(keys: Ints, key: list[int]) -> int:
    """How many of the sorted keys are at or before this one."""
    return bisect_right(keys, key, key=np.ndarray.tolist)


def merge(runs: Sequence[Iterator[NgramArray]], bits: int) -> Iterator[NgramArray]:
    """Merge sorted runs into one in which each key stands once. At most two blocks of each run are in memory."""
    if len(runs) == 1:
        return runs[0]
    return rebatch(_merge(runs, bits))


def _merge(runs: Sequence[Iterator[NgramArray]], bits: int) -> Iterator[NgramArray]:
    heads = {run: head for run in runs if (head := next(run, None)) is not None}
    wanted = {run: head.size for run, head in heads.items()}
    while heads:
        frontier = min(head.keys[-1].tolist() for head in heads.values())  # no run has more rows before this
        ready = []
        for run, head in list(heads.items()):
            cut = position_after(head.keys, frontier)
            if cut:
                ready.append(head.pick(slice(cut)))
                heads[run] = head.pick(slice(cut, None))
            if heads[run].size < wanted[run] and (more := next(run, None)) is not None:
                heads[run] = concatenate([heads[run], more])
            if not heads[run].size:
                del heads[run]
        yield from ready if len(ready) == 1 else sum_rows(ready, bits, presorted=True)


def rebatch(blocks: Iterable[NgramArray]) -> Iterator[NgramArray]:
    """Join small blocks, and drop empty ones."""
    waiting, size = [], 0
    for block in blocks:
        waiting.append(block)
        size += block.size
        if size >= Budget.block_rows // 2:
            yield concatenate(waiting)
            waiting, size = [], 0
    if size:
        yield concatenate(waiting)
