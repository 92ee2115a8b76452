"""Change which n-grams a back-off model lists, and make its probabilities sum to 1 again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from ngramdb.counting.columns import spans
from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.models.backoff import BackoffModel, Layer, paths_of
from ngramdb.settings import IMPOSSIBLE, START
from ngramdb.support.arrays import MISSING, Floats, Ints, Mask, as_mask, group_sums, strings
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.markers import MARKERS

_BYTES_TO_EDIT = 50  # for each n-gram, besides the model itself
LEAST_LEFT = 1e-6  # Below this, what a context leaves for other words is lost in the rounding of those that it lists.


def require_memory(ngrams: int, name: str, budget: Budget) -> None:
    budget.require_for_model((BackoffModel.BYTES_PER_NGRAM + _BYTES_TO_EDIT) * ngrams, name)


class Editor:
    """Works on a copy of a model. `suffixes[i]` has the position, in the layer below, of each n-gram of `layers[i]`
    without its first word. Below the unigrams there is only the empty context, at position 0."""

    def __init__(self, model: BackoffModel) -> None:
        self.layers = [Layer(paths, log10.copy(), backoffs.copy()) for paths, log10, backoffs in model.layers]
        self.model = replace(model, layers=self.layers)
        self.suffixes = [np.zeros(len(model.words), np.int32), *map(self._find_suffixes, range(2, model.order + 1))]

    def _find_suffixes(self, n: int) -> Ints:
        def find(span: slice) -> Ints:
            return self.model.find(self.model.keys(n, span)[:, 1:]).astype(np.int32)

        return np.concatenate([np.zeros(0, np.int32), *parallel_map(find, spans(self.model.sizes[n - 1]))])

    def id_of(self, word: str) -> int:
        return pc.index(self.model.words, word).as_py()

    def probabilities(self, level: int) -> Floats:
        """Those of `layers[level]`, but with 0 for <s>, which is listed only as a context."""
        layer = self.layers[level]
        probabilities = np.exp(np.multiply(layer.log10, np.log(10), dtype=float))
        probabilities[layer.words == self.id_of(START)] = 0
        return probabilities

    def sum_by_context(self, level: int, values: Floats) -> Floats:
        """Sum a value of each n-gram of `layers[level]` into one for each position below."""
        return group_sums(self.layers[level].contexts, values, self._size_below(level))

    def sum_by_suffix(self, level: int, values: Floats) -> Floats:
        return group_sums(self.suffixes[level], values, self._size_below(level))

    def _size_below(self, level: int) -> int:
        return len(self.layers[level - 1].paths) if level else 1

    def keep(self, kept: Sequence[Mask]) -> None:
        """Drop the n-grams that each layer's mask leaves out. What stays must be closed."""
        new_ids = new_positions = np.cumsum(kept[0], dtype=np.int64) - 1
        self.model.words = self.model.words.filter(kept[0])
        for level, mask in enumerate(kept):
            paths, log10, backoffs = (column[mask] if len(column) else column for column in self.layers[level])
            old, self.suffixes[level] = Layer(paths, log10, backoffs), self.suffixes[level][mask]
            if level:
                self.suffixes[level] = new_positions[self.suffixes[level]].astype(np.int32)
                paths = paths_of(new_positions[old.contexts], new_ids[old.words])
                new_positions = np.cumsum(mask, dtype=np.int64) - 1
            self.layers[level] = old._replace(paths=paths if level else np.arange(len(paths), dtype=np.int64))

    def normalize(self) -> BackoffModel:
        """Set each back-off weight so that its context sums to 1:

            weight = (1 - what the listed words have here) / (1 - what they have after the shorter context)

        Where no weight could do it, because a context lists every word or too much, its probabilities are scaled.
        """
        shorter: Floats = np.ones(1)  # no word backs off from the unigrams, so they count as listing every word
        for level, layer in enumerate(self.layers):
            listed = self.sum_by_context(level, self.probabilities(level))
            left_below = 1 - self.sum_by_context(level, shorter[self.suffixes[level]])
            is_full = left_below < LEAST_LEFT
            left = np.where(is_full, 0, np.maximum(1 - listed, LEAST_LEFT))
            scale = np.log10(np.divide(1 - left, listed, out=np.ones(len(left)), where=listed > 0))
            layer.log10[:] += scale[layer.contexts] * (layer.words != self.id_of(START))
            if level:
                weights = np.divide(left, left_below, out=np.ones(len(left)), where=~is_full)
                self.layers[level - 1].backoffs[:] = np.log10(weights)
            if layer is not self.layers[-1]:
                shorter = self.probabilities(level)
        self.model.settings = self.model.settings | {"vocabulary": len(self.model.words) - 1}
        return self.model


def with_only(model: BackoffModel, words: Sequence[str]) -> BackoffModel:
    """The model with just these words and the markers. One that it lacks is as likely as its rarest."""
    editor, wanted = Editor(_with_words(model, words)), strings([*MARKERS, *words])
    kept = [as_mask(pc.is_in(editor.model.words, wanted))]
    for layer in editor.layers[1:]:
        kept.append(kept[-1][layer.contexts] & kept[0][layer.words])
    editor.keep(kept)
    return editor.normalize()


def _with_words(model: BackoffModel, added: Sequence[str]) -> BackoffModel:
    words, (new_ids, _) = unite_sorted([model.words, strings(added)])
    old_ids = np.full(len(words), MISSING, np.int64)
    old_ids[new_ids] = np.arange(len(new_ids), dtype=np.int64)
    _, log10, backoffs = model.layers[0]
    rarest = log10[log10 > IMPOSSIBLE].min(initial=0)
    # A missing id is -1, which picks the value that is appended.
    unigrams = Layer(
        np.arange(len(words), dtype=np.int64),
        np.append(log10, rarest)[old_ids],
        np.append(backoffs, np.float32(0))[old_ids] if len(backoffs) else backoffs,
    )
    longer = [
        layer._replace(paths=paths_of(new_ids[layer.contexts] if n == 2 else layer.contexts, new_ids[layer.words]))
        for n, layer in enumerate(model.layers[1:], 2)
    ]
    return replace(model, words=words, layers=[unigrams, *longer])
