"""The tagger's transitions: how likely a state is after the two before it. `lexicon.py` says what a state is."""

import numpy as np

from ngramdb.counting.rows import NgramArray
from ngramdb.models.smoothing import Interpolation, witten_bell
from ngramdb.support.arrays import Floats, Ints, group_sums
from ngramdb.tasks.tag.lexicon import START_STATE

_NOVELTY = 8  # Witten-Bell's weight on the shorter context, for each distinct follower
_UNIGRAM_PRIOR = 0.5  # added to each state's count, so that none is impossible


class Transitions:
    """A Witten-Bell trigram model of states.

    A run of states is packed into one number, with a digit for each. With 10 states, (3, 0, 7) would be 307.
    Bigrams are few enough for a full table. Trigrams are kept only if they were seen, and found by binary search.
    """

    def __init__(self, trigrams: NgramArray, state_tags: Ints) -> None:
        """`trigrams` must be distinct and sorted. `state_tags` gives the tag of each state."""
        self._size = size = len(state_tags)
        first, second, third = trigrams.keys.astype(np.int64).T
        counts = trigrams.values.astype(float)
        bigram_counts = group_sums(self._pack(second, third), counts, size * size).reshape(size, size)
        self._bigram_probabilities = _bigram_probabilities(bigram_counts, state_tags).ravel()

        contexts = self._pack(first, second)
        totals = group_sums(contexts, counts, size * size)
        followers = np.bincount(contexts, minlength=size * size)
        self._backoffs = witten_bell(0, totals, followers, _NOVELTY).backoff  # by context
        own = witten_bell(counts, totals[contexts], followers[contexts], _NOVELTY).own
        # The last entry is above every trigram, so that a binary search never runs off the end.
        self._trigrams = np.append(self._pack(contexts, third), size**3)
        self._own = np.append(own, 0)

    def _pack(self, earlier: Ints, state: Ints) -> Ints:
        return earlier * self._size + state

    def score(self, trigrams: Ints) -> tuple[Floats, Ints]:
        """A `Scorer` for the search, of states in the shape (trigrams, 3). `<s>` is only context."""
        first, second, third = trigrams.T
        contexts, bigrams = self._pack(first, second), self._pack(second, third)
        wanted = self._pack(contexts, third)
        found = self._trigrams.searchsorted(wanted)
        own = self._own[found] * (self._trigrams[found] == wanted)
        probabilities = Interpolation(own, self._backoffs[contexts]).over(self._bigram_probabilities[bigrams])
        # If the last two states were never seen as a context, only the last one can affect what follows.
        seen_as_context = self._backoffs[bigrams] < 1
        return np.log10(probabilities) * (third != START_STATE), 1 + seen_as_context


def _bigram_probabilities(counts: Floats, state_tags: Ints) -> Floats:
    """Turn counts into P(column's state | row's state). Both have the shape (states, states).

    What follows a state backs off to what follows any state of the same tag, and that to how common each state is.
    """
    unigrams = counts.sum(axis=0) + _UNIGRAM_PRIOR
    counts_by_tag = np.zeros((state_tags.max() + 1, len(state_tags)))
    np.add.at(counts_by_tag, state_tags, counts)
    after_tag = _by_row(counts_by_tag).over(unigrams / unigrams.sum())
    return _by_row(counts).over(after_tag[state_tags])


def _by_row(counts: Floats) -> Interpolation:
    """Apply Witten-Bell to a table in which each row is a context."""
    followers = np.count_nonzero(counts, axis=1, keepdims=True)
    return witten_bell(counts, counts.sum(axis=1, keepdims=True), followers, _NOVELTY)
