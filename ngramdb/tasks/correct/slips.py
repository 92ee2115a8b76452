"""Which known words a typed word could be a slip for, and how unlikely each slip is.

A *slip* is a typing or spelling mistake, made of one or more edits. Its *cost* is minus the log10 of its probability.
No cost depends on a particular letter or keyboard, so they serve any alphabet. `letters.py` describes the rows.
"""

import unicodedata
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ngramdb.support.arrays import Floats, Ints, Mask, first_of_each
from ngramdb.tasks.correct.letters import LONGEST_WORD, Alphabet, lengths_of, likeness
from ngramdb.tasks.shared.ragged import spread

# The cost of each kind of edit.
_LEFT_OUT = 1.4
_ADDED = 2.6
_DOUBLING = 1.0  # a letter left out or added beside the same letter
_SWAPPED = 1.7
_REPLACED = 3.7
_ACCENT = 0.6  # the same letter with another accent, or an apostrophe left out

_LIKENESS_DISCOUNT = 1.6  # A replacement costs up to this much less if the two letters are used alike.
_FIRST_LETTER_EXTRA = 0.7  # People rarely mistype a word's first letter, so changing it needs more evidence.

_MOST_EDITS = 2
_PREFIX = 7  # Only this many of a word's first letters are indexed, which bounds the work for a long word.
_HASH_FACTORS = np.random.default_rng(0).integers(2**62, size=_PREFIX)
_BLOCK_PAIRS = 2**14


def _deletions(rows: Ints, most: int) -> tuple[Ints, Ints]:
    """Delete up to `most` letters from each word's prefix, in every way: with one, `cat` gives cat, at, ct and ca.

    Return the sorted hashes of those remainders, and the row that each came from.
    """
    lengths = lengths_of(rows)
    hashes, words = [], []
    for count in range(most + 1):
        for deleted in combinations(range(_PREFIX), count):
            long_enough = np.flatnonzero(lengths > max(deleted, default=0))
            kept = [column for column in range(_PREFIX) if column not in deleted]
            hashes.append(rows[:, kept][long_enough] @ _HASH_FACTORS[: len(kept)])
            words.append(long_enough)
    by_hash = (all_hashes := np.concatenate(hashes)).argsort()
    return all_hashes[by_hash], np.concatenate(words)[by_hash]


class SlipModel:
    """The "noisy channel", which turns the word that was meant into the word that was typed."""

    def __init__(self, rows: Ints, alphabet: Alphabet) -> None:
        """`rows` are the known words, which may have been meant."""
        self._rows, self._lengths = rows, lengths_of(rows)
        self._indexes = {edits: _deletions(rows, edits) for edits in range(1, _MOST_EDITS + 1)}
        unaccented = np.array([unicodedata.normalize("NFD", letter)[:1] for letter in alphabet.letters], str)
        replaced = _REPLACED - _LIKENESS_DISCOUNT * likeness(rows, alphabet)
        self._replace_costs = np.where(unaccented == unaccented[:, None], _ACCENT, replaced)  # by pair of letters
        np.fill_diagonal(self._replace_costs, 0)
        self._leave_out_costs = np.where(unaccented == "'", _ACCENT, _LEFT_OUT)  # by letter

    def near(self, typed_rows: Ints, edits: int) -> tuple[Ints, Ints]:
        """Pair each typed word with all the known words within so many edits of it, and with some that are further.

        Two words that are that close become the same when at most that many letters are deleted from each. So it is
        enough to match their deletions, as Garbe's SymSpell does. The result is the pairs' two row numbers.
        """
        (hashes, known), (wanted, typed) = self._indexes[edits], _deletions(typed_rows, edits)
        in_wanted, in_index = spread(hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right"))
        # A pair can match through several deletions. Packing it into one number makes the repeats easy to drop.
        packed = np.sort(typed[in_wanted] * len(self._rows) + known[in_index])
        typed, meant = np.divmod(packed[first_of_each(packed)], len(self._rows))
        close = abs(lengths_of(typed_rows)[typed] - self._lengths[meant]) <= edits
        return typed[close], meant[close]

    def costs(self, typed: Ints, meant: Ints) -> Floats:
        """The cost of the cheapest slip that explains each pair of a typed row and a known word's number."""
        costs = np.zeros(len(meant))
        for block, typed_length, meant_length in _blocks_by_length(lengths_of(typed), self._lengths[meant]):
            costs[block] = self._edit_costs(typed[block, :typed_length].T, self._rows[meant[block], :meant_length].T)
        first_letter_differs = self._replace_costs[typed[:, 0], self._rows[meant, 0]] > _ACCENT
        return costs + _FIRST_LETTER_EXTRA * first_letter_differs

    def _edit_costs(self, typed: Ints, meant: Ints) -> Floats:
        """Compute the Damerau-Levenshtein distance of many pairs. Both arrays have the shape (letters, pairs).

        The usual table is filled one typed letter at a time. `current[j]` is the cost of typing the letters so far
        when the first j letters were meant. `previous` and `before_previous` are the same for one and two letters less.
        """
        add_costs = np.where(_repeats_previous(typed), _DOUBLING, _ADDED)
        leave_out_costs = np.where(_repeats_previous(meant), _DOUBLING, self._leave_out_costs[meant])
        before_previous = previous = np.vstack([np.zeros(meant.shape[1]), leave_out_costs.cumsum(axis=0, dtype=float)])
        for i, letter in enumerate(typed):
            # The typed letter was added, or it stands for a meant letter, or it was swapped with the one before.
            current = previous + add_costs[i]
            np.minimum(current[1:], previous[:-1] + self._replace_costs[letter, meant], out=current[1:])
            if i:
                swapped = (meant[:-1] == letter) & (meant[1:] == typed[i - 1])
                np.minimum(current[2:], before_previous[:-2] + _SWAPPED, out=current[2:], where=swapped)
            # Meant letters may have been left out after it. Each cell depends on the one before, hence the loop.
            for j, cost in enumerate(leave_out_costs):
                np.minimum(current[j + 1], current[j] + cost, out=current[j + 1])
            before_previous, previous = previous, current
        return previous[-1]


def _repeats_previous(letters: Ints) -> Mask:
    """In an array of the shape (letters, words), mark each letter that is the same as the one before it."""
    return np.vstack([np.zeros(letters.shape[1], bool), letters[1:] == letters[:-1]])


def _blocks_by_length(typed_lengths: Ints, meant_lengths: Ints) -> Iterator[tuple[Ints, int, int]]:
    """Group the pairs into blocks that need no padding. Yield each block's pairs, typed length and meant length."""
    both_lengths = typed_lengths * (LONGEST_WORD + 1) + meant_lengths
    ranked = both_lengths.argsort()
    starts_block = first_of_each(both_lengths[ranked]) | (np.arange(len(ranked), dtype=np.int64) % _BLOCK_PAIRS == 0)
    for block in np.split(ranked, np.flatnonzero(starts_block))[1:]:
        yield block, typed_lengths[block[0]], meant_lengths[block[0]]
