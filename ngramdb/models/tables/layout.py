"""Where each n-gram is kept. The tables, one for each order, lie end to end in one array of bytes.

The top half of an n-gram's hash chooses its *bucket*, which holds four n-grams on average. A table has three parts:

1. If it is quantized, a *codebook* of 256 probabilities, and one of 256 back-off weights, as 32-bit floats.
2. The *directory*: for each bucket, and then for the end, the number of records before it, in 32 bits.
3. A *record* for each n-gram, sorted by bucket. It holds the low half of the hash, which is called the *check*, then
   the log10 probability and, below the top order, the log10 back-off. Those are floats, or places in the codebooks.

No slot is left empty, so an n-gram takes 9 or 13 bytes, or 6 or 7 when quantized. All numbers are little-endian.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngramdb.models.tables.compiling import compiled, inlined, prefetch
from ngramdb.support.arrays import Floats, Ints

CODES = 256
CODEBOOK_BYTES = 4 * CODES
CHECK_BYTES = 4
_NGRAMS_PER_BUCKET = 4
_AHEAD = 16  # look-ups; about as many as the processor can wait for at once
_HALF_HASH = np.uint64(32)  # bits
_LOW_HALF = np.uint64(2**32 - 1)

Table = Any
"""One row of the array that `lay_out` makes. The last four fields are places in the bytes."""
_TABLE_FIELDS = ("size", "buckets", "value_bytes", "record_bytes", "codebooks", "directory", "records", "end")


def lay_out(sizes: Sequence[int], bits: int) -> Any:
    """A `Table` for each order, given how many n-grams each has."""
    rows, end = [], 0
    for n, size in enumerate(sizes, 1):
        is_quantized = bits == 8 and n > 1  # unigrams are few, and matter most
        buckets, value_bytes = size // _NGRAMS_PER_BUCKET + 1, 1 if is_quantized else 4
        record_bytes = CHECK_BYTES + value_bytes * (2 if n < len(sizes) else 1)
        codebooks = end
        directory = codebooks + 2 * CODEBOOK_BYTES * is_quantized
        records = directory + 4 * (buckets + 1)
        end = records + size * record_bytes
        rows.append((size, buckets, value_bytes, record_bytes, codebooks, directory, records, end))
    return np.array(rows, [(name, np.int64) for name in _TABLE_FIELDS])


@inlined
def bucket_of(hash_: Any, buckets: int) -> Any:
    """Scale the top half of the hash to the number of buckets."""
    return ((hash_ >> _HALF_HASH) * np.uint64(buckets)) >> _HALF_HASH


def records_of(table: Table, hashes: Ints, values: Sequence[Floats | Ints]) -> Ints:
    """Bytes, with the shape (n-grams, record_bytes). `values` has the probabilities, and any back-offs."""
    kind = "<f4" if table["value_bytes"] == 4 else "u1"
    records = np.empty(len(hashes), [("check", "<u4"), ("values", kind, (len(values),))])
    records["check"] = hashes & _LOW_HALF
    for place, column in enumerate(values):
        records["values"][:, place] = column
    return records.view(np.uint8).reshape(-1, table["record_bytes"])


@inlined
def _four_bytes(data: Ints, place: int) -> Any:
    """The compiler makes one read of this. Unsigned indices spare it the test for negative ones."""
    first, second = np.int64(data[np.uint64(place)]), np.int64(data[np.uint64(place + 1)])
    third, fourth = np.int64(data[np.uint64(place + 2)]), np.int64(data[np.uint64(place + 3)])
    return first | second << 8 | third << 16 | fourth << 24


@compiled
def look_up(data: Ints, table: Table, hashes: Ints, count: int, values: Floats) -> None:
    """Fill the first `count` rows of `values` with those n-grams' probabilities and back-offs, or NaN if unlisted.

    A look-up reads the directory and then a bucket, and each read waits long for memory. So each step of the loop asks
    for the directory of a much later n-gram, and the bucket of a later one, before it searches its own bucket.
    """
    size, buckets, directory, records = table["size"], table["buckets"], table["directory"], table["records"]
    record_bytes, value_bytes, codebooks = table["record_bytes"], table["value_bytes"], table["codebooks"]
    has_backoffs = record_bytes > CHECK_BYTES + value_bytes

    def entry_of(row: int) -> Any:
        return directory + 4 * np.int64(bucket_of(hashes[np.uint64(row)], buckets))

    def record_at(entry: int) -> Any:  # kernels do not check indices, so even a wrong entry must lead into the table
        return records + record_bytes * min(_four_bytes(data, entry), size)

    def value_of(record: int, column: int) -> Any:
        place = record + CHECK_BYTES + column * value_bytes
        if value_bytes == 1:
            place = codebooks + column * CODEBOOK_BYTES + 4 * np.int64(data[np.uint64(place)])
        return np.uint32(_four_bytes(data, place)).view(np.float32)

    ahead = min(_AHEAD, count)
    for row in range(-2 * ahead, count):
        if row + 2 * ahead < count:
            prefetch(data, entry_of(row + 2 * ahead))
        if 0 <= row + ahead < count:
            entry = entry_of(row + ahead)
            prefetch(data, record_at(entry))
            prefetch(data, record_at(entry + 4) - 1)
        if row < 0:
            continue
        entry, check = entry_of(row), np.int64(hashes[row] & _LOW_HALF)
        record, end = record_at(entry), record_at(entry + 4)
        while record < end and _four_bytes(data, record) != check:
            record += record_bytes
        values[row, 0], values[row, 1] = np.nan, 0
        if record < end:
            values[row, 0] = value_of(record, 0)
            if has_backoffs:
                values[row, 1] = value_of(record, 1)
