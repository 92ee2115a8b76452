"""Words as rows of letter numbers, and what a vocabulary shows about its letters.

Here and in `slips.py`, `rows` is an array of the shape (words, LONGEST_WORD + 1). A row holds the numbers of a word's
letters, and then `NO_LETTER` to its end. The first `NO_LETTER` also serves as the mark of the word's end.
"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from ngramdb.models.smoothing import witten_bell
from ngramdb.support.arrays import Floats, Ints, Mask, group_sums
from ngramdb.tasks.shared.ragged import edges_of

LONGEST_WORD = 24
NO_LETTER, OTHER_LETTER = 0, 1

_RESERVED = 2  # the two numbers above
_LETTER_BITS = 10
_SPELLING_ORDER = 5
_NOVELTY = 3  # Witten-Bell's weight on the shorter context, for each distinct follower
_TINY = 1e-9  # prevents a division by zero


class Alphabet:
    """Numbers the letters of some words, commonest first. Any that it lacks or has no room for is `OTHER_LETTER`."""

    def __init__(self, words: Sequence[str]) -> None:
        counts = np.bincount(_code_points("".join(words)), minlength=1)
        size = min(np.count_nonzero(counts), 2**_LETTER_BITS - _RESERVED)
        commonest = np.argsort(-counts, kind="stable")[:size]
        self.letters = [*[""] * _RESERVED, *map(chr, commonest)]  # by number
        self._numbers = np.full(sys.maxunicode + 1, OTHER_LETTER, np.int16)  # by code point
        self._numbers[commonest] = np.arange(_RESERVED, len(self.letters), dtype=np.int64)

    def encode(self, words: Sequence[str]) -> Ints:
        """Return a row for each word. No word may have more than `LONGEST_WORD` letters."""
        is_letter = np.arange(LONGEST_WORD + 1, dtype=np.int64) < np.fromiter(map(len, words), np.int64)[:, None]
        rows = np.full(is_letter.shape, NO_LETTER, np.int16)
        rows[is_letter] = self._numbers[_code_points("".join(words))]
        return rows


def _code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def lengths_of(rows: Ints) -> Ints:
    return np.count_nonzero(rows, axis=1)


def _letters_and_ends(rows: Ints) -> Mask:
    """Mark the cells that hold a letter, or the end of a word."""
    return np.arange(rows.shape[1], dtype=np.int64) <= lengths_of(rows)[:, None]


def _letter_ngrams(rows: Ints) -> Iterator[Ints]:
    """For each order from 1, yield the n-gram that ends at each letter and at each word's end, in reading order.

    An n-gram is packed into one number, with its last letter in the lowest bits. So n-grams that share a context sort
    next to each other. With _ for `NO_LETTER`, `cat` gives c, a, t, _ at order 1, and _c, ca, at, t_ at order 2.
    """
    cells = _letters_and_ends(rows)
    padded = np.pad(rows, [(0, 0), (_SPELLING_ORDER, 0)])
    ngrams = np.zeros(cells.sum(), np.int64)
    for back in range(_SPELLING_ORDER):
        start = _SPELLING_ORDER - back
        earlier_letters = padded[:, start : start + rows.shape[1]][cells].astype(np.int64)
        ngrams = ngrams | (earlier_letters << (back * _LETTER_BITS))
        yield ngrams


class SpellingModel:
    """How much a string looks like a word of the language: a model of the letter n-grams in its distinct words."""

    def __init__(self, rows: Ints, alphabet: Alphabet) -> None:
        self._uniform = 1 / len(alphabet.letters)
        # For each order, these are the sorted distinct n-grams and their counts.
        self._orders = [np.unique(ngrams, return_counts=True) for ngrams in _letter_ngrams(rows)]

    def log10(self, rows: Ints) -> Floats:
        """Return the log10 probability of each word's spelling."""
        probabilities = self._uniform
        for (known, counts), ngrams in zip(self._orders, _letter_ngrams(rows)):
            # The known n-grams from index i up to j have the total count running[j] - running[i].
            running = edges_of(counts)
            count = running[known.searchsorted(ngrams, "right")] - running[known.searchsorted(ngrams)]
            contexts = ngrams >> _LETTER_BITS << _LETTER_BITS  # with the last letter cleared
            first, stop = known.searchsorted(contexts), known.searchsorted(contexts + 2**_LETTER_BITS)
            total, followers = running[stop] - running[first], stop - first
            probabilities = witten_bell(count, total, followers, _NOVELTY).over(probabilities)
        words = np.repeat(np.arange(len(rows), dtype=np.int64), lengths_of(rows) + 1)
        return group_sums(words, np.log10(probabilities), len(rows))


def likeness(rows: Ints, alphabet: Alphabet) -> Floats:
    """Measure, from 0 to 1, how much two letters have the same neighbours. The shape is (letters, letters).

    A letter's *profile* says how much more often than by chance each letter follows it, and each precedes it. The
    likeness is the cosine between two profiles. Vowels come out alike, in any alphabet.
    """
    size = len(alphabet.letters)
    text = rows[_letters_and_ends(rows)].astype(np.int64)
    bigrams = np.bincount(text[:-1] * size + text[1:], minlength=size * size).reshape(size, size)
    neighbours = np.hstack([bigrams, bigrams.T])
    by_chance = np.outer(neighbours.sum(axis=1), neighbours.sum(axis=0)) / max(neighbours.sum(), 1)
    profiles = np.sqrt(neighbours) - np.sqrt(by_chance)  # The roots keep common letters from deciding everything.
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + _TINY
    return np.maximum(profiles @ profiles.T, 0)
