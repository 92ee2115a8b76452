"""How well the kinds of words in a sentence follow each other. N-grams cannot tell that for words never seen together.

Each common word is a *class* of its own. Any other word is classed by its shape and ending, so that `oddly` and
`sadly` share a class.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ngramdb.settings import END, START
from ngramdb.store.read.followers import all_followers
from ngramdb.store.read.windows import commoner_bigrams, numbered
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, Strings, distinct, group_sums, strings
from ngramdb.tasks.shared.shapes import indexes_in, shapes_of, with_endings
from ngramdb.tokens.token_ids import LINE_END_ID, encode_sentences
from ngramdb.tokens.tokenizers import Sentence

_COMMON_WORDS = 300
_ENDING_LETTERS = 2
_PRIOR = 4  # This is added to both the seen and the expected count, so that rare classes have little effect.


class WordClasses:
    def __init__(self, store: Store) -> None:
        self._tokenizer = store.tokenizer
        with store.snapshot() as connection:
            listed, counts = all_followers(connection, (), adjusted=False)
            words = strings([*listed, START])
            keys, _ = numbered(commoner_bigrams(connection), 2, words)
        commonest = np.argsort(-counts, kind="stable")[:_COMMON_WORDS]
        self._common = strings([START, END, *(listed[at] for at in commonest)])
        self._classes, word_classes = distinct(self._class_names(words))
        unseen_class = len(self._classes)  # stands for every class that the store lacks
        self._class_count = unseen_class + 1
        # Each distinct bigram counts once, since new bigrams resemble the many rare ones and not the few common ones.
        first, second = np.append(word_classes, unseen_class)[keys.T]
        self._pairs = np.sort(self._pack(first, second))  # A pair of classes is repeated once for each of its bigrams.
        self._first_counts = np.bincount(first, minlength=self._class_count)
        self._second_counts = np.bincount(second, minlength=self._class_count)

    def _pack(self, first: Ints, second: Ints) -> Ints:
        return first * self._class_count + second

    def _class_names(self, words: Strings) -> Strings:
        return pc.if_else(pc.is_in(words, self._common), words, with_endings(shapes_of(words), words, _ENDING_LETTERS))

    def affinities(self, sentences: Sequence[Sentence]) -> Floats:
        """Return each sentence's *affinity*: the sum, over adjacent classes, of log10(count / count by chance)."""
        words, ids = encode_sentences(sentences, self._tokenizer)
        end, start = indexes_in(strings([END, START]), self._classes)
        # These are the class of each token and that of the one before it. A sentence's first token follows the last
        # sentence's </s>, which is read as <s> there.
        second = indexes_in(self._class_names(words), self._classes).astype(np.int64)[ids]
        first = np.roll(np.where(second == end, start, second), 1)
        pairs, token_pairs = np.unique(self._pack(first, second), return_inverse=True)
        seen = (self._pairs.searchsorted(pairs, "right") - self._pairs.searchsorted(pairs))[token_pairs]
        expected = self._first_counts[first] * self._second_counts[second] / max(len(self._pairs), 1)
        is_end = ids == LINE_END_ID
        token_sentences = np.cumsum(is_end, dtype=np.int64) - is_end
        return group_sums(token_sentences, np.log10((seen + _PRIOR) / (expected + _PRIOR)))
