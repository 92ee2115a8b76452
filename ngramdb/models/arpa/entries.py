"""Parse many entries of one order at once, with array operations."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from ngramdb.errors import InputError
from ngramdb.models.tables.look_up import hash_spans, hash_words
from ngramdb.support.arrays import MISSING, TEXT, Floats, Ints, Strings

_MOST_BACKOFF = 100  # in log10


class WordIds:
    """Finds words by their hashes. Arrow's `index_in` would hash the whole vocabulary anew for each block."""

    def __init__(self, words: Strings, ids: Ints) -> None:
        hashes = hash_words(words)
        by_hash = hashes.argsort()
        self._hashes, self._ids = hashes[by_hash], ids[by_hash].astype(np.int32)
        # The top bits of a hash lead to the first word that has them, which is usually the only one.
        bits = len(words).bit_length() + 2
        self._shift = np.uint64(64 - bits)
        self._firsts = self._hashes.searchsorted(np.arange(2**bits, dtype=np.uint64) << self._shift).astype(np.int32)

    def of(self, hashes: Ints) -> Ints:
        places = self._firsts.take((hashes >> self._shift).view(np.int64))
        others = np.flatnonzero(self._hashes.take(places, mode="clip") != hashes)
        places[others] += 1  # or else nearly always the second
        others = others[self._hashes.take(places[others], mode="clip") != hashes[others]]
        places[others] = self._hashes.searchsorted(hashes[others])
        ids = self._ids.take(places, mode="clip")
        ids[others[self._hashes.take(places[others], mode="clip") != hashes[others]]] = MISSING
        return ids


class Block:
    """Some whole lines of a section, split into *fields* at spaces and tabs. Blank lines are no entries."""

    def __init__(self, text: str, n: int, error: Callable[[str, int], InputError]) -> None:
        """`error` makes an error from its cause and its line, counted from 0 within the text."""
        self._n, self._error, self._data = n, error, np.frombuffer(f"\n{text}\n".encode(), np.uint8)
        is_line_end = self._data == ord("\n")
        is_gap = is_line_end | (self._data == ord(" ")) | (self._data == ord("\t"))
        self._edges = np.flatnonzero(is_gap[1:] != is_gap[:-1]) + 1  # where each field starts, and where it stops
        fields_before = self._edges[::2].searchsorted(np.flatnonzero(is_line_end))
        self._lines = np.flatnonzero(np.diff(fields_before))  # this and the next two have a value for each entry
        self._firsts, self._widths = fields_before[self._lines], np.diff(fields_before)[self._lines]
        for entry in np.flatnonzero((self._widths <= n) | (self._widths > n + 2))[:1]:
            words = "a word" if n == 1 else f"{n} words"
            raise self._fault(f"an entry here must be a number, {words}, and perhaps a second number", entry)

    def __len__(self) -> int:
        return len(self._lines)

    def log10(self) -> Floats:
        return self._numbers(np.arange(len(self), dtype=np.int64), 0)

    def backoffs(self) -> Floats:
        backoffs, entries = np.zeros(len(self), np.float32), np.flatnonzero(self._widths == self._n + 2)
        backoffs[entries] = self._numbers(entries, self._n + 1)
        for entry in np.flatnonzero(backoffs > _MOST_BACKOFF)[:1]:
            raise self._fault(f"the back-off {backoffs[entry]:g} is far too large for the logarithm of a weight", entry)
        return backoffs

    def words(self) -> Strings:
        """Each entry's first word."""
        return self._fields(self._firsts + 1)

    def keys(self, word_ids: WordIds) -> Ints:
        fields = (self._firsts[:, None] + np.arange(1, self._n + 1, dtype=np.int64)).ravel()
        ids = word_ids.of(hash_spans(self._data, self._edges[2 * fields], self._edges[2 * fields + 1]))
        for place in np.flatnonzero(ids == MISSING)[:1]:
            (word,) = self._fields(fields[[place]]).to_pylist()
            raise self._fault(f"the word {word[:100]!r} is not among the 1-grams", place // self._n)
        return ids.reshape(-1, self._n)

    def _fields(self, positions: Ints) -> Strings:
        if not len(positions):
            return pa.array([], TEXT)
        buffers = [None, pa.py_buffer(self._edges), pa.py_buffer(self._data)]
        return pa.Array.from_buffers(TEXT, len(self._edges) - 1, buffers).take(2 * positions)  # the odd ones are gaps

    def _numbers(self, entries: Ints, place: int) -> Floats:
        fields = self._fields(self._firsts[entries] + place)
        if (numbers := _as_numbers(fields)) is not None:
            return numbers
        wrong = next(row for row in range(len(fields)) if _as_numbers(fields[row : row + 1]) is None)
        raise self._fault(f"{fields[wrong].as_py()[:100]!r} stands where a logarithm must", entries[wrong])

    def _fault(self, cause: str, entry: int) -> InputError:
        return self._error(cause, int(self._lines[entry]))


def _as_numbers(fields: Strings) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        numbers = fields.cast(pa.float32()).to_numpy()
        return numbers if (numbers < math.inf).all() else None  # NaN fails this test too
    return None
