"""Pack each key into one integer, since NumPy sorts integers far faster than it sorts rows."""

from collections.abc import Sequence

import numpy as np

from ngramdb.support.arrays import Ints, first_of_each

_USABLE_BITS = 63  # of an int64, without its sign


class PackedKeys:
    """Keys as `numbers` that sort as the keys do, and are equal only where the keys are.

    The ids of a key stand side by side, with the first in the highest bits. With 4 bits for an id, each is one
    hexadecimal digit:

    >>> packed = PackedKeys([np.array([[2, 1, 7], [1, 9, 3], [2, 1, 5]])], bits=4)
    >>> [hex(number) for number in packed.numbers]
    ['0x217', '0x193', '0x215']
    >>> packed.unpack(np.sort(packed.numbers)).tolist()
    [[1, 9, 3], [2, 1, 5], [2, 1, 7]]

    A long key does not fit in one integer. Its first ids, the *prefix*, are then replaced by their *rank*: their
    position among the sorted, distinct prefixes. That keeps the order, and takes fewer bits. Above, the prefixes
    `2 1`, `1 9` and `2 1` would have the ranks 1, 0 and 1, and the numbers would be 0x17, 0x03 and 0x15.
    """

    def __init__(self, tables: Sequence[Ints], bits: int) -> None:
        """Each table has shape (rows, n), and each id fits in `bits`. `numbers` has all their rows, in order."""
        self._bits, self._width = bits, tables[0].shape[1]
        self.numbers = np.zeros(sum(map(len, tables)), np.int64)
        self._prefixes: dict[int, Ints] = {}  # for each length of prefix that was ranked, the packed prefixes by rank

        packed_columns = self._first_prefix_length()
        self._append(tables, range(packed_columns))
        while packed_columns < self._width:
            prefixes = self._prefixes[packed_columns] = self.replace_by_ranks()
            stop = min(packed_columns + self._ids_beside_rank(len(prefixes)), self._width)
            self._append(tables, range(packed_columns, stop))
            packed_columns = stop

    def _ids_beside_rank(self, ranks: int) -> int:
        """How many ids fit in one integer together with a rank, if there are this many ranks."""
        return (_USABLE_BITS - ranks.bit_length()) // self._bits

    def _first_prefix_length(self) -> int:
        """The whole key if it fits. Otherwise the fewest ids that make room for the rest, since few rank faster."""
        most = _USABLE_BITS // self._bits
        if self._width <= most:
            return self._width
        needed = self._width - self._ids_beside_rank(len(self.numbers))  # at worst, each row has a rank of its own
        return min(most, max(needed, 1))

    def _append(self, tables: Sequence[Ints], columns: range) -> None:
        """Shift the ids of these columns into the low end of the numbers."""
        start = 0
        for table in tables:
            numbers = self.numbers[start : start + len(table)]  # a view, so it is changed in place
            for column in columns:
                numbers <<= self._bits
                numbers |= table[:, column]
            start += len(table)

    def replace_by_ranks(self) -> Ints:
        """Replace each number by its rank. Return the distinct numbers, sorted, so that a rank is an index to them."""
        origins, ordered = sort_with_origins(self.numbers)
        is_new = first_of_each(ordered)
        distinct = ordered[is_new]
        is_new[:1] = False  # so that the ranks start at 0
        self.numbers[origins] = np.cumsum(is_new, out=ordered)  # `ordered` is reused, to save memory
        return distinct

    def unpack(self, numbers: Ints) -> Ints:
        """The keys that some of the numbers stand for, with shape (len(numbers), n)."""
        keys = np.empty((len(numbers), self._width), np.int32)
        for column in reversed(range(self._width)):
            keys[:, column] = numbers & _low_bits(self._bits)
            numbers = numbers >> self._bits
            if column in self._prefixes:  # what is left is the rank of the ids before this column
                numbers = self._prefixes[column][numbers]
        return keys


def sort_with_origins(numbers: Ints) -> tuple[Ints, Ints]:
    """The indices that sort the numbers, as a stable `argsort` gives them, and the sorted numbers.

    >>> [part.tolist() for part in sort_with_origins(np.array([30, 10, 20]))]
    [[1, 2, 0], [10, 20, 30]]

    NumPy's `sort` is ten times as fast as its `argsort`. So each number is tagged with its position in its low bits,
    and the tags are read back after a plain sort. In decimal, 300, 101 and 202 would sort to 101, 202 and 300.
    Numbers that leave no room for a tag are sorted in rounds, by one *digit* of many bits at a time, lowest first.
    That is a radix sort. There must be fewer than 2**32 numbers, and none may be negative.
    """
    tag_bits = len(numbers).bit_length()
    digit_bits = _USABLE_BITS - tag_bits
    digit_shifts = range(0, int(numbers.max(initial=1)).bit_length(), digit_bits)
    positions = np.arange(len(numbers), dtype=np.uint32)
    origins, tagged = positions, np.empty_like(numbers)  # the steps work in place, since the arrays are large
    for shift in digit_shifts:
        first_round = shift == 0
        np.right_shift(numbers if first_round else numbers[origins], shift, out=tagged)
        tagged &= _low_bits(digit_bits)
        tagged <<= tag_bits
        tagged |= positions
        tagged.sort()
        tags = tagged.astype(np.uint32)
        tags &= _low_bits(tag_bits)
        origins = tags if first_round else origins[tags]
    if len(digit_shifts) == 1:  # the one digit is the whole number, so it need not be fetched again
        return origins, np.right_shift(tagged, tag_bits, out=tagged)
    del tagged  # frees its memory for the result
    return origins, numbers[origins]


def _low_bits(count: int) -> int:
    """A mask that keeps the lowest `count` bits."""
    return (1 << count) - 1
