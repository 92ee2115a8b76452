"""A model on one committed state of a store: the recursion of smoothing, over batched look-ups."""

import sqlite3
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ngramdb.arrays import Ints, Strings
from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.models.model import Evaluation
from ngramdb.models.smoothing import Level, Smoother
from ngramdb.settings import END, START, UNKNOWN, Settings
from ngramdb.store.bulk import NGRAMS, Bulk, contexts_of
from ngramdb.store.followers import count_column, summaries
from ngramdb.store.queries import last, row_count

T = TypeVar("T")

_MOST_CACHED = 2048


class View(NamedTuple):
    connection: sqlite3.Connection
    smoother: Smoother
    cache: dict[Any, Any]  # lasts until the store changes

    @property
    def order(self) -> int:
        return len(self.smoother.corpus.orders)

    def settings(self, store: Settings) -> dict[str, Any]:
        return {
            "smoothing": self.smoother.name,
            "order": self.order,
            "tokenizer": store.tokenizer,
            "lowercase": store.lowercase,
            "vocabulary": self.smoother.corpus.vocabulary,
            **self.smoother.settings(),
        }

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self.cache.pop(key, None)
        if value is None:
            value = make()
        self.cache[key] = value  # last, so that the least recently used go first
        if len(self.cache) > _MOST_CACHED:
            for stale in list(self.cache)[: _MOST_CACHED // 4]:
                self.cache.pop(stale, None)
        return value

    def context(self, tokens: Sequence[str]) -> tuple[str, ...]:
        """What the model sees of a sentence's opening tokens."""
        history = list(last([START, *tokens], self.order - 1))
        while END in history:
            history = [START, *history[history.index(END) + 1 :]]
        if self.smoother.corpus.has_unknown:
            return tuple(word if word == START or row_count(self.connection, [word]) else UNKNOWN for word in history)
        return tuple(history)

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        vocabulary, (ids,) = Vocabulary.of([words])
        bulk, corpus, start = Bulk(vocabulary, self.connection), self.smoother.corpus, vocabulary.start
        if corpus.has_unknown:  # its counts stand for every new word
            known = bulk.get(NGRAMS, ids[:, None])[:, 0] > 0
            ids = np.where(known | (ids == start), ids, vocabulary.unknown)
        keys = ids[keys]
        probabilities = np.full(len(keys), self.smoother.floor)
        lengths = np.zeros(len(keys), np.int64)
        rows = np.arange(len(keys))
        in_seen_context = np.ones(len(keys), bool)
        for n in range(1, keys.shape[1] + 1):
            # In complete counts, what is missing at one order is missing at the next.
            hopeful = (in_seen_context, lengths[rows] == n - 1) if corpus.complete else (rows >= 0, rows >= 0)
            counts, summary = self._look_up(bulk, keys[rows, -n:], *hopeful)
            longest = (n == keys.shape[1]) | ((n > 1) & (keys[rows, -n] == start))  # a model sees one <s>
            own, gamma = self.smoother.weights(Level(n, counts, summary, longest))
            probabilities[rows] = own + gamma * probabilities[rows]
            lengths[rows[counts > 0]] = n
            rows, in_seen_context = rows[~longest], summary[~longest, 0] > 0
        is_start = keys[:, -1] == start
        probabilities[is_start] = 0
        with np.errstate(divide="ignore"):
            log10 = np.log10(probabilities)
        return Evaluation(log10, lengths, ((lengths == 0) & ~is_start) | (keys[:, -1] == vocabulary.unknown))

    def _look_up(self, bulk: Bulk, keys: Ints, context_may_exist: Ints, may_exist: Ints) -> tuple[Ints, Ints]:
        """Each n-gram's count and its context's summary, asking once for each, in key order."""
        adjusted = self.smoother.adjusts(keys.shape[1])
        counts, summary = np.zeros(len(keys), np.int64), np.zeros((len(keys), 4), np.int64)
        rows = np.flatnonzero(context_may_exist)
        if len(rows):
            ngrams, positions = distinct_rows(keys.take(rows, axis=0), bulk.vocabulary.bits)
            contexts, first = contexts_of(ngrams)
            by_ngram = summaries(bulk, contexts, adjusted).take(np.cumsum(first) - 1, axis=0)
            wanted = np.zeros(len(ngrams), bool)
            wanted[positions] = may_exist[rows]
            wanted &= by_ngram[:, 0] > 0
            found = np.zeros(len(ngrams), np.int64)
            found[wanted] = bulk.get(NGRAMS, ngrams[wanted], (count_column(adjusted),))[:, 0]
            counts[rows], summary[rows] = found[positions], by_ngram.take(positions, axis=0)
        return counts, summary
