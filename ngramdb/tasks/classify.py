"""Which store a text is most like, by a naive Bayes comparison of its n-grams, a pair of stores at a time.

A larger store has seen more n-grams, so plain smoothing favours one size or the other. Here the larger of each pair
is scored as it would be, on average, had it counted only as much text as the smaller. N-grams that neither has seen
then say nothing. The label is the one whose worst comparison is best.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Floats, Ints
from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.store.bulk import NGRAMS, Bulk
from ngramdb.store.orders import read_orders
from ngramdb.store.queries import order_or_default
from ngramdb.store.store import Store
from ngramdb.tasks.shared.ragged import group_sums, top_of_each
from ngramdb.text.padding import pad
from ngramdb.text.token_ids import LINE_END_ID, START_ID, encode_sentences, sentence_batches
from ngramdb.text.tokenizers import Sentence

_PRIOR = 2  # added to each count
_COMMON = 0.002  # an n-gram's repeats in one text count by half at this rate; a rarer one's are a topic, not evidence
_UNIGRAM_WEIGHT = 0.5  # single words are the most tied to topics
_BATCH_CHARACTERS = 2**20


class Classification(NamedTuple):
    label: str
    margin: float  # the log10 evidence for it against the runner-up; 0 if nothing decided
    runner_up: str
    evidence: dict[str, float]  # the n-grams that gave the most of the margin


class _Found(NamedTuple):
    """The n-grams of a batch that one store has counted, with an entry for each text that holds one."""

    texts: Ints
    ngrams: Ints
    counts: Ints
    weights: Floats


def _size(store: Store) -> int:
    with store.snapshot() as connection:
        size = read_orders(connection, 1)[0].total
    if not size:
        raise ModelError(f"{store.path}: the store has no counts of words. Ingest its label's text first")
    return size


def _log_count(counts: Ints, kept: Floats | float) -> Floats:
    """The mean of log10(1 + count / prior) if each occurrence were kept with some probability, to second order."""
    mean = counts * kept
    return (np.log1p(mean / _PRIOR) - mean * (1 - kept) / (2 * (mean + _PRIOR) ** 2)) / np.log(10)


class Classifier:
    def __init__(self, stores: Mapping[str, Store], order: int | None, evidence: int) -> None:
        at_least(0, evidence=evidence)
        if len(stores) < 2:
            raise UsageError("give at least two stores, one for each label")
        first, *others = stores.values()
        for other in others:
            if mismatch := first.settings.text_mismatch(other.settings):
                raise ModelError(
                    f"{first.path} and {other.path} cannot be compared: {mismatch}. Ingest both with the same settings"
                )
        sizes = {label: _size(store) for label, store in stores.items()}
        self._labels = sorted(stores, key=lambda label: (-sizes[label], label))  # a tie goes to the largest
        self._stores = [stores[label] for label in self._labels]
        self._sizes = np.array([sizes[label] for label in self._labels], float)
        self._kept = np.minimum(self._sizes / self._sizes[:, None], 1)  # of a row's store, against a column's
        self._order = min(order_or_default(store, order) for store in self._stores)
        self._tokenizer, self._evidence = first.tokenizer, evidence

    def classify(self, texts: Iterable[Sentence]) -> Iterator[Classification]:
        # A batch holds a number for each text and each pair of labels.
        characters = min(_BATCH_CHARACTERS, 32 * _BATCH_CHARACTERS // len(self._labels) ** 2)
        for batch in sentence_batches(texts, self._tokenizer, characters):
            vocabulary, ngrams, entries = self._ngrams(batch)
            found = self._look_up(vocabulary, ngrams, entries)
            support = np.empty((len(batch), *self._kept.shape))
            for (label, rival), kept in np.ndenumerate(self._kept):
                own = found[label]
                support[:, label, rival] = group_sums(own.texts, own.weights * _log_count(own.counts, kept), len(batch))
            margins = support - support.transpose(0, 2, 1) + np.diag(np.full(len(found), np.inf))
            winners = margins.min(axis=2).argmax(axis=1)
            margins = margins[np.arange(len(batch)), winners]
            rivals = margins.argmin(axis=1)
            reasons: list[dict[str, float]] = [{} for _ in batch]
            words = vocabulary.words.to_pylist()
            for text, ngram, weight in self._reasons(found, winners, rivals, len(ngrams)):
                reasons[text][" ".join(words[id_] for id_ in ngrams[ngram].tolist() if id_ != BLANK)] = weight
            for winner, margin, rival, reason in zip(winners, margins.min(axis=1).tolist(), rivals, reasons):
                yield Classification(self._labels[winner], margin, self._labels[rival], reason)

    def _ngrams(self, batch: Sequence[Sentence]) -> tuple[Vocabulary, Ints, tuple[Ints, Ints, Ints]]:
        """The distinct n-grams, with blanks before the shorter ones; and how often each text holds each."""
        words, ids = encode_sentences(batch, self._tokenizer)
        vocabulary, (ranks,) = Vocabulary.of([words])
        texts = np.cumsum(ids == LINE_END_ID) - (ids == LINE_END_ID)
        windows = sliding_window_view(pad(ids, np.full(self._order - 1, START_ID)), self._order)
        windows = ranks[windows[windows[:, -1] != START_ID]]
        keys, owners = [], []
        for n in range(1, self._order + 1):
            # How many sentences a text has tells only how it was cut up, and a second <s> adds nothing.
            telling = (windows[:, -1] != vocabulary.end) if n == 1 else (windows[:, 1 - n] != vocabulary.start)
            keys.append(windows[telling] * (np.arange(self._order) >= self._order - n))
            owners.append(texts[telling])
        ngrams, positions = distinct_rows(np.concatenate(keys), vocabulary.bits)
        cells, repeats = np.unique(np.concatenate(owners) * len(ngrams) + positions, return_counts=True)
        return vocabulary, ngrams, (*np.divmod(cells, max(len(ngrams), 1)), repeats)

    def _look_up(self, vocabulary: Vocabulary, ngrams: Ints, entries: tuple[Ints, Ints, Ints]) -> list[_Found]:
        texts, positions, repeats = entries
        lengths = np.count_nonzero(ngrams, axis=1)
        rates, seen = np.zeros(len(ngrams)), []
        for store, size in zip(self._stores, self._sizes):
            with store.snapshot() as connection:
                bulk = Bulk(vocabulary, connection)
                by_order = [bulk.get(NGRAMS, ngrams[lengths == n, -n:]) for n in range(1, self._order + 1)]
            counts = np.concatenate(by_order)[:, 0]  # blanks sort first, so the n-grams are in order of length
            rates += counts / (size * len(self._stores))
            which = np.flatnonzero(counts[positions])
            seen.append((which, counts[positions[which]]))
        weights = 1 + (repeats - 1) * (rates / (rates + _COMMON))[positions]
        weights[lengths[positions] == 1] *= _UNIGRAM_WEIGHT
        return [_Found(texts[which], positions[which], counts, weights[which]) for which, counts in seen]

    def _reasons(
        self, found: list[_Found], winners: Ints, rivals: Ints, count: int
    ) -> Iterator[tuple[int, int, float]]:
        """Each text's n-grams that speak most for its winner against its runner-up."""
        cells, shares = [], []
        for label, (texts, ngrams, counts, weights) in enumerate(found):
            for side, other, sign in ((winners, rivals, 1), (rivals, winners, -1)):
                rows = np.flatnonzero(side[texts] == label)
                cells.append(texts[rows] * count + ngrams[rows])
                shares.append(sign * weights[rows] * _log_count(counts[rows], self._kept[label, other[texts[rows]]]))
        distinct, positions = np.unique(np.concatenate(cells), return_inverse=True)
        sums = group_sums(positions, np.concatenate(shares))
        texts, ngrams = np.divmod(distinct, max(count, 1))
        best = top_of_each(texts, sums, self._evidence)
        best = best[sums[best] > 0]
        return zip(texts[best].tolist(), ngrams[best].tolist(), sums[best].tolist())
