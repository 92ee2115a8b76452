"""A store's model at one commit. It fetches the counts for one n-gram or for many, and the smoother folds them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.models.model import context_of
from ngramdb.models.results import Evaluation, Total, total_of
from ngramdb.models.smoothing import Level, Smoother
from ngramdb.settings import START, UNKNOWN
from ngramdb.store.cache import Cache
from ngramdb.store.json_keys import contexts_of
from ngramdb.store.read.counts import count_of, known_or_unknown
from ngramdb.store.read.followers import all_followers, summaries
from ngramdb.store.read.levels import read_levels
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.sql import AnyConnection
from ngramdb.support.arrays import Ints, Mask, Strings


class Snapshot(NamedTuple):
    connection: AnyConnection
    smoother: Smoother
    cache: Cache

    @property
    def order(self) -> int:
        return len(self.smoother.corpus.orders)

    def context(self, tokens: Sequence[str]) -> tuple[str, ...]:
        """What the model sees of a sentence's opening tokens."""
        history = context_of(tokens, self.order)
        return tuple(known_or_unknown(self.connection, history) if self.smoother.corpus.has_unknown else history)

    def followers(self, context: tuple[str, ...]) -> tuple[list[str], Ints]:
        """The words after a context, in the order of their bytes, and the counts that the smoothing uses."""
        adjusted = self.smoother.adjusted[len(context)]
        read = partial(all_followers, self.connection, context, adjusted)
        return read() if context else self.cache.get((all_followers, adjusted), read)

    # One n-gram at a time

    def evaluate_words(self, words: list[str], given: int) -> Total:
        """See `Model.evaluate_words`. It raises `OutdatedError` if the connection has moved on to another commit."""
        if self.smoother.corpus.has_unknown:
            words = known_or_unknown(self.connection, words)
        return total_of(words, given, self.order, self._evaluate_one)

    def _evaluate_one(self, context: list[str], word: str) -> tuple[float, int, bool]:
        if START in context[1:]:  # a model sees only one <s>
            context = context[len(context) - 1 - context[::-1].index(START) :]
        probability, length = self.smoother.fold(self.levels(context, word))
        return probability, length, length == 0 or word == UNKNOWN

    def levels(self, context: Sequence[str], word: str = "") -> list[Level]:
        """The level of each order, from 1 to that of the whole n-gram. Without a word, each count is 0."""
        corpus, order = self.smoother.corpus, len(context) + 1
        context_counts = [0] * order
        if not corpus.complete:  # These are read first, so that `read_levels` notices a commit in between.
            context_counts[1:] = (count_of(self.connection, context[-length:]) for length in range(1, order))
        adjusted = self.smoother.adjusted[:order]
        counts, summaries = read_levels(self.connection, self.cache.generation, context, word, adjusted)
        all_summaries = [corpus.summary, *summaries]
        levels = list(map(Level, range(1, order + 1), counts, all_summaries, context_counts, [False] * order))
        levels[-1].longest, levels[-1].starts_sentence = True, order > 1 and context[0] == START
        return levels

    # Many n-grams at once

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        """See `Model.evaluate`."""
        vocabulary, (ids,) = Vocabulary.of([words])
        lookup = Lookup(vocabulary, self.connection)
        if self.smoother.corpus.has_unknown:  # the text had <unk> in it, so its counts stand for every new word
            known = lookup.counts(ids[:, None]) > 0
            ids = np.where(known | (ids == vocabulary.start), ids, vocabulary.unknown)
        keys = ids[keys]
        probabilities, lengths = self.smoother.fold(self._levels_in_bulk(lookup, keys))
        is_start = keys[:, -1] == vocabulary.start
        with np.errstate(divide="ignore"):
            log10 = np.log10(probabilities * ~is_start)
        unknown = ((lengths == 0) & ~is_start) | (keys[:, -1] == vocabulary.unknown)
        return Evaluation(log10, lengths.astype(np.int64, copy=False), unknown)

    def _levels_in_bulk(self, lookup: Lookup, keys: Ints) -> Iterator[Level]:
        """`levels` for each row of `keys`. A row that starts a sentence has only zeros above its longest level."""
        goes_on = context_may_exist = may_exist = np.ones(len(keys), bool)
        for n in range(1, keys.shape[1] + 1):
            counts, summary, context_counts = self._look_up(
                lookup, keys[:, -n:], goes_on & context_may_exist, may_exist
            )
            starts_sentence = (n > 1) & (keys[:, -n] == lookup.vocabulary.start)
            longest = goes_on & (starts_sentence | (n == keys.shape[1]))
            yield Level(n, counts, summary, context_counts, longest, starts_sentence)
            goes_on = goes_on & ~longest
            if self.smoother.corpus.complete:  # what is missing at one order is then missing at the next
                context_may_exist, may_exist = summary[0] > 0, counts > 0

    def _look_up(self, lookup: Lookup, keys: Ints, context_may_exist: Mask, may_exist: Mask) -> tuple[Ints, Ints, Ints]:
        """The `counts`, `summary` and `context_counts` of a level. The store is asked once for each, in key order."""
        n, rows = keys.shape[1], np.flatnonzero(context_may_exist)
        counts, context_counts = np.zeros((2, len(keys)), np.int64)
        summary, adjusted = np.zeros((len(keys), 4), np.int64), self.smoother.adjusted[n - 1]
        if len(rows):
            ngrams, ngram_of_row = distinct_rows(keys.take(rows, axis=0), lookup.vocabulary.bits)
            contexts, starts_context = contexts_of(ngrams)
            context_of_row = (np.cumsum(starts_context, dtype=np.int64) - 1)[ngram_of_row]
            summary[rows] = summaries(lookup, contexts, adjusted).take(context_of_row, axis=0)
            if n > 1 and not self.smoother.corpus.complete:
                context_counts[rows] = _own_counts(lookup, contexts[:, :-1])[context_of_row]

            wanted, count_by_ngram = np.zeros(len(ngrams), bool), np.zeros(len(ngrams), np.int64)
            wanted[ngram_of_row] = (may_exist & (summary[:, 0] > 0))[rows]
            count_by_ngram[wanted] = lookup.counts(ngrams[wanted], adjusted)
            counts[rows] = count_by_ngram[ngram_of_row]
        return counts, summary.T, context_counts


def _own_counts(lookup: Lookup, contexts: Ints) -> Ints:
    """`count_of` in bulk. No row counts <s>, but each sentence has one, as it has one </s>."""
    vocabulary = lookup.vocabulary
    is_lone_start = (contexts == vocabulary.start) & (contexts.shape[1] == 1)
    return lookup.counts(np.where(is_lone_start, vocabulary.end, contexts))
