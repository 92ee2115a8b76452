"""Say which store a text is most like, by a naive Bayes comparison of its n-grams. Each store is one *label*.

A larger store has seen more n-grams, so plain smoothing favours one size or the other. Therefore each count is compared
with its *expected count*: the store's share, by size, of the n-gram's count in all the stores together. An n-gram that
is spread by size alone, or that no store has seen, then favours none.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.query import order_or_default
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import read_orders
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, group_sums
from ngramdb.tasks.shared.ragged import top_of_each
from ngramdb.tokens.padding import pad, windows_of
from ngramdb.tokens.spacing import HAN
from ngramdb.tokens.token_ids import LINE_END_ID, START_ID, encode_sentences, sentence_batches
from ngramdb.tokens.tokenizers import Sentence

# These were chosen with the sets of docs/performance.md in view.
_PRIOR = 1  # added to each count, and to what is expected
# Among many labels, one wins by luck alone more often. So for each label beyond two, this share of the n-gram's count
# in all the stores is added too.
_POOLED_PRIOR = 0.03
# That hides which stores lack an n-gram altogether. So up to this much of a ratio with a faint prior is added back.
_FAINT_WEIGHT, _FAINT_PRIOR = 0.3, 0.1
# A rare n-gram that a text repeats shows only the text's topic, so repeats count in full only for common n-grams.
# Those also count up to double, since they show style.
_HALF_COMMON_RATE = 0.01  # At this rate per token, an n-gram is half common.
_LONGER_WEIGHT = 0.5  # An n-gram partly repeats its shorter parts, so each further word multiplies its weight by this.
_BATCH_CHARACTERS = 2**20
_BATCH_COUNTS = 2**25  # A batch holds a count for each n-gram and label, so many labels need smaller batches.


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


class _Known(NamedTuple):
    """What the stores know of a batch's n-grams."""

    counts: list[Floats]  # for each label, a count for each n-gram
    pooled: Floats  # their sum
    weights: Floats  # for each entry, how much it counts


def _size(store: Store) -> int:
    with store.snapshot() as connection:
        size = read_orders(connection, 1)[0].total
    if not size:
        raise ModelError(f"{store.path}: the store has no counts of words. Ingest its label's text first")
    return size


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
        self._total = sum(sizes.values())
        self._shares = [sizes[label] / self._total for label in self._labels]
        self._order = min(order_or_default(store, order) for store in self._stores)
        self._tokenizer, self._evidence_size = first.tokenizer, evidence

    def classify(self, texts: Iterable[Sentence]) -> Iterator[Classification]:
        characters = min(_BATCH_CHARACTERS, _BATCH_COUNTS // len(self._labels))
        for batch in sentence_batches(texts, self._tokenizer, characters):
            found = self._ngrams_in(batch)
            known = self._look_up(found)
            terms = (known.weights * self._log_ratios(known, label)[found.ngrams] for label in range(len(self._labels)))
            scores = np.column_stack([group_sums(found.texts, each, len(batch)) for each in terms])  # (texts, labels)
            best_two = np.argsort(-scores, axis=1, kind="stable")[:, :2]
            first, second = np.take_along_axis(scores, best_two, axis=1).T
            evidence = self._evidence(found, known, best_two)
            for (winner, runner_up), margin, ngrams in zip(best_two.tolist(), (first - second).tolist(), evidence):
                yield Classification(self._labels[winner], margin, self._labels[runner_up], ngrams)

    def _ngrams_in(self, batch: Sequence[Sentence]) -> _TextNgrams:
        """Count each text's n-grams of every order."""
        words, ids = encode_sentences(batch, self._tokenizer)
        vocabulary, (ranks,) = Vocabulary.of([words])
        is_end = ids == LINE_END_ID
        token_texts = np.cumsum(is_end, dtype=np.int64) - is_end
        padded = pad(ids, np.full(self._order - 1, START_ID, np.int64))
        windows = ranks[windows_of(padded, self._order)]  # the longest n-gram that ends in each token
        ngrams, ngram_texts = [], []
        for n in range(1, self._order + 1):
            # Leave out </s> alone, which shows only how the text was cut up, and n-grams that start with two <s>.
            useful = (windows[:, -1] != vocabulary.end) if n == 1 else (windows[:, 1 - n] != vocabulary.start)
            is_in_ngram = np.arange(self._order, dtype=np.int64) >= self._order - n
            ngrams.append(windows[useful] * is_in_ngram)  # The other columns become 0, which is BLANK.
            ngram_texts.append(token_texts[useful])
        keys, rows = distinct_rows(np.concatenate(ngrams), vocabulary.bits)
        packed, occurrences = np.unique(np.concatenate(ngram_texts) * len(keys) + rows, return_counts=True)
        entry_texts, entry_ngrams = np.divmod(packed, max(len(keys), 1))
        return _TextNgrams(vocabulary, keys, entry_texts, entry_ngrams, occurrences)

    def _look_up(self, found: _TextNgrams) -> _Known:
        lengths = np.count_nonzero(found.keys, axis=1)
        by_order = [found.keys[lengths == n, -n:] for n in range(1, self._order + 1)]  # BLANK sorts first
        counts = []
        for store in self._stores:
            with store.snapshot() as connection:
                lookup = Lookup(found.vocabulary, connection)
                counts.append(np.concatenate([lookup.counts(keys) for keys in by_order], dtype=np.float32))
        pooled = reduce(np.add, counts, np.zeros(len(found.keys)))
        commonness = (pooled / (pooled + _HALF_COMMON_RATE * self._total))[found.ngrams]
        occurrences = 1 + (found.occurrences - 1) * commonness
        is_word = np.array([len(word) > 1 or not HAN.match(word) for word in found.vocabulary.words.to_pylist()], bool)
        words = np.count_nonzero(is_word[found.keys] & (found.keys != BLANK), axis=1)  # characters only make up a word
        length_weights = _LONGER_WEIGHT ** np.maximum(words - 1, 0)
        return _Known(counts, pooled, occurrences * (1 + commonness) * length_weights[found.ngrams])

    def _log_ratios(self, known: _Known, label: int) -> Floats:
        """For each n-gram, the log10 of its count in the label's store over its expected count, both with the prior."""
        share, counts, beyond_two = self._shares[label], known.counts[label].astype(float), len(self._labels) - 2
        expected, prior = share * known.pooled, _PRIOR + _POOLED_PRIOR * beyond_two * known.pooled
        usual, faint = (np.log((counts + each) / (expected + each)) for each in (prior, _FAINT_PRIOR))
        # The logarithm of a count that varies by chance is too low on average, most of all in a small store. The
        # second term of its Taylor series says by how much, given the variance of a binomial count.
        bias = expected * (1 - share) / (2 * (expected + prior) ** 2)
        return (usual + bias + _FAINT_WEIGHT * beyond_two / len(self._labels) * faint) / np.log(10)

    def _evidence(self, found: _TextNgrams, known: _Known, best_two: Ints) -> list[dict[str, float]]:
        """For each text, find the n-grams that add the most to its margin, greatest first, with what each adds."""
        winners, runners_up = best_two[found.texts].T  # for each entry
        gains = np.zeros(len(found.texts))
        for label in np.unique(best_two).tolist():
            signs = (winners == label).astype(np.int64) - (runners_up == label)
            gains += signs * known.weights * self._log_ratios(known, label)[found.ngrams]
        best = top_of_each(found.texts, gains, self._evidence_size)
        best = best[gains[best] > 0]

        words, keys = found.vocabulary.words.to_pylist(), found.keys[found.ngrams[best]]
        evidence: list[dict[str, float]] = [{} for _ in best_two]
        for text, key, gain in zip(found.texts[best].tolist(), keys.tolist(), gains[best].tolist()):
            evidence[text][" ".join(words[id_] for id_ in key if id_ != BLANK)] = gain
        return evidence
