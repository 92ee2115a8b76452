"""Work out from its header where a binary file of KenLM's keeps its n-grams and its words.

All numbers are little-endian. After the header comes the *body*, and then the words, by id, each ending in a NUL.
A fault is a `ValueError`. Kernels do not check their indices, so each table that this gives lies within the file.

In `Table`, a hash table has `buckets` slots of `record_bytes`. A trie has `size + 1` rows of `row_bits`, and may have
`buckets` entries at `directory` for the high bits of its pointers. The unigrams are an array by id in both.
"""

import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from ngramdb.models.tables.layout import KENLM_HASHED, KENLM_TRIE, TABLE, table_of
from ngramdb.settings import MAX_ORDER

_FORMAT = b"mmap lm http://kheafield.com/code format version 5\n"
# The order, the hash tables' load multiplier, the type, and whether it has words.
_HEADER = struct.Struct("<88xB3xfI?7x")
_HASHED, _TRIES, _QUANTIZED, _SHORT_POINTERS = 0, (2, 3, 4, 5), (3, 5), (4, 5)  # the types
_MOST_CODE_BITS = 25


class UnsupportedError(Exception):
    """A sound file of a rare kind."""


def read_layout(content: Any) -> tuple[Any, bytes]:
    """The tables, and the words."""
    if content[: len(_FORMAT)] != _FORMAT:
        if b"incomplete" in content[: len(_FORMAT)]:
            raise ValueError("`build_binary` did not finish it")
        raise UnsupportedError("it is not of KenLM's format version 5")
    order, multiplier, type_, has_words = _HEADER.unpack(_read(content, 0, _HEADER.size))
    if not 2 <= order <= MAX_ORDER:
        raise ValueError(f"its order is {order}")
    if type_ not in (_HASHED, *_TRIES):
        raise UnsupportedError(f"it is of the type {type_}, and neither `probing` nor `trie`")
    if not has_words:
        raise UnsupportedError("it was built with -v, which leaves the words out")
    sizes = struct.unpack(f"<{order}Q", _read(content, _HEADER.size, 8 * order))
    body = _aligned(_HEADER.size + 8 * order)
    rows = list(_hashed(sizes, multiplier, body) if type_ == _HASHED else _trie(content, sizes, type_, body))
    _read(content, rows[-1]["end"], 1)
    words = content[rows[-1]["end"] :]
    # A file whose ARPA file had no <unk> has one more word than its header says.
    if not words.startswith(b"<unk>\0") or not words.endswith(b"\0") or words.count(b"\0") - sizes[0] not in (0, 1):
        raise ValueError("its words are not where they should be")
    rows[0]["size"] = words.count(b"\0")
    return np.array([table_of(**row) for row in rows], TABLE), words


def _read(content: Any, start: int, size: int) -> bytes:
    if start + size > len(content):
        raise ValueError("it is cut short")
    return content[start : start + size]


def _aligned(place: int) -> int:
    return place + -place % 8


def _hashed(sizes: tuple[int, ...], multiplier: float, body: int) -> Iterator[dict[str, int]]:
    def slots(size: int) -> int:
        with np.errstate(over="ignore", invalid="ignore"):
            product = float(np.float32(multiplier) * np.float32(size))
        if not math.isfinite(product):
            raise ValueError("its tables have no size")
        return max(size + 1, int(product))

    start = body + 8 + 12 * slots(sizes[0])  # past a table that finds a word's id, which the list of words replaces
    end = start + 8 * (sizes[0] + 1)
    yield {"kind": KENLM_HASHED, "record_bytes": 8, "records": start, "end": end}
    for n, size in enumerate(sizes[1:], 2):
        slot_bytes = 16 if n < len(sizes) else 12
        start, end = end, end + slot_bytes * slots(size)
        shape = {"size": size, "buckets": slots(size), "record_bytes": slot_bytes}
        yield {"kind": KENLM_HASHED, "records": start, "end": end, **shape}


def _trie(content: Any, sizes: tuple[int, ...], type_: int, body: int) -> Iterator[dict[str, int]]:
    order, end = len(sizes), body + 8 + 8 * sizes[0]  # past what finds a word's id
    probability_bits, backoff_bits, codebooks = 31, 32, [0] * (order - 1)  # floats, the first without its sign
    if type_ in _QUANTIZED:
        _, probability_bits, backoff_bits = _read(content, end, 3)
        if max(probability_bits, backoff_bits) > _MOST_CODE_BITS:
            raise ValueError("its codes are too long")
        codebooks = [end + 8 + 4 * (2**probability_bits + 2**backoff_bits) * below for below in range(order - 1)]
        end = codebooks[-1] + 4 * 2**probability_bits
    start, end = end, end + 16 * (sizes[0] + 2)
    yield {"kind": KENLM_TRIE, "record_bytes": 16, "records": start, "end": end}

    for size, children, codebook in zip(sizes[1:], [*sizes[2:], None], codebooks):
        table = {"kind": KENLM_TRIE, "size": size, "last_id": sizes[0], "codebooks": codebook}
        widths = {"id_bits": sizes[0].bit_length(), "probability_bits": probability_bits}
        if children is not None:
            low_bits = children.bit_length()
            if type_ in _SHORT_POINTERS:
                low_bits = _low_bits(size, children, most_high_bits=_read(content, end, 2)[1])
                table |= {"directory": _aligned(end) + 8, "buckets": (children >> low_bits) + 1}
                end += 8 * table["buckets"] + 15
            widths |= {"backoff_bits": backoff_bits, "pointer_bits": low_bits}
        row_bits = sum(widths.values())
        start, end = end, end + ((size + 1) * row_bits + 7) // 8 + 8
        yield table | widths | {"row_bits": row_bits, "records": start, "end": end}


def _low_bits(size: int, children: int, most_high_bits: int) -> int:
    """How much of its pointer a row keeps. Moving a bit to the table saves it in each row, but doubles the table."""
    bits = children.bit_length()
    choices = range(min(bits, most_high_bits) + 1)
    return bits - min(choices, key=lambda high: 64 * (children >> (bits - high)) - (size + 1) * high)
