"""Words numbered in byte order, so that sorting ids sorts n-grams as SQLite does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Ints, Strings, distinct, join, strings, text_bytes
from ngramdb.settings import END, START, UNKNOWN

BLANK = 0  # the id of "", which stands for no word
_ALWAYS = strings(["", START, END, UNKNOWN])


def unite(word_lists: Sequence[Strings]) -> tuple[Strings, list[Ints]]:
    """The distinct words in order of first appearance, and each list's ids among them."""
    words, ids = distinct(pa.concat_arrays(word_lists))
    return words, np.split(ids, np.cumsum([len(words) for words in word_lists[:-1]]))


class Vocabulary:
    def __init__(self, words: Strings) -> None:
        """`words` are sorted and distinct, and hold "" and the markers. See `Vocabulary.of`."""
        self.words = words
        self.bits = len(words).bit_length()
        self.start, self.end, self.unknown = (pc.index(words, marker).as_py() for marker in (START, END, UNKNOWN))

    @classmethod
    def of(cls, word_lists: Sequence[Strings]) -> tuple["Vocabulary", list[Ints]]:
        """One vocabulary for all the lists, and each list's ids in it."""
        words, (_, *ids) = unite([_ALWAYS, *word_lists])
        by_rank = pc.sort_indices(words).to_numpy()
        ranks = np.empty(len(words), np.int32)
        ranks[by_rank] = np.arange(len(words))
        return cls(words.take(by_rank)), [ranks[some] for some in ids]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def longest(self) -> int:
        """The most bytes in a word."""
        return pc.max(pc.binary_length(self.words)).as_py()

    @cached_property
    def lengths(self) -> Ints:
        return pc.binary_length(self.words).to_numpy()

    @cached_property
    def _json_parts(self) -> Strings:
        escaped = pc.replace_substring(pc.replace_substring(self.words, "\\", "\\\\"), '"', '\\"')
        return pa.concat_arrays([join(escaped, ending) for ending in (" ", '":"', '","')])

    def json(self, keys: Ints) -> bytes:
        """N-grams as one JSON object, {"context": "word", ...}, where a context is repeated for each word."""
        if keys.shape[1] == 1:
            keys = np.insert(keys, 0, BLANK, axis=1)
        parts = keys.astype(np.int32, order="C")
        parts[:, -2] += len(self)
        parts[:, -1] += 2 * len(self)
        return b"".join([b'{"', text_bytes(self._json_parts.take(parts.ravel()))[:-2], b"}"])
