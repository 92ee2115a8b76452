"""A view is a model on one commit of a store. It scores a few words, or many n-grams at once."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.models.model import Evaluation, Total, context_of
from ngramdb.models.smoothing import Level, Smoother
from ngramdb.settings import START, UNKNOWN, Settings
from ngramdb.store.cache import Cache
from ngramdb.store.json_keys import contexts_of
from ngramdb.store.read.counts import known_or_unknown
from ngramdb.store.read.followers import all_followers, summaries, summary_of
from ngramdb.store.read.levels import read_levels
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.sql import AnyConnection
from ngramdb.support.arrays import Ints, Mask, Strings


class View(NamedTuple):
    connection: AnyConnection
    smoother: Smoother
    cache: Cache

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

    def context(self, tokens: Sequence[str]) -> tuple[str, ...]:
        """What the model sees of a sentence's opening tokens."""
        history = context_of(tokens, self.order)
        return tuple(known_or_unknown(self.connection, history) if self.smoother.corpus.has_unknown else history)

    def summary(self, context: tuple[str, ...]) -> Sequence[int]:
        adjusted = self.smoother.adjusts(len(context) + 1)
        return self.cache.get((summary_of, context, adjusted), partial(summary_of, self.connection, context, adjusted))

    def unigrams(self) -> tuple[list[str], Ints]:
        """Every word, in the order of their bytes, and the counts that the smoothing uses."""
        adjusted = self.smoother.adjusts(1)
        return self.cache.get((all_followers, adjusted), partial(all_followers, self.connection, (), adjusted))

    def evaluate_words(self, words: list[str], given: int) -> Total:
        """See `Model.evaluate_words`. It raises `OutdatedError` if the connection has moved on to another commit."""
        if self.smoother.corpus.has_unknown:
            words = known_or_unknown(self.connection, words)
        log10, tokens, unknown, length, longest = 0.0, 0, 0, 0, self.order - 1
        for place in range(given, len(words)):
            if words[place] != START:
                probability, length = self._evaluate_one(words[max(place - longest, 0) : place], words[place])
                log10 += math.log10(probability) if probability else -math.inf
                tokens, unknown = tokens + 1, unknown + (length == 0 or words[place] == UNKNOWN)
        return log10, tokens, unknown, length

    def _evaluate_one(self, context: list[str], word: str) -> tuple[float, int]:
        """The word's probability, and the length of the longest counted n-gram that ends in it."""
        if START in context[1:]:  # a model sees only one <s>
            context = context[len(context) - 1 - context[::-1].index(START) :]
        smoother, order = self.smoother, len(context) + 1
        probability, length = smoother.floor, 0
        counts, summaries = read_levels(
            self.connection, self.cache.generation, context, word, smoother.adjusted[:order]
        )
        for n, count in enumerate(counts, 1):
            summary = summaries[n - 2] if n > 1 else smoother.unigram_summary
            probability = smoother.weights(Level(n, count or 0, summary, n == order)).over(probability)
            length = n if count else length
        return probability, length

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        """See `Model.evaluate`. Each row's probability starts at the floor, and is refined an order at a time."""
        vocabulary, (ids,) = Vocabulary.of([words])
        lookup, corpus, start = Lookup(vocabulary, self.connection), self.smoother.corpus, vocabulary.start
        if corpus.has_unknown:  # the text had <unk> in it, so its counts stand for every new word
            known = lookup.counts(ids[:, None]) > 0
            ids = np.where(known | (ids == start), ids, vocabulary.unknown)
        keys = ids[keys]
        probabilities = np.full(len(keys), self.smoother.floor)
        lengths = np.zeros(len(keys), np.int64)
        rows = np.arange(len(keys))  # those that still have a longer context to try
        context_was_seen = np.ones(len(keys), bool)  # for each of `rows`, at the order before
        for n in range(1, keys.shape[1] + 1):
            if corpus.complete:  # what is missing at one order is then missing at the next, and needs no look-up
                counts, summary = self._look_up(lookup, keys[rows, -n:], context_was_seen, lengths[rows] == n - 1)
            else:
                counts, summary = self._look_up(lookup, keys[rows, -n:], *[np.ones(len(rows), bool)] * 2)
            longest = (n == keys.shape[1]) | ((n > 1) & (keys[rows, -n] == start))  # a model sees only one <s>
            probabilities[rows] = self.smoother.weights(Level(n, counts, summary.T, longest)).over(probabilities[rows])
            lengths[rows[counts > 0]] = n
            rows, context_was_seen = rows[~longest], summary[~longest, 0] > 0
        is_start = keys[:, -1] == start
        probabilities[is_start] = 0
        with np.errstate(divide="ignore"):
            log10 = np.log10(probabilities)
        return Evaluation(log10, lengths, ((lengths == 0) & ~is_start) | (keys[:, -1] == vocabulary.unknown))

    def _look_up(self, lookup: Lookup, keys: Ints, context_may_exist: Mask, may_exist: Mask) -> tuple[Ints, Ints]:
        """Each n-gram's count and its context's summary. The store is asked once for each, in key order."""
        adjusted = self.smoother.adjusts(keys.shape[1])
        counts, summary = np.zeros(len(keys), np.int64), np.zeros((len(keys), 4), np.int64)
        rows = np.flatnonzero(context_may_exist)
        if len(rows):
            ngrams, positions = distinct_rows(keys.take(rows, axis=0), lookup.vocabulary.bits)
            contexts, starts_context = contexts_of(ngrams)
            summary_by_ngram = summaries(lookup, contexts, adjusted).take(np.cumsum(starts_context) - 1, axis=0)
            wanted = np.zeros(len(ngrams), bool)
            wanted[positions] = may_exist[rows]
            wanted &= summary_by_ngram[:, 0] > 0
            count_by_ngram = np.zeros(len(ngrams), np.int64)
            count_by_ngram[wanted] = lookup.counts(ngrams[wanted], adjusted)
            counts[rows], summary[rows] = count_by_ngram[positions], summary_by_ngram.take(positions, axis=0)
        return counts, summary
