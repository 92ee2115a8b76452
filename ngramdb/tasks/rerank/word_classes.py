"""Whether words of these kinds follow each other, which n-grams cannot tell for words that never met.

A common word is a class of its own, and any other is classed by its shape and ending.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ngramdb.arrays import Floats, Strings, distinct, strings
from ngramdb.settings import END, START
from ngramdb.store.followers import all_followers
from ngramdb.store.scan import scan
from ngramdb.store.store import Store
from ngramdb.store.windows import numbered
from ngramdb.tasks.shared.ragged import group_sums
from ngramdb.tasks.shared.shapes import positions_in, shapes_of, with_endings
from ngramdb.text.token_ids import LINE_END_ID, encode_sentences
from ngramdb.text.tokenizers import Sentence

_COMMON_WORDS = 300
_ENDING = 2  # letters
_PRIOR = 4  # added to the pairs seen and to those expected, so that rare classes say little


class WordClasses:
    def __init__(self, store: Store) -> None:
        self._tokenizer = store.tokenizer
        with store.snapshot() as connection:
            listed, counts = all_followers(connection, (), adjusted=False)
            words = strings([*listed, START])
            keys, _ = numbered(scan(connection, 2), 2, words)
        self._common = strings([START, END, *(listed[at] for at in np.argsort(-counts, kind="stable")[:_COMMON_WORDS])])
        self._classes, classes = distinct(self._names(words))
        self._size = len(self._classes) + 1  # the last is for new classes
        # Each distinct bigram counts once: new pairs resemble the many rare ones, not the few common ones.
        first, second = np.append(classes, self._size - 1)[keys.T]
        self._pairs = np.sort(first * self._size + second)
        self._as_first, self._as_second = (np.bincount(side, minlength=self._size) for side in (first, second))

    def _names(self, words: Strings) -> Strings:
        return pc.if_else(pc.is_in(words, self._common), words, with_endings(shapes_of(words), words, _ENDING))

    def affinities(self, sentences: Sequence[Sentence]) -> Floats:
        """For each sentence, the sum over adjacent classes of log10(how often they met / how often chance expects)."""
        words, ids = encode_sentences(sentences, self._tokenizer)
        end, start = positions_in(strings([END, START]), self._classes)
        second = positions_in(self._names(words), self._classes).astype(np.int64)[ids]
        first = np.roll(np.where(second == end, start, second), 1)
        pairs, positions = np.unique(first * self._size + second, return_inverse=True)
        seen = (self._pairs.searchsorted(pairs, "right") - self._pairs.searchsorted(pairs))[positions]
        expected = self._as_first[first] * self._as_second[second] / max(len(self._pairs), 1)
        line_ends = ids == LINE_END_ID
        return group_sums(np.cumsum(line_ends) - line_ends, np.log10((seen + _PRIOR) / (expected + _PRIOR)))
