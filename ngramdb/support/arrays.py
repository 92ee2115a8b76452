"""Small helpers for columns of numbers (NumPy) and of text (Arrow)."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[Any]  # any integer type
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Strings = Any  # an Arrow array of TEXT

TEXT = pa.large_string()
MISSING = -1  # in place of a position or an id


@contextmanager
def frugal_memory() -> Iterator[None]:
    """Have Arrow use the system's allocator. Its own holds on to several times the memory that is in use."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(usual)


def return_memory() -> None:
    """Hand freed memory back to the system. An allocator keeps it in parts too small for the next large array."""
    pa.default_memory_pool().release_unused()


def strings(values: Iterable[str | bytes]) -> Strings:
    return pa.array(values, TEXT)


def join(*parts: Strings | str, separator: str = "") -> Strings:
    """Concatenate columns and constants, row by row."""
    columns = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*columns)


def escaped_for_json(tokens: Strings) -> Strings:
    """No token holds a control character, so only backslashes and quotes need escaping."""
    return pc.replace_substring(pc.replace_substring(tokens, "\\", "\\\\"), '"', '\\"')


def text_bytes(column: Strings) -> memoryview:
    """The UTF-8 of all the strings, end to end. That is how Arrow stores them, so nothing is copied."""
    _, offsets, data = column.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[column.offset, column.offset + len(column)]]
    return memoryview(data)[first:last]


def split_at(text: bytes, gap: bytes = b" ") -> Strings:
    """This takes a fraction of the time of Arrow's `split_pattern`. Text that is not UTF-8 is a `ValueError`."""
    codes = np.frombuffer(text_bytes(strings([text])), np.uint8)
    is_gap = codes == ord(gap)
    offsets = np.concatenate([[0], np.flatnonzero(is_gap), [len(codes)]], dtype=np.int64)
    offsets[1:] -= np.arange(len(offsets) - 1, dtype=np.int64)  # since the gaps are left out
    letters = pa.py_buffer(text.translate(None, gap))
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), letters])


def distinct(column: Strings) -> tuple[Strings, Ints]:
    """The distinct strings in order of first appearance, and for each row its index among them."""
    encoded = pc.dictionary_encode(column)
    return encoded.dictionary, encoded.indices.to_numpy()


def replace_where(column: Strings, start: str, pattern: str, replacement: str) -> Strings:
    """Replace a pattern in the strings that begin with `start`. Skipping the others makes it much faster."""
    rows = pc.starts_with(column, start)
    return pc.replace_with_mask(column, rows, pc.replace_substring_regex(column.filter(rows), pattern, replacement))


def parse_integers(text: str) -> Ints:
    """Parse counts, or other numbers that are whole and not negative, with commas between them."""
    numbers = np.fromstring(text, np.int64, sep=",")
    if "-" in text or len(numbers) != text.count(",") + 1:  # older versions of NumPy stop in silence at a bad one
        raise ValueError("a count is negative or not a whole number")
    return numbers


def as_mask(column: Any) -> Mask:
    """Arrow's booleans as NumPy's."""
    return column.to_numpy(zero_copy_only=False)


def first_of_each(values: Ints) -> Mask:
    """True at the first of each series of equal values, or of equal rows if `values` has two dimensions.

    >>> first_of_each(np.array([5, 5, 8])).tolist()
    [True, False, True]
    """
    first = np.ones(len(values), bool)
    if values.ndim == 1:
        np.not_equal(values[1:], values[:-1], out=first[1:])
    else:
        first[1:] = False
        for column in values.T:
            first[1:] |= column[1:] != column[:-1]
    return first


def group_sums(groups: Ints, values: Floats | Ints, min_groups: int = 0) -> Floats:
    """The sum of each group's values. `groups` has the group of each value, as a number from 0, in any order."""
    return np.bincount(groups, values, min_groups).astype(float, copy=False)  # with no values it would give integers


def exact_sum(values: Ints) -> int:
    """A sum that does not wrap round at 64 bits, since the high and low halves of the values are summed apart."""
    return (int((values >> 32).sum(dtype=np.int64)) << 32) + int((values & 0xFFFFFFFF).sum(dtype=np.int64))
