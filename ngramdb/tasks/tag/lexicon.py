"""The tagger's emissions: which states can produce a word, and how probably.

A *state* is what the hidden Markov model chooses for each word. Usually it is just a tag. But each of the commonest
words has a state of its own for each of its tags, such as `that/IN`, so that the tags around it can depend on the word.
States are numbered in this order: `<s>`, `</s>`, the tags, and then the states of those words.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ngramdb.errors import ModelError
from ngramdb.models.smoothing import witten_bell
from ngramdb.settings import END, START
from ngramdb.support.arrays import Floats, Ints, Mask, Strings, distinct, group_sums, strings
from ngramdb.tasks.shared.ragged import edges_of, spread
from ngramdb.tasks.shared.shapes import indexes_in, shapes_of, with_endings

MAX_TAGS = 2000
START_STATE, END_STATE = 0, 1

_MARKERS = (START, END)
_COMMON_WORDS = 75  # At most this many words have states of their own,
_COMMON_COUNT = 20  # and each must have been seen this often.
_RARE_COUNT = 10  # A new word is taken to behave like the words that were seen at most this often.
_LONGEST_ENDING = 4  # letters

# Each of these says how many occurrences an estimate is worth when it is mixed with real counts.
_SHORTER_CLUE_WEIGHT = 4  # the guess from a shorter ending, beside the counts of a longer one
_CLUES_WEIGHT = 1  # the guess from all the clues, beside the counts of the word in another case
_GUESS_WEIGHT = 0.3  # the final guess, beside the word's own counts
_STATE_PRIOR = 0.5  # added to the count of each state

# A word is tried with a tag that it never had only if the tag passes both of these.
_MOST_GUESSES = 6  # It is among this many of the word's likeliest tags.
_LEAST_SHARE = 0.02  # It has over this share of the weight of the likeliest.

_BLOCK_CELLS = 2**20  # the size of the tables of words by tags that are built at one time


class Emissions(NamedTuple):
    """The states that can produce each of some words. The states are end to end, sorted by word and then by tag."""

    sizes: Ints  # for each word, how many states it has
    states: Ints
    log10: Floats  # P(word | state), times a factor that is the same for all the states of the word


class _TagCounts:
    """How often each key, such as a word or an ending, has each tag. Only the pairs that occur are stored."""

    def __init__(self, keys: Strings, tags: Ints, counts: Floats, tag_count: int) -> None:
        """The three arrays are parallel. The counts of a pair that is repeated are summed."""
        self._keys, key_ids = distinct(keys)
        self._tag_count = tag_count
        pairs, pair_ids = np.unique(key_ids.astype(np.int64) * tag_count + tags, return_inverse=True)
        pair_keys, self._tags = np.divmod(pairs, tag_count)  # sorted by key, then by tag
        self._counts = group_sums(pair_ids, counts)
        # One more key, with no pairs, stands for every unknown key.
        self._key_edges = edges_of(np.bincount(pair_keys, minlength=len(self._keys) + 1))

    def of(self, keys: Strings) -> Floats:
        """Return the counts with the shape (keys, tags)."""
        key_ids = indexes_in(keys, self._keys)
        rows, pairs = spread(self._key_edges[key_ids], self._key_edges[key_ids + 1])
        table = np.zeros((len(keys), self._tag_count))
        table[rows, self._tags[pairs]] = self._counts[pairs]
        return table


class Lexicon:
    def __init__(self, counted: Mapping[str, int], path: Path) -> None:
        """`counted` has the count of each `word/TAG` token. Below, `words`, `tags` and `counts` are in its order."""
        spellings, _, written_tags = zip(*(token.rpartition("/") for token in counted))
        tag_names, tags = distinct(strings([*_MARKERS, *written_tags]))
        if (real_tags := len(tag_names) - len(_MARKERS)) > MAX_TAGS:
            raise ModelError(f"{path}: it has {real_tags:,} tags. Use a tag set of at most {MAX_TAGS:,}")
        self.tag_names = np.array(tag_names.to_pylist(), object)
        tag_count = len(tag_names)
        words, tags, counts = strings(spellings), tags[len(_MARKERS) :], np.fromiter(counted.values(), float)
        _, word_ids = distinct(words)
        word_totals = group_sums(word_ids, counts)

        self._by_word = _TagCounts(words, tags, counts, tag_count)
        self._by_lowercase = _TagCounts(pc.utf8_lower(words), tags, counts, tag_count)

        # Rare words show what new words are like. Each has one vote, which it divides among its tags.
        rare = np.flatnonzero(word_totals[word_ids] <= max(_RARE_COUNT, word_totals.min()))
        votes = (counts / word_totals[word_ids])[rare]
        self._by_clue = [_TagCounts(clue, tags[rare], votes, tag_count) for clue in _clues(words.take(rare))]
        self._rare_tag_shares = group_sums(tags[rare], votes, tag_count) / votes.sum()

        common = np.argsort(-word_totals, kind="stable")[:_COMMON_WORDS]
        common = common[word_totals[common] >= _COMMON_COUNT]
        common_tokens = np.flatnonzero(np.isin(word_ids, common))
        own_states = tag_count + np.arange(len(common_tokens), dtype=np.int64)
        self.token_states = tags.astype(np.int64)  # the state of each token of `counted`
        self.token_states[common_tokens] = own_states
        self.state_tags = np.append(np.arange(tag_count, dtype=np.int64), tags[common_tokens])  # each state's tag
        self._state_counts = group_sums(self.token_states, counts, len(self.state_tags)) + _STATE_PRIOR

        # This table gives the state for a word and a tag. It has a row for each common word, and one for all others.
        self._common_words, rows = distinct(words.take(common_tokens))
        self._state_table = np.tile(np.arange(tag_count, dtype=np.int64), (len(self._common_words) + 1, 1))
        self._state_table[rows, tags[common_tokens]] = own_states

    def emissions(self, words: list[str]) -> Emissions:
        step = _BLOCK_CELLS // len(self.tag_names)
        starts = range(0, len(words) + 1, step)  # There is a block even if there are no words.
        blocks = (self._block_emissions(strings(words[start : start + step])) for start in starts)
        return Emissions(*map(np.concatenate, zip(*blocks)))

    def _block_emissions(self, words: Strings) -> Emissions:
        seen = self._by_word.of(words)
        table_rows = indexes_in(words, self._common_words)
        is_uncommon = table_rows == len(self._common_words)  # A common word gets only the tags that it was seen with.
        counts = seen + _GUESS_WEIGHT * self._guesses(words, seen) * is_uncommon[:, None]
        rows, tags = np.nonzero((seen > 0) | _plausible(counts))
        states = self._state_table[table_rows[rows], tags]
        log10 = np.log10(counts[rows, tags] / self._state_counts[states])
        return Emissions(np.bincount(rows, minlength=len(words)), states, log10)

    def _guesses(self, words: Strings, seen: Floats) -> Floats:
        """Guess P(tag | word) from everything but `seen`, the word's own counts. Both have the shape (words, tags)."""
        from_clues = self._rare_tag_shares
        for tag_counts, clue in zip(self._by_clue, _clues(words)):
            from_clues = _smoothed(tag_counts.of(clue), from_clues, _SHORTER_CLUE_WEIGHT)
        in_other_case = self._by_lowercase.of(pc.utf8_lower(words)) - seen
        return (from_clues + _smoothed(in_other_case, from_clues, _CLUES_WEIGHT)) / 2


def _clues(words: Strings) -> Iterator[Strings]:
    """Describe each word in more and more detail: by its shape, then also by its last letter, its last two, etc."""
    shapes = shapes_of(words)
    yield shapes
    for letters in range(1, _LONGEST_ENDING + 1):
        yield with_endings(shapes, words, letters)


def _smoothed(counts: Floats, prior: Floats, weight: float) -> Floats:
    """Turn each row of counts into probabilities, mixed with a prior that is worth `weight` occurrences.

    This is Witten-Bell's step with a fixed weight, as if every row had one follower.
    """
    return witten_bell(counts, counts.sum(axis=1, keepdims=True), followers=1, novelty=weight).over(prior)


def _plausible(counts: Floats) -> Mask:
    """In a table of the shape (words, tags), mark the tags that are likely enough to be worth searching."""
    among_likeliest = np.zeros(counts.shape, bool)
    likeliest = np.argsort(-counts, axis=1, kind="stable")[:, :_MOST_GUESSES]
    np.put_along_axis(among_likeliest, likeliest, True, axis=1)
    return among_likeliest & (counts > _LEAST_SHARE * counts.max(axis=1, keepdims=True))
