"""Sort, count, sum and merge n-grams that are rows of word ids.

Throughout, `bits` is how many bits the largest id needs, as in `Vocabulary.bits`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.counting.packing import PackedKeys, sort_with_origins
from ngramdb.support.arrays import Ints, first_of_each
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget


class NgramArray(NamedTuple):
    """N-grams of one order, each with a value such as its count."""

    keys: Ints  # word ids, with shape (rows, n)
    values: Ints  # shape (rows,), or (rows, k) where an n-gram has several

    @property
    def size(self) -> int:
        return len(self.keys)

    def pick(self, which: slice | Ints) -> "NgramArray":
        if isinstance(which, slice):
            return NgramArray(self.keys[which], self.values[which])
        return NgramArray(self.keys.take(which, axis=0), self.values.take(which, axis=0))  # far faster than indexing

    def start_of_last_context(self) -> int:
        """In sorted rows, the first that differs from the last one in no more than its last word."""
        return bisect_left(self.keys, self.keys[-1, :-1].tolist(), key=np.ndarray.tolist)


def concatenate(parts: Sequence[NgramArray]) -> NgramArray:
    return parts[0] if len(parts) == 1 else NgramArray(*map(np.concatenate, zip(*parts)))


def count_rows(tables: Sequence[Ints], bits: int) -> Iterator[NgramArray]:
    """Tables of keys, in any order and with repeats, become one run whose values say how often each key occurs.

    >>> (block,) = count_rows([np.array([[2, 1], [1, 3], [2, 1]])], bits=2)
    >>> block.keys.tolist(), block.values.tolist()
    ([[1, 3], [2, 1]], [1, 2])
    """
    if tables[0].shape[1] == 1:
        yield from _count_words(tables, bits)
        return
    packed = PackedKeys(tables, bits)
    packed.numbers.sort()
    for span, firsts in _block_spans(packed.numbers):
        numbers = packed.numbers[span]
        yield NgramArray(packed.unpack(numbers[firsts]), np.diff(firsts, append=len(numbers)))


def _count_words(tables: Sequence[Ints], bits: int) -> Iterator[NgramArray]:
    """Unigrams are counted in an array indexed by id. That needs no sorting, so writing can start sooner."""
    counts = np.zeros(1 << bits, np.int64)
    for table in tables:
        np.add.at(counts, table[:, 0], 1)
    for ids in np.array_split(np.flatnonzero(counts), 1 + len(counts) // Budget.block_rows):
        yield NgramArray(ids.astype(np.int32)[:, None], counts[ids])


def sum_rows(parts: Sequence[NgramArray], bits: int, presorted: bool = False) -> Iterator[NgramArray]:
    """N-grams in any order and with repeats become one run, in which the values of equal keys are summed.

    Set `presorted` if each part is likely to be sorted already. It changes only the speed.
    """
    if not parts:
        return
    packed = PackedKeys([part.keys for part in parts], bits)
    if presorted:  # NumPy's stable sort finds stretches that are in order, and only merges them
        origins = packed.numbers.argsort(kind="stable")
        packed.numbers = packed.numbers[origins]
    else:
        origins, packed.numbers = sort_with_origins(packed.numbers)
    values = np.concatenate([part.values for part in parts])
    for span, firsts in _block_spans(packed.numbers):
        sums = np.add.reduceat(values.take(origins[span], axis=0), firsts)
        yield NgramArray(packed.unpack(packed.numbers[span][firsts]), sums)


def _block_spans(ordered: Ints) -> Iterator[tuple[slice, Ints]]:
    """Cut sorted numbers into a span for each block, never between equal numbers.

    With each span comes the index, within it, of the first of each distinct number: [0, 2] for 5 5 8.
    """
    span_length = 2 * Budget.block_rows  # longer than a block, since repeats will collapse into one row
    start = 0
    while start < len(ordered):
        last_number = ordered[min(start + span_length, len(ordered)) - 1]
        stop = int(ordered.searchsorted(last_number, "right"))
        yield slice(start, stop), np.flatnonzero(first_of_each(ordered[start:stop]))
        start = stop


def distinct_rows(keys: Ints, bits: int) -> tuple[Ints, Ints]:
    """The distinct keys, sorted, and the index among them of each key that was given."""
    packed = PackedKeys([keys], bits)
    numbers = packed.replace_by_ranks()
    return packed.unpack(numbers), packed.numbers


def merge(runs: Sequence[Iterator[NgramArray]], bits: int) -> Iterator[NgramArray]:
    """Merge runs into one, summing the values of equal keys. At most two blocks of each run are in memory."""
    if len(runs) == 1:
        return runs[0]
    return rebatch(_merge_in_rounds(runs, bits))


def _merge_in_rounds(runs: Sequence[Iterator[NgramArray]], bits: int) -> Iterator[NgramArray]:
    """Each round hands on the rows that are safe, because no row that is still unread can come before them.

    A run's buffer has the rows that were read but not handed on. Its unread rows all come after those. So the safe
    rows are those up to the *frontier*, which is the least of the buffers' last keys. Here that is d:

        buffer   safe   left for the next round
        a c f    a c    f
        b d      b d
        c e g    c      e g
    """
    buffers = {run: buffer for run in runs if (buffer := next(run, None)) is not None}
    block_sizes = {run: buffer.size for run, buffer in buffers.items()}
    while buffers:
        frontier = min(buffer.keys[-1].tolist() for buffer in buffers.values())
        safe = []
        for run, buffer in list(buffers.items()):
            if cut := bisect_right(buffer.keys, frontier, key=np.ndarray.tolist):
                safe.append(buffer.pick(slice(cut)))
                buffers[run] = buffer.pick(slice(cut, None))
            # Refill a buffer before it is empty, since a short one would hold the next frontier back.
            if buffers[run].size < block_sizes[run] and (block := next(run, None)) is not None:
                buffers[run] = concatenate([buffers[run], block])
            if not buffers[run].size:
                del buffers[run]
        yield from safe if len(safe) == 1 else sum_rows(safe, bits, presorted=True)


def rebatch(blocks: Iterable[NgramArray]) -> Iterator[NgramArray]:
    """The same rows in the same order, with small blocks joined and empty ones dropped."""
    filled = (block for block in blocks if block.size)
    return map(concatenate, batched(filled, lambda block: block.size, Budget.block_rows // 2))
