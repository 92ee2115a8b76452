"""A store's words as a speller sees them: without their case, and each with the words that it may be a slip for."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from ngramdb.tasks.correct.letters import LONGEST_WORD, Alphabet, Spellings
from ngramdb.tasks.correct.slips import Channel
from ngramdb.tasks.shared.ragged import top_of_each

_LETTERS = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]++"  # those scripts have no spelling to slip in
SPELLED = rf"{_LETTERS}(?:['’]{_LETTERS})*+"
_SPELLED = regex.compile(SPELLED, regex.VERSION1)

_MOST_WORDS = 200_000  # the commonest; others are known, but never suggested
_MOST_SUGGESTIONS = 12
_BLOCK_WORDS = 1000
_RARE = 3  # a word seen at most so often may be the corpus's own slip, so it is searched as widely as a new one

# In log10, as the channel's costs are.
_REAL_WORD = 0.8  # for keeping a known word
_NEW_WORD = 3.3  # for keeping a new word, before its spelling is weighed
_SPELLING_WEIGHT = 0.7
_DOUBTFUL = 1.0  # against suggesting a word seen once; half as much if twice
_HOPELESS = 3.5  # no context makes up for so much


def fold(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower()).replace("’", "'")


class Suggestion(NamedTuple):
    word: str
    cost: float  # of the slip alone
    odds: float  # log10, of the slip against none, before any context


class Dictionary:
    def __init__(self, counted: dict[str, int]) -> None:
        self._counted = counted
        self.counts: Counter[str] = Counter()
        self._usual: dict[str, str] = {}  # the commonest way to write each folded word
        for token in sorted(filter(_SPELLED.fullmatch, counted), key=counted.__getitem__, reverse=True):
            word = fold(token)
            self.counts[word] += counted[token]
            self._usual.setdefault(word, token)
        self._words = [word for word, _ in self.counts.most_common(_MOST_WORDS) if len(word) <= LONGEST_WORD]
        self._log_counts = np.log10([self.counts[word] for word in self._words])
        self._alphabet = Alphabet(self._words)
        rows = self._alphabet.encode(self._words)
        self._channel, self._spellings = Channel(rows, self._alphabet), Spellings(rows, self._alphabet)

    def token(self, written: str) -> str:
        """The word as the store has it, in another case if need be."""
        return written if written in self._counted else self._usual.get(fold(written), written)

    def suggestions(self, words: Sequence[str]) -> dict[str, list[Suggestion]]:
        """For each folded word, others that may have been meant."""
        found: dict[str, list[Suggestion]] = {word: [] for word in words}
        open_to_doubt = [word for word in words if 1 < len(word) <= LONGEST_WORD and not self._is_compound(word)]
        for edits in (1, 2):
            typed = [word for word in open_to_doubt if (self.counts[word] <= _RARE) == (edits == 2)]
            for start in range(0, len(typed), _BLOCK_WORDS):
                for word, suggestion in self._suggest(typed[start : start + _BLOCK_WORDS], edits):
                    found[word].append(suggestion)
        return found

    def _is_compound(self, word: str) -> bool:
        return "'" in word and all(self.counts[part] for part in word.split("'"))

    def _suggest(self, words: list[str], edits: int) -> Iterator[tuple[str, Suggestion]]:
        rows, counts = self._alphabet.encode(words), np.array([self.counts[word] for word in words])
        # A model gives all new words one probability, though some strings are far likelier words than others.
        staying = np.where(counts, _REAL_WORD, _NEW_WORD + _SPELLING_WEIGHT * self._spellings.log10(rows))
        typed, meant = self._channel.near(rows, edits)
        costs = self._channel.costs(rows[typed], meant)
        odds = -costs - staying[typed] - _DOUBTFUL / 10 ** self._log_counts[meant]
        promise = odds + self._log_counts[meant] - np.log10(np.maximum(counts, 0.5))[typed]
        hopeful = np.flatnonzero((promise > -_HOPELESS) & (costs > 0))
        best = hopeful[top_of_each(typed[hopeful], promise[hopeful], _MOST_SUGGESTIONS)]
        for word, other, cost, chance in zip(*(column[best].tolist() for column in (typed, meant, costs, odds))):
            yield words[word], Suggestion(self._words[other], cost, chance)
