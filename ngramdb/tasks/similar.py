"""Words that are used in like contexts: the cosine between their vectors of association with the words around them.

The association is a form of positive pointwise mutual information, smoothed and shifted as by Levy, Goldberg and
Dagan 2015.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Ints, strings
from ngramdb.batching import batched
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.settings import END, START, log
from ngramdb.store.followers import all_followers
from ngramdb.store.scan import scan
from ngramdb.store.store import Store
from ngramdb.store.windows import ending_with, followers_at, numbered
from ngramdb.tasks.shared.ragged import group_sums
from ngramdb.text.markers import MARKERS
from ngramdb.threads import parallel_map

_SMOOTHING = 0.75  # a power of each context's count, which tempers the pull of rare ones
_WIDEST = 5
_BATCH_PAIRS = 10_000
_WINDOW_CHANCE = 5  # a wide window holds many words by accident, so they must beat chance by so many times


class Neighbour(NamedTuple):
    word: str
    score: float | None


class Similarity(NamedTuple):
    word: str
    other: str
    score: float | None  # None if either is unknown


class _Vocabulary:
    def __init__(self, store: Store, connection: sqlite3.Connection) -> None:
        if store.settings.order < 2:
            raise ModelError(f"{store.path}: a store of order 1 holds no contexts. Ingest with --order 2 or more")
        words, counts = all_followers(connection, (), adjusted=False)
        self._tokenizer = store.tokenizer
        self.ids = {word: id_ for id_, word in enumerate([*words, START])}
        self.words = strings([*words, START])
        # <s> is as common as </s>. The last count is for words that imported counts lack at order 1.
        self.counts = np.append(counts, [counts[self.ids[END]] if END in self.ids else 1, 1]).astype(float)
        self._shares = self.counts**_SMOOTHING / (self.counts**_SMOOTHING).sum()

    def token(self, word: str) -> str | None:
        """The word as the store has it, if it is one known token."""
        tokens = self._tokenizer.phrase(word)
        return tokens[0] if len(tokens) == 1 and tokens[0] in self.ids and tokens[0] not in MARKERS else None

    def association(self, words: Ints | int, contexts: Ints, together: Floats | Ints, chance: float = 1) -> Floats:
        """About the root of the mutual information. It fades below chance instead of ending, so small stores work."""
        ratios = together / (chance * self.counts[words] * self._shares[contexts])
        return np.sqrt(np.log1p(np.square(ratios * ratios))) * together / (together + 0.5)  # one meeting proves little


def neighbours(store: Store, word: str, k: int) -> list[Neighbour]:
    """The k nearest words by what stands directly before and after them, so words that could take its place."""
    at_least(1, k=k)
    with store.snapshot() as connection:
        vocabulary = _Vocabulary(store, connection)
        if (token := vocabulary.token(word)) is None:
            log.info("%r is not one of the store's tokens", word)
            return [Neighbour(word, None)]
        keys, counts = numbered(scan(connection, 2), 2, vocabulary.words)
    target, size = vocabulary.ids[token], len(vocabulary.counts)

    def sums(side: Ints) -> Floats:
        """Each word's product with the target and with itself, over the contexts on one side."""
        words, contexts = side
        weights = vocabulary.association(words, contexts, counts)
        own = np.zeros(size)
        own[contexts[words == target]] = weights[words == target]
        return np.stack([group_sums(words, weights * other, size) for other in (own[contexts], weights)])

    products, squares = np.add(*parallel_map(sums, (keys.T, keys.T[::-1])))
    scores = products / np.sqrt(squares * squares[target] + 1e-300)
    scores[[target, -1, *(vocabulary.ids.get(marker, -1) for marker in MARKERS)]] = 0
    best = np.argsort(-scores, kind="stable")[:k]
    return [Neighbour(vocabulary.words[id_].as_py(), min(float(scores[id_]), 1)) for id_ in best if scores[id_] > 0]


def similarities(store: Store, pairs: Iterable[tuple[str, str]], window: int | None = None) -> Iterator[Similarity]:
    """Each pair's likeness, by the words up to `window` places away. By default, as far as the order allows."""
    widest = store.settings.order - 1
    if window is not None and not 1 <= window <= widest:
        raise UsageError(f"the window must be from 1 to {widest}, which is the store's order less one, not {window}")
    window = window or min(widest, _WIDEST)
    for batch in batched(pairs, lambda pair: 0, _BATCH_PAIRS):
        with store.snapshot() as connection:
            vocabulary = _Vocabulary(store, connection)
            tokens = {word: token for pair in batch for word in pair if (token := vocabulary.token(word))}
            vectors = dict(_vectors(connection, vocabulary, sorted(set(tokens.values())), window))
        for word, other in batch:
            known = word in tokens and other in tokens
            yield Similarity(word, other, _cosine(vectors[tokens[word]], vectors[tokens[other]]) if known else None)


class _Vector(NamedTuple):
    contexts: Ints
    weights: Floats


def _vectors(
    connection: sqlite3.Connection, vocabulary: _Vocabulary, tokens: list[str], window: int
) -> Iterator[tuple[str, _Vector]]:
    keys, counts = numbered(ending_with(connection, window + 1, tokens), window + 1, vocabulary.words)
    by_word = keys[:, -1].argsort()
    ends = keys[by_word, -1]
    for token in tokens:
        id_ = vocabulary.ids[token]
        rows = by_word[slice(*ends.searchsorted(np.array([id_, id_ + 1], ends.dtype)))]
        around, weights = [], []
        for distance in range(1, window + 1):
            after, after_counts = followers_at(connection, distance, token)
            around += [keys[rows, window - distance], np.array([vocabulary.ids.get(word, -1) for word in after], int)]
            weights += [counts[rows], after_counts]
        contexts, positions = np.unique(np.concatenate(around), return_inverse=True)
        together = group_sums(positions, np.concatenate(weights))
        yield token, _Vector(contexts, vocabulary.association(id_, contexts, together, 2 * window * _WINDOW_CHANCE))


def _cosine(first: _Vector, second: _Vector) -> float:
    _, mine, theirs = np.intersect1d(first.contexts, second.contexts, assume_unique=True, return_indices=True)
    lengths = np.linalg.norm(first.weights) * np.linalg.norm(second.weights)
    return min(float(first.weights[mine] @ second.weights[theirs] / lengths), 1) if lengths else 0.0
