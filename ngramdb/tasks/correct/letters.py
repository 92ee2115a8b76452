"""Words as rows of letter numbers, and what a vocabulary shows about its letters."""

from collections.abc import Iterator, Sequence

import numpy as np

from ngramdb.arrays import Floats, Ints
from ngramdb.tasks.shared.ragged import group_sums

LONGEST_WORD = 24
NO_LETTER, OTHER_LETTER = 0, 1

_LETTER_BITS = 10
_SPELLING_ORDER = 5
_NOVELTY = 3  # Witten-Bell's weight on the shorter context, for each distinct follower


class Alphabet:
    """The commonest letters of some words."""

    def __init__(self, words: Sequence[str]) -> None:
        counts = np.bincount(_code_points("".join(words)), minlength=1)
        codes = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 2**_LETTER_BITS - 2)]
        self.letters = ["", "", *map(chr, codes)]
        self._numbers = np.full(0x110000, OTHER_LETTER, np.int16)
        self._numbers[codes] = np.arange(2, len(self.letters))

    def encode(self, words: Sequence[str]) -> Ints:
        """A row for each word of at most `LONGEST_WORD` letters, filled out with at least one `NO_LETTER`."""
        filled = np.arange(LONGEST_WORD + 1) < np.fromiter(map(len, words), int)[:, None]
        rows = np.full(filled.shape, NO_LETTER, np.int16)
        rows[filled] = self._numbers[_code_points("".join(words))]
        return rows


def _code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def lengths_of(rows: Ints) -> Ints:
    return np.count_nonzero(rows, axis=1)


def _ngrams(rows: Ints) -> Iterator[Ints]:
    """At each order, the n-gram that ends at each letter and at each word's end, packed into a number."""
    places = np.arange(rows.shape[1]) <= lengths_of(rows)[:, None]
    padded = np.pad(rows, [(0, 0), (_SPELLING_ORDER, 0)])
    packed = np.zeros(places.sum(), np.int64)
    for back in range(_SPELLING_ORDER):
        packed = (
            packed | padded[:, _SPELLING_ORDER - back :][:, : rows.shape[1]][places].astype(int) << back * _LETTER_BITS
        )
        yield packed


class Spellings:
    """How much a string looks like a word of the language: a model of letter n-grams over the distinct words."""

    def __init__(self, rows: Ints, alphabet: Alphabet) -> None:
        self._floor = 1 / len(alphabet.letters)
        self._tables = [np.unique(ngrams, return_counts=True) for ngrams in _ngrams(rows)]

    def log10(self, rows: Ints) -> Floats:
        probabilities = self._floor
        for (known, counts), ngrams in zip(self._tables, _ngrams(rows)):
            before = np.concatenate([[0], np.cumsum(counts)])
            context = ngrams >> _LETTER_BITS << _LETTER_BITS
            first, stop, at, after = map(known.searchsorted, (context, context + 2**_LETTER_BITS, ngrams, ngrams + 1))
            novelty = _NOVELTY * np.maximum(stop - first, 1)
            probabilities = (before[after] - before[at] + novelty * probabilities) / (
                before[stop] - before[first] + novelty
            )
        words = np.repeat(np.arange(len(rows)), lengths_of(rows) + 1)
        return group_sums(words, np.log10(probabilities), len(rows))


def likeness(rows: Ints, alphabet: Alphabet) -> Floats:
    """From 0 to 1, how far two letters stand beside the same others. Vowels come out alike, in any alphabet."""
    size = len(alphabet.letters)
    text = rows[np.arange(rows.shape[1]) <= lengths_of(rows)[:, None]].astype(int)
    pairs = np.bincount(text[:-1] * size + text[1:], minlength=size * size).reshape(size, size)
    neighbours = np.hstack([pairs, pairs.T])
    expected = np.outer(neighbours.sum(axis=1), neighbours.sum(axis=0)) / max(neighbours.sum(), 1)
    leanings = np.sqrt(neighbours) - np.sqrt(expected)
    leanings /= np.linalg.norm(leanings, axis=1, keepdims=True) + 1e-9
    return np.maximum(leanings @ leanings.T, 0)
