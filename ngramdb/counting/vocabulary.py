"""Words numbered in byte order, so that sorting ids sorts n-grams as SQLite does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.settings import END, START, UNKNOWN
from ngramdb.support.arrays import Ints, Strings, distinct, escaped_for_json, join, strings, text_bytes
from ngramdb.support.budget import Budget

BLANK = 0  # the id of "", which stands for no word
_ALWAYS = strings(["", START, END, UNKNOWN])  # the words that every vocabulary has


def unite(word_lists: Sequence[Strings]) -> tuple[Strings, list[Ints]]:
    """The distinct words of all the lists, in order of first appearance, and for each list the ids of its words."""
    words, ids = distinct(pa.concat_arrays(word_lists))
    return words, np.split(ids, np.cumsum([len(words) for words in word_lists[:-1]], dtype=np.int64))


def unite_sorted(word_lists: Sequence[Strings]) -> tuple[Strings, list[Ints]]:
    """Like `unite`, but the words that leave are sorted."""
    words, unsorted_ids = unite(word_lists)
    sort_order = pc.sort_indices(words).to_numpy()
    sorted_ids = np.empty(len(words), np.int32)  # by unsorted id
    sorted_ids[sort_order] = np.arange(len(words), dtype=np.int64)
    return words.take(sort_order), [sorted_ids[ids] for ids in unsorted_ids]


def only_used(words: Strings, tables: Sequence[Ints]) -> tuple[Strings, Ints]:
    """The words whose ids are in any of the tables, in the same order, and by old id their new ids."""
    used = np.zeros(len(words), bool)
    for ids in tables:
        used[ids] = True
    return words.filter(used), np.cumsum(used, dtype=np.int32) - 1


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
        words, (_, *ids) = unite_sorted([_ALWAYS, *word_lists])
        return cls(words), ids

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
        """Every word with a space after it, and then every word with `","` after it."""
        # It is done in parts, since each step makes a copy.
        parts = [self.words[start : start + Budget.block_rows] for start in range(0, len(self), Budget.block_rows)]
        parts = list(map(escaped_for_json, parts))
        return pa.concat_arrays([join(part, ending) for ending in (" ", '","') for part in parts])

    def json(self, keys: Ints) -> bytearray:
        """Keys of shape (rows, n) as one JSON object, with a `"context":"word"` for each row, in order.

        A context may stand many times. SQLite's `json_each` still gives every pair.

        >>> vocabulary, (ids,) = Vocabulary.of([strings("a b c  a b d  b c d".split())])
        >>> bytes(vocabulary.json(ids.reshape(3, 3)))
        b'{"a b":"c","a b":"d","b c":"d"}'

        Arrow stores the strings that it picks end to end, so one `take` writes nearly the whole text, with no loop in
        Python: `a b","c","`. The comma after each context is then changed to a colon.
        """
        if keys.shape[1] == 1:
            keys = np.column_stack([np.full(len(keys), BLANK, np.int64), keys])  # a unigram's context is ""
        part_ids = np.array(keys, np.int32, order="C")
        part_ids[:, -2:] += len(self)
        parts = self._json_parts.take(part_ids.ravel())
        word_starts = np.frombuffer(parts.buffers()[1], np.int64, part_ids.size).reshape(part_ids.shape)[:, -1]
        text = bytearray(b'{"') + text_bytes(parts)
        np.frombuffer(text, np.uint8)[word_starts + len('{"') - len(',"')] = ord(":")
        text[-len(',"') :] = b"}"  # the last word's ending would open another pair
        return text
