"""Kernels for the tables in a file of KenLM's, in the terms of `look_up`.

The file may be damaged, so whatever is read from it is brought within its table before it is used as a position.
"""

from typing import Any

import numpy as np

from ngramdb.models.tables.compiling import compiled, eight_bytes, float_at, inlined, prefetch
from ngramdb.models.tables.layout import Table
from ngramdb.support.arrays import Floats, Ints

_AHEAD = 16  # look-ups; about as many as the processor can wait for at once
_KEY_MULTIPLIER, _ID_MULTIPLIER = np.uint64(8978948897894561157), np.uint64(17894857484156487943)
_SIGN = 2**31
_GUESSES = 8  # after so many, a search in a trie halves its range, which ends soon whatever the ids are


@compiled
def index_of(hashes: Ints) -> Ints:
    """A hash table, with a word's hash and its id plus one in each row that is in use."""
    rows = 2
    while rows < 2 * len(hashes):
        rows *= 2
    index = np.zeros((rows, 2), np.uint64)
    for id_, hash_ in enumerate(hashes):
        row = _row_of(index, hash_)
        if not index[row, 1]:
            index[row, 0], index[row, 1] = hash_, id_ + 1
    return index.ravel()


@inlined
def _row_of(index: Ints, hash_: Any) -> Any:
    row = np.int64(hash_) & (len(index) - 1)
    while index[row, 1] and index[row, 0] != hash_:
        row = (row + 1) & (len(index) - 1)
    return row


@compiled
def find_words(data: Ints, unigrams: Table, index: Ints, codes: Ints, count: int, values: Floats) -> None:
    rows = index.reshape(-1, 2)
    for row in range(count):
        if row + _AHEAD < count:
            prefetch(index, 2 * (np.int64(codes[row + _AHEAD]) & (len(rows) - 1)))
        codes[row] = rows[_row_of(rows, codes[row]), 1]
    for row in range(count):
        id_ = np.int64(codes[row]) - 1
        place = unigrams["records"] + max(id_, 0) * unigrams["record_bytes"]
        codes[row], values[row, 1] = max(id_, 0), float_at(data, place + 4)
        values[row, 0] = -abs(float_at(data, place)) if id_ >= 0 else np.nan  # the sign is only a flag


@compiled
def lengthen_hashed(data: Ints, table: Table, nodes: Ints, codes: Ints, count: int, values: Floats) -> None:
    """A key lies in the first slot that was free, from the one that it names. A free slot has the key 0."""
    start, end, slot_bytes, slots = table["records"], table["end"], table["record_bytes"], table["buckets"]
    places = np.empty(count, np.int64)
    for row in range(count):
        nodes[row] = (nodes[row] * _KEY_MULTIPLIER) ^ ((codes[row] + np.uint64(1)) * _ID_MULTIPLIER)
        places[row] = start + slot_bytes * np.int64(nodes[row] % np.uint64(slots))
    for row in range(-min(_AHEAD, count), count):
        if row + _AHEAD < count:
            prefetch(data, places[max(row + _AHEAD, 0)])
            prefetch(data, places[max(row + _AHEAD, 0)] + 3 * slot_bytes)
        if row < 0:
            continue
        place, values[row, 0], values[row, 1] = places[row], np.nan, 0
        for _ in range(slots):
            key = eight_bytes(data, place)
            if key == np.int64(nodes[row]):
                values[row, 0] = -abs(float_at(data, place + 8))
                values[row, 1] = float_at(data, place + 12) if slot_bytes == 16 else 0
            if key == np.int64(nodes[row]) or key == 0:
                break
            place = place + slot_bytes if place + slot_bytes < end else start


@inlined
def _field(data: Ints, table: Table, row: int, first_bit: int, bits: int) -> Any:
    """A row of a trie has the id of its first word, its two values, and a pointer to the first row that ends in it."""
    bit = row * table["row_bits"] + first_bit
    return (eight_bytes(data, table["records"] + (bit >> 3)) >> (bit & 7)) & ((1 << bits) - 1)


@inlined
def _values(data: Ints, table: Table, row: int) -> tuple[Any, Any]:
    first, probability_bits, backoff_bits = table["id_bits"], table["probability_bits"], table["backoff_bits"]
    if not table["codebooks"]:
        probability = np.uint32(_field(data, table, row, first, probability_bits) | _SIGN).view(np.float32)
        return probability, np.uint32(_field(data, table, row, first + probability_bits, backoff_bits)).view(np.float32)
    code = _field(data, table, row, first + backoff_bits, probability_bits)
    backoff_code = (1 << probability_bits) + _field(data, table, row, first, backoff_bits)
    backoff = float_at(data, table["codebooks"] + 4 * backoff_code) if backoff_bits else np.float32(0)
    return float_at(data, table["codebooks"] + 4 * code), backoff


@inlined
def _pointer(data: Ints, table: Table, row: Any) -> Any:
    if table["record_bytes"]:  # the unigrams
        return eight_bytes(data, table["records"] + 16 * row + 8)
    high, entries = 0, table["buckets"]  # the high bits are the position of the last entry that is not past the row
    while entries > 1:
        half = entries >> 1
        high += half * (eight_bytes(data, table["directory"] + 8 * (high + half)) <= row)
        entries -= half
    bits = table["pointer_bits"]
    return high << bits | _field(data, table, row, table["row_bits"] - bits, bits)


@compiled
def lengthen_trie(data: Ints, below: Table, table: Table, nodes: Ints, codes: Ints, count: int, values: Floats) -> None:
    """The rows that end in a node are sorted by id, and ids are spread evenly. So each step guesses where the id lies.

    All the searches take one step in each round, so that their waits for memory overlap.
    """
    # For each search that goes on: its row here, its range of the table, the range of the ids there, and its guess.
    searches, going = np.empty((count, 6), np.int64), 0

    def go_on(going: int, row: int, low: int, high: int, low_id: int, high_id: int, step: int) -> int:
        if low >= high:
            return going
        share = (np.int64(codes[row]) - low_id + 0.5) / (high_id - low_id + 1) if step < _GUESSES else 0.5
        guess = min(low + np.int64(share * (high - low)), high - 1)
        prefetch(data, table["records"] + (guess * table["row_bits"] >> 3))
        search = searches[going]
        search[0], search[1], search[2], search[3], search[4], search[5] = row, low, high, low_id, high_id, guess
        return going + 1

    for row in range(count):
        values[row, 0], values[row, 1], node = np.nan, 0, np.int64(nodes[row])
        low, high = max(_pointer(data, below, node), 0), min(_pointer(data, below, node + 1), table["size"])
        going = go_on(going, row, low, high, 0, table["last_id"], 0)
    step = 0
    while going:
        earlier, going, step = going, 0, step + 1
        for number in range(earlier):
            search = searches[number]
            row, low, high, low_id, high_id, guess = search[0], search[1], search[2], search[3], search[4], search[5]
            id_, wanted = _field(data, table, guess, 0, table["id_bits"]), np.int64(codes[row])
            if id_ == wanted:
                nodes[row] = guess
                values[row, 0], values[row, 1] = _values(data, table, guess)
            elif id_ < wanted:
                going = go_on(going, row, guess + 1, high, id_ + 1, high_id, step)
            else:
                going = go_on(going, row, low, guess, low_id, id_ - 1, step)


@compiled
def trie_rows(data: Ints, below: Table, table: Table) -> tuple[Ints, Ints, Floats]:
    """All the pointers of the order below, and the first word's id and the values of each row."""
    pointers = np.array([_pointer(data, below, row) for row in range(below["size"] + 1)], np.int64)
    ids, values = np.empty(table["size"], np.int32), np.empty((table["size"], 2), np.float32)
    for row in range(table["size"]):
        ids[row] = _field(data, table, row, 0, table["id_bits"])
        values[row, 0], values[row, 1] = _values(data, table, row)
    return pointers, ids, values
