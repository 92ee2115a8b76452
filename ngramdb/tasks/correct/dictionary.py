"""A store's words as a spelling checker sees them: without their case, and with the respellings of any typed word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from ngramdb.tasks.correct.letters import LONGEST_WORD, Alphabet, SpellingModel
from ngramdb.tasks.correct.slips import SlipModel
from ngramdb.tasks.shared.ragged import top_of_each
from ngramdb.tokens.tokenizers.normal_forms import composed

# Chinese and Japanese characters are left out, since their words are not spelled letter by letter.
_LETTERS = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]++"
SPELLED_WORD = rf"{_LETTERS}(?:['’]{_LETTERS})*+"
_SPELLED_WORD = regex.compile(SPELLED_WORD, regex.VERSION1)

_MOST_WORDS = 200_000  # Only the commonest words are offered as respellings. The others are still known.
_MOST_RESPELLINGS = 12  # for one typed word
_BLOCK_WORDS = 1000
_RARE_COUNT = 3  # A word seen at most this often may be a slip in the corpus, so it is searched as widely as a new one.
_NEW_WORD_COUNT = 0.5  # stands in for a count of 0

# These are in log10, like the costs of slips.
_KEEP_KNOWN = 0.8  # the bonus for leaving a known word as it was typed
_KEEP_NEW = 3.3  # the same for a new word, before its spelling is weighed
_SPELLING_WEIGHT = 0.7  # multiplies the log10 probability of a new word's spelling
_RARITY_PENALTY = 1.0  # A respelling pays this, divided by its count.
_HOPELESS = 3.5  # A respelling that is this far behind the typed word is dropped, as context will not make it up.


def fold(word: str) -> str:
    """Remove the differences that are not spelling: case, Unicode form and the kind of apostrophe."""
    return composed(word.lower()).replace("’", "'")


class Respelling(NamedTuple):
    """A known word that may have been meant in place of a typed one."""

    word: str  # folded
    cost: float  # of the slip alone
    odds: float  # in log10, that this word was meant and not the typed one, before the language model is asked


class Dictionary:
    def __init__(self, token_counts: dict[str, int]) -> None:
        self._token_counts = token_counts
        self._counts: Counter[str] = Counter()  # by folded word
        self._usual_token: dict[str, str] = {}  # the commonest way to write each folded word
        for token in sorted(filter(_SPELLED_WORD.fullmatch, token_counts), key=token_counts.__getitem__, reverse=True):
            word = fold(token)
            self._counts[word] += token_counts[token]
            self._usual_token.setdefault(word, token)
        self._words = [word for word, _ in self._counts.most_common(_MOST_WORDS) if len(word) <= LONGEST_WORD]
        self._word_counts = np.array([self._counts[word] for word in self._words], float)
        self._alphabet = Alphabet(self._words)
        rows = self._alphabet.encode(self._words)
        self._slips, self._spelling = SlipModel(rows, self._alphabet), SpellingModel(rows, self._alphabet)

    def token(self, written: str) -> str:
        """Return the word as the store has it, in another case if need be."""
        return written if written in self._token_counts else self._usual_token.get(fold(written), written)

    def respellings(self, words: Sequence[str]) -> dict[str, list[Respelling]]:
        """For each folded word, find others that may have been meant, the most promising first."""
        found: dict[str, list[Respelling]] = {word: [] for word in words}
        checked = [word for word in words if 1 < len(word) <= LONGEST_WORD and not self._joins_known_words(word)]
        common = [word for word in checked if self._counts[word] > _RARE_COUNT]
        rare = [word for word in checked if self._counts[word] <= _RARE_COUNT]
        for typed, edits in ((common, 1), (rare, 2)):
            for start in range(0, len(typed), _BLOCK_WORDS):
                for word, respelling in self._search(typed[start : start + _BLOCK_WORDS], edits):
                    found[word].append(respelling)
        return found

    def _joins_known_words(self, word: str) -> bool:
        """A word such as `l'école` is taken to be right if each of its parts is known."""
        return "'" in word and all(self._counts[part] for part in word.split("'"))

    def _search(self, words: list[str], edits: int) -> Iterator[tuple[str, Respelling]]:
        rows, counts = self._alphabet.encode(words), np.array([self._counts[word] for word in words], np.int64)
        # A language model gives all new words one probability, though some strings look far more like words.
        keep_bonus = np.where(counts, _KEEP_KNOWN, _KEEP_NEW + _SPELLING_WEIGHT * self._spelling.log10(rows))

        # From here on, each array has a value for each pair of a typed word and a known word near it.
        typed, meant = self._slips.near(rows, edits)
        costs = self._slips.costs(rows[typed], meant)
        meant_counts = self._word_counts[meant]
        odds = -costs - keep_bonus[typed] - _RARITY_PENALTY / meant_counts
        # The ratio of the two words' counts is a cheap estimate of what the language model will add.
        promise = odds + np.log10(meant_counts) - np.log10(np.maximum(counts, _NEW_WORD_COUNT))[typed]
        hopeful = np.flatnonzero((promise > -_HOPELESS) & (costs > 0))  # A cost of 0 pairs a word with itself.
        best = hopeful[top_of_each(typed[hopeful], promise[hopeful], _MOST_RESPELLINGS)]
        columns = (column[best].tolist() for column in (typed, meant, costs, odds))
        for typed_row, meant_row, cost, pair_odds in zip(*columns):
            yield words[typed_row], Respelling(self._words[meant_row], cost, pair_odds)
