"""Words numbered in byte order, so that sorting ids sorts n-grams as SQLite does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Ints, Strings, distinct, join, strings, text_bytes
from ngramdb.settings import END, START, UNKNOWN

BLANK = 0  # the id of "", which stands for no word
_ALWAYS = strings(["", START, END, UNKNOWN])  # the words that every vocabulary has

# What follows a word in `Vocabulary.json`: inside a context, at the end of a context, and at the end of an n-gram.
_JSON_ENDINGS = (" ", '":"', '","')
_ENDS_CONTEXT, _ENDS_NGRAM = 1, 2  # indices of `_JSON_ENDINGS`


def unite(word_lists: Sequence[Strings]) -> tuple[Strings, list[Ints]]:
    """The distinct words of all the lists, in order of first appearance, and for each list the ids of its words."""
    words, ids = distinct(pa.concat_arrays(word_lists))
    return words, np.split(ids, np.cumsum([len(words) for words in word_lists[:-1]]))


class Vocabulary:
    """Sorted, distinct words. A word's id is its index in `words`."""

    def __init__(self, words: Strings) -> None:
        """`words` must be sorted and distinct, and hold "" and the markers. `Vocabulary.of` sees to that."""
        self.words = words
        self.bits = len(words).bit_length()  # enough for any id
        self.start, self.end, self.unknown = (pc.index(words, marker).as_py() for marker in (START, END, UNKNOWN))

    @classmethod
    def of(cls, word_lists: Sequence[Strings]) -> tuple["Vocabulary", list[Ints]]:
        """One vocabulary for all the lists, and for each list the ids of its words."""
        words, (_, *unsorted_ids) = unite([_ALWAYS, *word_lists])
        sort_order = pc.sort_indices(words).to_numpy()
        sorted_ids = np.empty(len(words), np.int32)  # by unsorted id
        sorted_ids[sort_order] = np.arange(len(words))
        return cls(words.take(sort_order)), [sorted_ids[ids] for ids in unsorted_ids]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def longest(self) -> int:
        """The most bytes in a word."""
        return pc.max(pc.binary_length(self.words)).as_py()

    @cached_property
    def lengths(self) -> Ints:
        """The bytes in each word, by id."""
        return pc.binary_length(self.words).to_numpy()

    @cached_property
    def _json_parts(self) -> Strings:
        """Every word with the first ending, then every word with the second, and then with the third."""
        # No token holds a control character, so only backslashes and quotes need escaping.
        escaped = pc.replace_substring(pc.replace_substring(self.words, "\\", "\\\\"), '"', '\\"')
        return pa.concat_arrays([join(escaped, ending) for ending in _JSON_ENDINGS])

    def json(self, keys: Ints) -> bytes:
        """Keys of shape (rows, n) as one JSON object, with a `"context":"word"` for each row, in order.

        A context may stand many times. SQLite's `json_each` still gives every pair.

        >>> vocabulary, (ids,) = Vocabulary.of([strings("a b c  a b d  b c d".split())])
        >>> vocabulary.json(ids.reshape(3, 3))
        b'{"a b":"c","a b":"d","b c":"d"}'

        Each id picks its word with the punctuation that follows it already attached. Arrow stores the strings that
        it picks end to end, so one `take` writes the whole text, with no loop in Python.
        """
        if keys.shape[1] == 1:  # a unigram's context is ""
            keys = np.insert(keys, 0, BLANK, axis=1)
        part_ids = keys.astype(np.int32, order="C")
        part_ids[:, -2] += _ENDS_CONTEXT * len(self)
        part_ids[:, -1] += _ENDS_NGRAM * len(self)
        pairs = text_bytes(self._json_parts.take(part_ids.ravel()))
        return b"".join([b'{"', pairs[: -len(',"')], b"}"])  # the last ending would open another pair
