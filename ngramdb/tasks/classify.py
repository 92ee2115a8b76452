"""Say which store a text is most like, by a naive Bayes comparison of its n-grams. Each store is one *label*.

A larger store has seen more n-grams, so plain smoothing favours one size or the other. Therefore the stores are
compared in pairs, and the larger of a pair is *thinned*: it is scored as it would be, on average, had it counted only
as much text as the smaller. N-grams that neither has seen then favour neither.

A label's *margin* over a *rival* is its score less the rival's. The label whose smallest margin is greatest wins.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Floats, Ints
from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.query import order_or_default
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import read_orders
from ngramdb.store.store import Store
from ngramdb.tasks.shared.ragged import group_sums, top_of_each
from ngramdb.text.padding import pad
from ngramdb.text.token_ids import LINE_END_ID, START_ID, encode_sentences, sentence_batches
from ngramdb.text.tokenizers import Sentence

_PRIOR = 2  # added to each count
# A rare n-gram that a text repeats shows only the text's topic, so repeats count in full only for common n-grams.
_HALF_WEIGHT_RATE = 0.002  # At this rate per token, each repeat counts as half an occurrence.
_UNIGRAM_WEIGHT = 0.5  # Single words depend the most on the topic, so they count for less.
_BATCH_CHARACTERS = 2**20
_BATCH_MARGINS = 2**25  # A batch holds a margin for each text and pair of labels, so many labels need smaller batches.


class Classification(NamedTuple):
    label: str
    margin: float  # the log10 evidence for it against the runner-up; 0 if nothing decided
    runner_up: str
    evidence: dict[str, float]  # the n-grams that gave the most of the margin


class _TextNgrams(NamedTuple):
    """The n-grams in a batch of texts. An *entry* is one n-gram in one text. Entries sort by text, then n-gram."""

    vocabulary: Vocabulary
    keys: Ints  # the distinct n-grams, sorted, with the shape (n-grams, order); shorter ones have BLANK in front
    texts: Ints  # for each entry, its text
    ngrams: Ints  # for each entry, its row of `keys`
    occurrences: Ints  # for each entry, how often the text has the n-gram


class _KnownEntries(NamedTuple):
    """The entries whose n-gram one store has counted."""

    texts: Ints
    ngrams: Ints
    counts: Ints  # in the store
    weights: Floats  # how many occurrences the entry counts as


class _Verdicts(NamedTuple):
    """A value for each text. Labels are given by number."""

    winners: Ints
    runners_up: Ints
    margins: Floats


def _size(store: Store) -> int:
    with store.snapshot() as connection:
        size = read_orders(connection, 1)[0].total
    if not size:
        raise ModelError(f"{store.path}: the store has no counts of words. Ingest its label's text first")
    return size


def _thinned_log_count(counts: Ints, kept: Floats | float) -> Floats:
    """Return the expected log10(1 + count / prior), if each occurrence is kept with the probability `kept`.

    The thinned count is binomial. This is the Taylor expansion about its mean, to the second order.
    """
    mean = counts * kept
    variance = mean * (1 - kept)
    return (np.log1p(mean / _PRIOR) - variance / (2 * (mean + _PRIOR) ** 2)) / np.log(10)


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
        self._labels = sorted(stores, key=lambda label: (-sizes[label], label))  # A tie goes to the largest.
        self._stores = [stores[label] for label in self._labels]
        self._sizes = np.array([sizes[label] for label in self._labels], float)
        # `_kept[label, rival]` is the share of the label's text that is kept when it is compared with the rival.
        self._kept = np.minimum(self._sizes / self._sizes[:, None], 1)
        self._order = min(order_or_default(store, order) for store in self._stores)
        self._tokenizer, self._evidence_size = first.tokenizer, evidence

    def classify(self, texts: Iterable[Sentence]) -> Iterator[Classification]:
        characters = min(_BATCH_CHARACTERS, _BATCH_MARGINS // len(self._labels) ** 2)
        for batch in sentence_batches(texts, self._tokenizer, characters):
            found = self._ngrams_in(batch)
            known = self._look_up(found)
            verdicts = self._compare(known, len(batch))
            evidence = self._evidence(found, known, verdicts)
            for winner, runner_up, margin, ngrams in zip(*(column.tolist() for column in verdicts), evidence):
                yield Classification(self._labels[winner], margin, self._labels[runner_up], ngrams)

    def _ngrams_in(self, batch: Sequence[Sentence]) -> _TextNgrams:
        """Count each text's n-grams of every order."""
        words, ids = encode_sentences(batch, self._tokenizer)
        vocabulary, (ranks,) = Vocabulary.of([words])
        is_end = ids == LINE_END_ID
        token_texts = np.cumsum(is_end) - is_end
        windows = sliding_window_view(pad(ids, np.full(self._order - 1, START_ID)), self._order)
        windows = ranks[windows[windows[:, -1] != START_ID]]  # the longest n-gram that ends in each token
        ngrams, ngram_texts = [], []
        for n in range(1, self._order + 1):
            # Leave out </s> alone, which shows only how the text was cut up, and n-grams that start with two <s>.
            useful = (windows[:, -1] != vocabulary.end) if n == 1 else (windows[:, 1 - n] != vocabulary.start)
            is_in_ngram = np.arange(self._order) >= self._order - n
            ngrams.append(windows[useful] * is_in_ngram)  # The other columns become 0, which is BLANK.
            ngram_texts.append(token_texts[useful])
        keys, rows = distinct_rows(np.concatenate(ngrams), vocabulary.bits)
        packed, occurrences = np.unique(np.concatenate(ngram_texts) * len(keys) + rows, return_counts=True)
        entry_texts, entry_ngrams = np.divmod(packed, max(len(keys), 1))
        return _TextNgrams(vocabulary, keys, entry_texts, entry_ngrams, occurrences)

    def _look_up(self, found: _TextNgrams) -> list[_KnownEntries]:
        """For each label, find the entries that its store knows, and weigh them."""
        vocabulary, ngrams = found.vocabulary, found.keys
        lengths = np.count_nonzero(ngrams, axis=1)
        rates = np.zeros(len(ngrams))  # each n-gram's count per token, averaged over the stores
        known = []
        for store, size in zip(self._stores, self._sizes):
            with store.snapshot() as connection:
                lookup = Lookup(vocabulary, connection)
                by_order = [lookup.counts(ngrams[lengths == n, -n:]) for n in range(1, self._order + 1)]
            counts = np.concatenate(by_order)  # BLANK sorts first, so `ngrams` is in order of length too.
            rates += counts / (size * len(self._stores))
            entries = np.flatnonzero(counts[found.ngrams])
            known.append((entries, counts[found.ngrams[entries]]))
        repeat_weights = rates / (rates + _HALF_WEIGHT_RATE)
        weights = 1 + (found.occurrences - 1) * repeat_weights[found.ngrams]
        weights[lengths[found.ngrams] == 1] *= _UNIGRAM_WEIGHT
        return [
            _KnownEntries(found.texts[entries], found.ngrams[entries], counts, weights[entries])
            for entries, counts in known
        ]

    def _compare(self, known: list[_KnownEntries], text_count: int) -> _Verdicts:
        """Compare every pair of labels on each text. `scores` and `margins` have the shape (texts, labels, rivals)."""
        scores = np.empty((text_count, *self._kept.shape))
        for (label, rival), kept in np.ndenumerate(self._kept):
            texts, _, counts, weights = known[label]
            scores[:, label, rival] = group_sums(texts, weights * _thinned_log_count(counts, kept), text_count)
        not_its_own_rival = np.diag(np.full(len(known), np.inf))
        margins = scores - scores.transpose(0, 2, 1) + not_its_own_rival
        winners = margins.min(axis=2).argmax(axis=1)
        winner_margins = margins[np.arange(text_count), winners]
        return _Verdicts(winners, winner_margins.argmin(axis=1), winner_margins.min(axis=1))

    def _evidence(self, found: _TextNgrams, known: list[_KnownEntries], verdicts: _Verdicts) -> list[dict[str, float]]:
        """For each text, find the n-grams that add the most to its margin, greatest first, with what each adds."""
        winners, runners_up, _ = verdicts
        ngram_count = max(len(found.keys), 1)
        # An entry adds its score in the winner's store, and takes away its score in the runner-up's.
        packed, terms = [], []
        for label, (texts, ngrams, counts, weights) in enumerate(known):
            for side, rivals, sign in ((winners, runners_up, 1), (runners_up, winners, -1)):
                rows = np.flatnonzero(side[texts] == label)
                kept = self._kept[label, rivals[texts[rows]]]
                packed.append(texts[rows] * ngram_count + ngrams[rows])
                terms.append(sign * weights[rows] * _thinned_log_count(counts[rows], kept))
        entries, term_entries = np.unique(np.concatenate(packed), return_inverse=True)
        gains = group_sums(term_entries, np.concatenate(terms))
        texts, ngrams = np.divmod(entries, ngram_count)
        best = top_of_each(texts, gains, self._evidence_size)
        best = best[gains[best] > 0]

        words = found.vocabulary.words.to_pylist()
        evidence: list[dict[str, float]] = [{} for _ in winners]
        for text, key, gain in zip(texts[best].tolist(), found.keys[ngrams[best]].tolist(), gains[best].tolist()):
            evidence[text][" ".join(words[id_] for id_ in key if id_ != BLANK)] = gain
        return evidence
