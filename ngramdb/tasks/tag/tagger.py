"""Part-of-speech tagging by a trigram hidden Markov model, estimated from a store of `word/TAG` text.

It follows TnT (Brants 2000), with one addition: each of the commonest words has states of its own, so that
the tags around it depend on the word too (Pla and Molina 2004).
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Ints, strings
from ngramdb.counting.rows import NgramArray, concatenate, sum_rows
from ngramdb.errors import ModelError
from ngramdb.settings import END, START
from ngramdb.store.followers import all_followers
from ngramdb.store.scan import scan
from ngramdb.store.store import Store
from ngramdb.store.windows import numbered
from ngramdb.tasks.shared.lattice import END_TOKEN, START_TOKEN, Lattice, search
from ngramdb.tasks.shared.ragged import edges_of, group_sums, spread
from ngramdb.tasks.tag.lexicon import Lexicon
from ngramdb.text.markers import MARKERS, WORD
from ngramdb.text.token_ids import sentence_batches
from ngramdb.text.tokenizers import Sentence

_BEAM = 2
_BATCH_CHARACTERS = 2**18
_NOVELTY = 8  # Witten-Bell's weight on the shorter context, for each distinct follower


class Tagging(NamedTuple):
    words: list[str]
    tags: list[str]


class Tagger:
    def __init__(self, store: Store) -> None:
        self._tokenizer = store.tokenizer
        with store.snapshot() as connection:
            counted = dict(zip(*all_followers(connection, (), adjusted=False)))
            for marker in MARKERS:
                counted.pop(marker, None)
            _check(store, counted)
            self._lexicon = Lexicon(counted, store.path)
            trigrams = self._state_trigrams(connection, min(store.settings.order, 3), list(counted))
        self._transitions = _Transitions(trigrams, self._lexicon.state_tags)

    def _state_trigrams(self, connection: sqlite3.Connection, order: int, tokens: list[str]) -> NgramArray:
        keys, counts = numbered(scan(connection, order), order, strings([START, END, *tokens]))
        if not len(keys):
            raise ModelError(f"the store has no counts of order {order}. Ingest tagged text, or import all its orders")
        # A token without a tag counts as a sentence's end.
        states = np.concatenate([[START_TOKEN, END_TOKEN], self._lexicon.token_states, [END_TOKEN]])
        trigrams = np.pad(states[keys], [(0, 0), (3 - order, 0)], constant_values=START_TOKEN)
        return concatenate(list(sum_rows([NgramArray(trigrams, counts)], len(self._lexicon.state_tags).bit_length())))

    def tag(self, sentences: Iterable[Sentence]) -> Iterator[Tagging]:
        """Tag each sentence: a list of words, or text with white space between them."""
        for batch in sentence_batches(sentences, self._tokenizer, _BATCH_CHARACTERS):
            split = [WORD.findall(sentence) if isinstance(sentence, str) else sentence for sentence in batch]
            sizes = np.array([len(words) for words in split])
            tags, edges = self._tags(split, sizes), edges_of(sizes).tolist()
            yield from (Tagging(words, tags[start:stop]) for words, start, stop in zip(split, edges, edges[1:]))

    def _tags(self, sentences: list[list[str]], sizes: Ints) -> list[str]:
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(word, len(numbers)) for sentence in sentences for word in sentence], int)
        edges, states, weights = self._lexicon.emissions(self._tokenizer.ready(numbers))
        _, options = spread(edges[ids], edges[ids + 1])
        lattice = Lattice(sizes, np.diff(edges)[ids], np.ones(len(options), int), weights[options], states[options])
        choices, _ = search(lattice, self._transitions.score, 3, _BEAM)
        return self._lexicon.tags[self._lexicon.state_tags[states[edges[ids] + choices]]].tolist()


def _check(store: Store, counted: dict[str, int]) -> None:
    way_out = "Ingest text such as `the/DT cat/NN` with --tokenizer whitespace"
    if store.settings.tokenizer != "whitespace":
        raise ModelError(f"{store.path}: its tokenizer is {store.settings.tokenizer}, which splits word/TAG. {way_out}")
    untagged = [token for token in counted if not all(token.rpartition("/"))]
    if 2 * sum(counted[token] for token in untagged) >= sum(counted.values()):
        raise ModelError(f"{store.path}: the store does not hold tagged words. {way_out}")
    for token in untagged:  # a few slips in a treebank
        del counted[token]


class _Transitions:
    """P(state | the two before it), interpolated as by Witten and Bell."""

    def __init__(self, trigrams: NgramArray, state_tags: Ints) -> None:
        self._size = size = len(state_tags)
        first, second, third = trigrams.keys.astype(np.int64).T
        counts = trigrams.values.astype(float)
        pairs = group_sums(second * size + third, counts, size * size).reshape(size, size)
        singles = pairs.sum(axis=0) + 0.5
        # A word's own state backs off to all the states of its tag.
        by_tag = np.zeros((state_tags.max() + 1, size))
        np.add.at(by_tag, state_tags, pairs)
        self._bigrams = _interpolated(pairs, _interpolated(by_tag, singles / singles.sum())[state_tags]).ravel()
        contexts = first * size + second
        novelty = _NOVELTY * np.bincount(contexts, minlength=size * size)
        totals = group_sums(contexts, counts, size * size) + novelty
        self._gammas = np.divide(novelty, totals, out=np.ones(len(totals)), where=totals > 0)
        self._keys = np.append(contexts * size + third, size**3)
        self._own = np.append(counts / totals[contexts], 0)

    def score(self, keys: Ints) -> tuple[Floats, Ints]:
        first, second, third = keys.T
        contexts = first * self._size + second
        wanted, pairs = contexts * self._size + third, second * self._size + third
        found = self._keys.searchsorted(wanted)
        own = self._own[found] * (self._keys[found] == wanted)
        return np.log10(own + self._gammas[contexts] * self._bigrams[pairs]), 1 + (self._gammas[pairs] < 1)


def _interpolated(counts: Floats, lower: Floats) -> Floats:
    novelty = _NOVELTY * np.maximum(np.count_nonzero(counts, axis=1, keepdims=True), 1)
    return (counts + novelty * lower) / (counts.sum(axis=1, keepdims=True) + novelty)
