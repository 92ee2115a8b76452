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

CODES = 256
CODEBOOK_BYTES = 4 * CODES
CHECK_BYTES = 4
NGRAMS_PER_BUCKET = 4
_HALF_HASH = np.uint64(32)  # bits
LOW_HALF = np.uint64(2**32 - 1)

OURS, KENLM_HASHED, KENLM_TRIE = range(3)  # the kinds of table

Table = Any
"""One row of an array of `TABLE`, which has a row for each order."""
_FIELDS = [
    *("kind", "size"),
    *("codebooks", "directory", "records", "end"),  # places in the bytes
    *("buckets", "value_bytes", "record_bytes"),
    *("last_id", "id_bits", "probability_bits", "backoff_bits", "pointer_bits", "row_bits"),  # only in a trie
]
TABLE = np.dtype([(name, np.int64) for name in _FIELDS])


def table_of(**fields: int) -> tuple[int, ...]:
    return tuple(fields.get(name, 0) for name in _FIELDS)


def lay_out(sizes: Sequence[int], bits: int) -> Any:
    """A `Table` for each order, given how many n-grams each has."""
    rows, end = [], 0
    for n, size in enumerate(sizes, 1):
        is_quantized = bits == 8 and n > 1  # unigrams are few, and matter most
        buckets, value_bytes = size // NGRAMS_PER_BUCKET + 1, 1 if is_quantized else 4
        record_bytes = CHECK_BYTES + value_bytes * (2 if n < len(sizes) else 1)
        codebooks = end
        directory = codebooks + 2 * CODEBOOK_BYTES * is_quantized
        records = directory + 4 * (buckets + 1)
        end = records + size * record_bytes
        places = {"codebooks": codebooks, "directory": directory, "records": records, "end": end}
        rows.append(
            table_of(
                kind=OURS, size=size, buckets=buckets, value_bytes=value_bytes, record_bytes=record_bytes, **places
            )
        )
    return np.array(rows, TABLE)


def bucket_of(hash_: Any, buckets: int) -> Any:
    """Scale the top half of the hash to the number of buckets."""
    return ((hash_ >> _HALF_HASH) * np.uint64(buckets)) >> _HALF_HASH


def record_layout(table: Table) -> np.dtype[Any]:
    values = (table["record_bytes"] - CHECK_BYTES) // table["value_bytes"]
    return np.dtype([("check", "<u4"), ("values", "<f4" if table["value_bytes"] == 4 else "u1", (values,))])
