"""The noisy channel: which words a typed word could be a slip for, and how unlikely each slip is.

A cost is minus the log10 of a probability. None names a letter or a keyboard, so they serve any alphabet.
"""

import unicodedata
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ngramdb.arrays import Floats, Ints, first_of_each
from ngramdb.tasks.correct.letters import LONGEST_WORD, Alphabet, lengths_of, likeness
from ngramdb.tasks.shared.ragged import spread

_LEFT_OUT = 1.4
_ADDED = 2.6
_DOUBLING = 1.0  # a letter left out or added beside its twin
_SWAPPED = 1.7
_REPLACED = 3.7
_LIKENESS = 1.6  # what a replacement saves when the two letters are used alike
_ACCENT = 0.6  # the same letter with another accent, or an apostrophe left out
_FIRST_LETTER = 0.7  # more, since people seldom get it wrong

_STEM = 7  # only so many letters are indexed, which bounds the work for a long word
_BLOCK = 2**14
_MIXERS = np.random.default_rng(0).integers(2**62, size=_STEM)


def _deletions(rows: Ints, most: Ints) -> tuple[Ints, Ints]:
    """A hash of each word's stem with up to `most` letters deleted in every way, and the word that it comes from."""
    lengths = lengths_of(rows)
    hashes, owners = [], []
    for deleted in range(3):
        for places in combinations(range(_STEM), deleted):
            which = np.flatnonzero((most >= deleted) & (lengths > max(places, default=0)))
            kept = [place for place in range(_STEM) if place not in places]
            hashes.append(rows[:, kept][which] @ _MIXERS[: len(kept)])
            owners.append(which)
    return np.concatenate(hashes), np.concatenate(owners)


class Channel:
    def __init__(self, rows: Ints, alphabet: Alphabet) -> None:
        """`rows` are the words that may have been meant."""
        self._rows, self._lengths = rows, lengths_of(rows)
        self._indexes = []
        for edits in (1, 2):
            hashes, owners = _deletions(rows, np.full(len(rows), edits))
            by_hash = hashes.argsort()
            self._indexes.append((hashes[by_hash], owners[by_hash]))
        bases = np.array([unicodedata.normalize("NFD", letter)[:1] for letter in alphabet.letters])
        self._replaced = np.where(bases == bases[:, None], _ACCENT, _REPLACED - _LIKENESS * likeness(rows, alphabet))
        np.fill_diagonal(self._replaced, 0)
        self._left_out = np.where(bases == "'", _ACCENT, _LEFT_OUT)

    def near(self, typed: Ints, edits: int) -> tuple[Ints, Ints]:
        """Pairs of a typed word and a known one, among them all that are so many edits apart (Garbe's SymSpell)."""
        index, meant = self._indexes[edits - 1]
        hashes, owners = _deletions(typed, np.full(len(typed), edits))
        matches, places = spread(index.searchsorted(hashes), index.searchsorted(hashes, "right"))
        pairs = np.sort(owners[matches] * len(self._rows) + meant[places])
        first, second = np.divmod(pairs[first_of_each(pairs)], len(self._rows))
        close = abs(lengths_of(typed)[first] - self._lengths[second]) <= edits
        return first[close], second[close]

    def costs(self, typed: Ints, meant: Ints) -> Floats:
        """For each row of letters and the number of a known word, the cost of the cheapest edits between them."""
        costs = np.zeros(len(meant))
        for block, typed_length, meant_length in _blocks(lengths_of(typed), self._lengths[meant]):
            costs[block] = self._align(typed[block, :typed_length].T, self._rows[meant[block], :meant_length].T)
        return costs + _FIRST_LETTER * (self._replaced[typed[:, 0], self._rows[meant, 0]] > _ACCENT)

    def _align(self, typed: Ints, meant: Ints) -> Floats:
        """Damerau and Levenshtein's recurrence, for words that are columns of equal length."""
        added = np.where(_doubled(typed), _DOUBLING, _ADDED)
        left_out = np.where(_doubled(meant), _DOUBLING, self._left_out[meant])
        earlier = last = np.vstack([np.zeros(meant.shape[1]), left_out.cumsum(axis=0)])
        for i, letter in enumerate(typed):
            row = last + added[i]
            np.minimum(row[1:], last[:-1] + self._replaced[letter, meant], out=row[1:])
            if i:
                swapped = (meant[:-1] == letter) & (meant[1:] == typed[i - 1])
                np.minimum(row[2:], earlier[:-2] + _SWAPPED, out=row[2:], where=swapped)
            for j, cost in enumerate(left_out):
                np.minimum(row[j + 1], row[j] + cost, out=row[j + 1])
            earlier, last = last, row
        return last[-1]


def _doubled(letters: Ints) -> Ints:
    return np.vstack([np.zeros(letters.shape[1], bool), letters[1:] == letters[:-1]])


def _blocks(first: Ints, second: Ints) -> Iterator[tuple[Ints, int, int]]:
    """Groups of pairs that have the same two lengths."""
    shapes = first * (LONGEST_WORD + 1) + second
    ranked = shapes.argsort()
    starts = np.flatnonzero(first_of_each(shapes[ranked]) | (np.arange(len(ranked)) % _BLOCK == 0))
    for block in np.split(ranked, starts)[1:]:
        yield block, first[block[0]], second[block[0]]
