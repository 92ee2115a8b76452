"""Find words that are used in like contexts.

Here a *context* is a single word that stands near another. Each word has a vector of its association with every
context, and two words are as alike as the cosine between their vectors. The association is a form of positive
pointwise mutual information, smoothed and shifted as by Levy, Goldberg and Dagan 2015.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.settings import END, START, log
from ngramdb.store.read.followers import all_followers
from ngramdb.store.read.windows import commoner_bigrams, ending_with, followers_at, numbered
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, group_sums, strings
from ngramdb.support.batching import batched
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.markers import MARKERS

_CONTEXT_POWER = 0.75  # Each context's count is raised to this power, so that rare contexts weigh less.
_WIDEST_DEFAULT_WINDOW = 5
_BATCH_PAIRS = 10_000
_WINDOW_CHANCE = 5  # A window holds many words by accident, so they must beat chance by this factor.
_DAMPING = 0.5  # An association is scaled by count / (count + this), since one meeting proves little.
_UNLISTED = -1  # the id of any word that imported counts lack at order 1
_TINY = 1e-300  # prevents a division by zero


class Neighbour(NamedTuple):
    word: str
    score: float | None


class Similarity(NamedTuple):
    word: str
    other: str
    score: float | None  # None if either is unknown


class _Unigrams:
    """The store's words and their counts. The ids number the words, then `<s>`, and last `_UNLISTED`."""

    def __init__(self, store: Store, connection: Connection) -> None:
        if store.settings.order < 2:
            raise ModelError(f"{store.path}: a store of order 1 holds no contexts. Ingest with --order 2 or more")
        words, counts = all_followers(connection, (), adjusted=False)
        self._tokenizer = store.tokenizer
        self.ids = {word: id_ for id_, word in enumerate([*words, START])}
        self.words = strings([*words, START])
        start_count = counts[self.ids[END]] if END in self.ids else 1  # <s> is as common as </s>.
        unlisted_count = 1
        self.counts = np.append(counts, [start_count, unlisted_count]).astype(float)
        self._context_shares = self.counts**_CONTEXT_POWER / (self.counts**_CONTEXT_POWER).sum()

    def token(self, word: str) -> str | None:
        """The word as the store has it, if it is one known token."""
        tokens = self._tokenizer.phrase(word)
        return tokens[0] if len(tokens) == 1 and tokens[0] in self.ids and tokens[0] not in MARKERS else None

    def association(self, words: Ints | int, contexts: Ints, together: Floats | Ints, chance: float = 1) -> Floats:
        """Measure how strongly each word goes with its context, given how often they were seen `together`.

        Well above chance, this grows as the square root of the mutual information. Below chance it fades towards 0
        instead of being cut off there, which leaves a small store something to compare.
        """
        ratios = together / (chance * self.counts[words] * self._context_shares[contexts])
        softened_log = np.log1p(np.square(ratios * ratios))  # log(1 + ratio ** 4), without the slow power function
        return np.sqrt(softened_log) * together / (together + _DAMPING)


def neighbours(store: Store, word: str, k: int) -> list[Neighbour]:
    """Find the k words that could best take this one's place, judging by the words directly before and after."""
    at_least(1, k=k)
    with store.snapshot() as connection:
        unigrams = _Unigrams(store, connection)
        if (token := unigrams.token(word)) is None:
            log.info("%r is not one of the store's tokens", word)
            return [Neighbour(word, None)]
        keys, counts = numbered(commoner_bigrams(connection, token), 2, unigrams.words)
    target, size = unigrams.ids[token], len(unigrams.counts)

    def dot_products(bigrams: Ints) -> Floats:
        """Return each word's dot product with the target, and with itself, in an array of the shape (2, words).

        `bigrams` has the shape (2, bigrams): a row of words, and a row of their contexts on one side.
        """
        words, contexts = bigrams
        weights = unigrams.association(words, contexts, counts)
        target_vector = np.zeros(size)
        target_vector[contexts[words == target]] = weights[words == target]
        with_target = group_sums(words, weights * target_vector[contexts], size)
        return np.stack([with_target, group_sums(words, weights * weights, size)])

    context_after, context_before = keys.T, keys.T[::-1]
    with_target, with_itself = np.add(*parallel_map(dot_products, (context_after, context_before)))
    scores = with_target / np.sqrt(with_itself * with_itself[target] + _TINY)
    never_listed = [target, _UNLISTED, *(unigrams.ids.get(marker, _UNLISTED) for marker in MARKERS)]
    scores[never_listed] = 0
    best = np.argsort(-scores, kind="stable")[:k]
    return [Neighbour(unigrams.words[id_].as_py(), min(float(scores[id_]), 1)) for id_ in best if scores[id_] > 0]


def similarities(store: Store, pairs: Iterable[tuple[str, str]], window: int | None = None) -> Iterator[Similarity]:
    """Score each pair by the words up to `window` places away. The default is what the order allows, up to a limit."""
    widest = store.settings.order - 1
    if window is not None and not 1 <= window <= widest:
        raise UsageError(f"the window must be from 1 to {widest}, which is the store's order less one, not {window}")
    window = window or min(widest, _WIDEST_DEFAULT_WINDOW)
    for batch in batched(pairs, lambda pair: 0, _BATCH_PAIRS):
        with store.snapshot() as connection:
            unigrams = _Unigrams(store, connection)
            tokens = {word: token for pair in batch for word in pair if (token := unigrams.token(word))}
            vectors = dict(_vectors(connection, unigrams, sorted(set(tokens.values())), window))
        for word, other in batch:
            known = word in tokens and other in tokens
            yield Similarity(word, other, _cosine(vectors[tokens[word]], vectors[tokens[other]]) if known else None)


class _Vector(NamedTuple):
    """A word's association with each context that it was seen with."""

    contexts: Ints  # distinct and sorted
    weights: Floats


def _vectors(
    connection: Connection, unigrams: _Unigrams, tokens: list[str], window: int
) -> Iterator[tuple[str, _Vector]]:
    """Yield each token with its vector, in which all the places of the window are pooled.

    The words before a token come from the n-grams that end in it, which one pass finds for all the tokens. The words
    after it come from the n-grams that start with it, which the store's key finds directly.
    """
    keys, counts = numbered(ending_with(connection, window + 1, tokens), window + 1, unigrams.words)
    by_last_word = keys[:, -1].argsort()
    last_words = keys[by_last_word, -1]
    chance = 2 * window * _WINDOW_CHANCE  # The window has two sides.
    for token in tokens:
        id_ = unigrams.ids[token]
        # The bounds have the array's own type, or NumPy would convert the whole array for each search.
        first, stop = last_words.searchsorted(np.array([id_, id_ + 1], last_words.dtype))
        rows = by_last_word[first:stop]
        nearby, nearby_counts = [], []
        for distance in range(1, window + 1):
            after, after_counts = followers_at(connection, distance, token)
            after_ids = np.array([unigrams.ids.get(word, _UNLISTED) for word in after], np.int64)
            nearby += [keys[rows, window - distance], after_ids]
            nearby_counts += [counts[rows], after_counts]
        contexts, groups = np.unique(np.concatenate(nearby), return_inverse=True)
        together = group_sums(groups, np.concatenate(nearby_counts))
        yield token, _Vector(contexts, unigrams.association(id_, contexts, together, chance))


def _cosine(first: _Vector, second: _Vector) -> float:
    _, mine, theirs = np.intersect1d(first.contexts, second.contexts, assume_unique=True, return_indices=True)
    lengths = np.linalg.norm(first.weights) * np.linalg.norm(second.weights)
    return min(float(first.weights[mine] @ second.weights[theirs] / lengths), 1) if lengths else 0.0
