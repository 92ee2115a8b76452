"""The tagger's emissions: which states can give a word, and how probably. Shape and ending speak for a new word."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from ngramdb.arrays import Floats, Ints, Strings, distinct, strings
from ngramdb.errors import ModelError
from ngramdb.settings import END, START
from ngramdb.tasks.shared.ragged import edges_of, group_sums, spread
from ngramdb.tasks.shared.shapes import positions_in, shapes_of, with_endings

MAX_TAGS = 2000

_RARE = 10  # new words behave like those seen at most this often
_LONGEST_ENDING = 4
_OWN_STATES = 75  # words
_OWN_STATE_COUNT = 20
_GUESS_WEIGHT = 0.3  # as a count, beside a known word's own
_ENDING_PRIOR = 4  # as a count, for what the shorter ending says
_LEAST_SHARE = 0.02  # of a word's likeliest tag, for one that it was never seen with
_MOST_GUESSES = 6
_BLOCK_CELLS = 2**20


class _TagCounts:
    """How often each key, such as a word or an ending, has each tag."""

    def __init__(self, keys: Strings, tags: Ints, counts: Floats, width: int) -> None:
        self._keys, ids = distinct(keys)
        cells, positions = np.unique(ids.astype(np.int64) * width + tags, return_inverse=True)
        self._edges = edges_of(np.bincount(cells // width, minlength=len(self._keys) + 1))
        self._tags, self._counts, self._width = cells % width, group_sums(positions, counts), width

    def of(self, keys: Strings) -> Floats:
        ids = positions_in(keys, self._keys)
        rows, cells = spread(self._edges[ids], self._edges[ids + 1])
        table = np.zeros((len(keys), self._width))
        table[rows, self._tags[cells]] = self._counts[cells]
        return table


def _clues(words: Strings) -> Iterator[Strings]:
    """Ever more telling descriptions of each word."""
    yield (shapes := shapes_of(words))
    for letters in range(1, _LONGEST_ENDING + 1):
        yield with_endings(shapes, words, letters)


class Lexicon:
    """States are numbered: the two markers and the tags, and then those of the words that have their own."""

    def __init__(self, counted: Mapping[str, int], path: Path) -> None:
        spellings, _, names = zip(*(token.rpartition("/") for token in counted))
        tags, tag_ids = distinct(strings([START, END, *names]))
        if len(tags) - 2 > MAX_TAGS:
            raise ModelError(f"{path}: it has {len(tags) - 2:,} tags. Use a tag set of at most {MAX_TAGS:,}")
        self.tags, tag_ids, width = np.array(tags.to_pylist(), object), tag_ids[2:], len(tags)
        words, counts = strings(spellings), np.fromiter(counted.values(), float)
        _, word_ids = distinct(words)
        totals = group_sums(word_ids, counts)

        self._words = _TagCounts(words, tag_ids, counts, width)
        self._folded = _TagCounts(pc.utf8_lower(words), tag_ids, counts, width)
        rare = np.flatnonzero(totals[word_ids] <= max(_RARE, totals.min()))
        shares = (counts / totals[word_ids])[rare]
        self._endings = [_TagCounts(clue, tag_ids[rare], shares, width) for clue in _clues(words.take(rare))]
        self._prior = group_sums(tag_ids[rare], shares, width) / shares.sum()

        special = np.argsort(-totals, kind="stable")[:_OWN_STATES]
        special = special[totals[special] >= _OWN_STATE_COUNT]
        own = np.flatnonzero(np.isin(word_ids, special))
        self.token_states = tag_ids.astype(np.int64)
        self.token_states[own] = width + np.arange(len(own))
        self.state_tags = np.concatenate([np.arange(width), tag_ids[own]])
        self._special, rows = distinct(words.take(own))
        self._states = np.tile(np.arange(width), (len(self._special) + 1, 1))  # the last row is for other words
        self._states[rows, tag_ids[own]] = self.token_states[own]
        self._state_counts = group_sums(self.token_states, counts, len(self.state_tags)) + 0.5

    def emissions(self, words: list[str]) -> tuple[Ints, Ints, Floats]:
        """Each word's states end to end, with their edges, and log10 P(word | state) up to a constant of the word."""
        step = _BLOCK_CELLS // len(self.tags)
        blocks = (self._emissions(strings(words[start : start + step])) for start in range(0, len(words) + 1, step))
        sizes, states, weights = map(np.concatenate, zip(*blocks))
        return edges_of(sizes), states, weights

    def _emissions(self, words: Strings) -> tuple[Ints, Ints, Floats]:
        guesses = self._prior
        for endings, clue in zip(self._endings, _clues(words)):
            guesses = _blend(endings.of(clue), guesses, _ENDING_PRIOR)
        seen = self._words.of(words)
        in_other_case = self._folded.of(pc.utf8_lower(words)) - seen
        guesses = (guesses + _blend(in_other_case, guesses, 1)) / 2
        special = positions_in(words, self._special)
        shares = seen + _GUESS_WEIGHT * guesses * (special == len(self._special))[:, None]
        wanted = np.zeros(shares.shape, bool)
        likeliest = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_GUESSES]
        np.put_along_axis(wanted, likeliest, True, axis=1)
        rows, tags = np.nonzero((seen > 0) | (wanted & (shares > _LEAST_SHARE * shares.max(axis=1, keepdims=True))))
        states = self._states[special[rows], tags]
        return (
            np.bincount(rows, minlength=len(words)),
            states,
            np.log10(shares[rows, tags] / self._state_counts[states]),
        )


def _blend(counts: Floats, prior: Floats, strength: float) -> Floats:
    return (counts + strength * prior) / (counts.sum(axis=1, keepdims=True) + strength)
