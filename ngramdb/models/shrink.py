"""Shrink a back-off model to a number of n-grams, while changing what it predicts as little as possible.

The change is measured as relative entropy (Stolcke 1998). That needs to know how often each context occurs, which the
lower orders of a Kneser-Ney model do not tell. So the model is first imagined to write an endless text, and each
n-gram is weighed by how often it would be used there.

Relative entropy trusts the model, but the probability of an n-gram that was seen once is mostly luck. So each loss is
also weighed by how much the n-gram is used, and by its length. In several rounds, those that matter least are dropped.
Their use passes to their suffixes, and the unigrams are fitted again to all that they must now predict.

Below, `level` is an index of the layers, and each array has a value for each n-gram of its layer.
"""

from itertools import count, takewhile

import numpy as np

from ngramdb.counting.columns import spans
from ngramdb.errors import ModelError
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.edit import LEAST_LEFT, Editor
from ngramdb.settings import END, START
from ngramdb.support.arrays import Floats, Mask

_MOST_BACKOFF = 8  # in log10; larger weights would overflow the 32-bit floats below
_KEPT_IN_A_ROUND = 0.6
# These two were chosen on held-out text, for a model of a sixth of the benchmark's English corpus.
_USE_POWER = 2
_LONGER_WEIGHT = 0.4  # for each further word
_USE_SCALE = 1e6  # keeps the weighed losses within the range of 32-bit floats
_SETTLING_STEPS = 4  # beyond the order, which is how many it takes to reach the longest contexts
_FITTING_STEPS = 4
_EVER_USED = 1e-15  # added to each context's share of the text, so that none is weighed by nothing
_LEAST = 1e-100  # stands for a probability of 0


def shrink(model: BackoffModel, most: int) -> BackoffModel:
    words, longer = len(model.words), sum(model.sizes[1:])
    if most < words:
        raise ModelError(
            f"the model's {words:,} unigrams all stay, so it cannot have only {most:,} n-grams. "
            "Give a larger --max-ngrams, or fewer words with --vocab"
        )
    if words + longer <= most:
        return model
    if (largest := max(layer.backoffs.max(initial=0) for layer in model.layers)) > _MOST_BACKOFF:
        raise ModelError(
            f"the model has the back-off {largest:g}, so its probabilities sum to far more than 1, and it cannot be "
            "shrunk. Leave out --max-ngrams, or estimate the model again"
        )
    shrinker = _Shrinker(Editor(model))
    steps = (int(longer * _KEPT_IN_A_ROUND**round_) for round_ in count(1))
    for size in (*takewhile(lambda size: size > most - words, steps), most - words):
        shrinker.shrink_to(size)
    shrunk = shrinker.editor.normalize()
    shrunk.settings |= {"max_ngrams": most}
    return shrunk


class _Shrinker:
    def __init__(self, editor: Editor) -> None:
        self.editor, self._levels = editor, range(len(editor.layers))
        # For each n-gram, the share of the text's words that it gives their probability, as the longest match.
        self._used: list[Floats] = []
        # For each n-gram as a context, the share that come to it, find no match, and back off.
        self._passed: list[Floats] = []
        self._imagine_text()

    def _imagine_text(self) -> None:
        """Start from words with no context, and step forward a word at a time until the shares have settled."""
        editor, layers, top = self.editor, self.editor.layers, self._levels[-1]
        probabilities = [editor.probabilities(level).astype(np.float32) for level in self._levels]
        ends = [np.flatnonzero(layer.words == editor.id_of(END)) for layer in layers[:top]]
        self._used = [probabilities[0], *(np.zeros(len(layer.paths), np.float32) for layer in layers[1:])]
        for _ in range(len(layers) + _SETTLING_STEPS):
            # 1. A word's match is the next word's context, but for a first word too many, and after </s>.
            reached = [used.astype(float) for used in self._used[:top]]
            reached[-1] += editor.sum_by_suffix(top, self._used[top])
            total = sum(each.sum() for each in reached)
            reached[0][editor.id_of(START)] += sum(each[rows].sum() for each, rows in zip(reached, ends))
            for each, rows in zip(reached, ends):
                each[rows] = 0
                each /= total
                each += _EVER_USED
            # 2. From the longest contexts down, each hands its weight on to its suffix, times its back-off.
            taken: Floats | int = 0  # of a context's weight, the part for which a longer context has listed the word
            for level in reversed(range(top)):
                above, handed = layers[level + 1].contexts, reached[level] * 10.0 ** layers[level].backoffs
                self._use(level + 1, probabilities[level + 1] * (reached[level][above] - taken))
                taken = editor.sum_by_suffix(level + 1, handed[above])
                if level:
                    reached[level - 1] += editor.sum_by_suffix(level, handed)
            self._use(0, probabilities[0] * (handed.sum() - taken))
        self._passed = [reached[level] * self._left(level + 1, probabilities[level + 1]) for level in range(top)]

    def _use(self, level: int, used: Floats) -> None:
        self._used[level] = np.maximum(used, 0, dtype=np.float32)  # rounding can take a difference below 0

    def _left(self, level: int, probabilities: Floats) -> Floats:
        """For each context of the layer, the probability that is not spent on the words that it lists."""
        return np.maximum(1 - self.editor.sum_by_context(level, probabilities), LEAST_LEFT)

    def shrink_to(self, size: int) -> None:
        """Keep the unigrams, and `size` longer n-grams."""
        editor, kept = self.editor, self._choose(size)
        for level in reversed(self._levels[1:]):
            dropped = self._used[level] * ~kept[level]
            self._used[level - 1] = self._used[level - 1] + editor.sum_by_suffix(level, dropped).astype(np.float32)
            self._passed[level - 1] += editor.sum_by_context(level, dropped)
        self._used = [used[mask] for used, mask in zip(self._used, kept)]
        self._passed = [passed[mask] for passed, mask in zip(self._passed, kept)]
        editor.keep(kept)
        self._fit_unigrams()

    def _choose(self, size: int) -> list[Mask]:
        """Those whose loss would be greatest. An n-gram is worth as much as any longer one that needs it."""
        layers, suffixes = self.editor.layers, self.editor.suffixes
        losses = [np.zeros(0, np.float32), *map(self._losses, self._levels[1:])]
        for level in reversed(self._levels[2:]):
            for needed in (layers[level].contexts, suffixes[level]):
                np.maximum.at(losses[level - 1], needed, losses[level])
        least = np.partition(np.concatenate(losses), -size)[-size] if size else np.inf
        kept = [np.ones(len(layers[0].paths), bool), *(each > least for each in losses[1:])]
        room = size - sum(map(np.count_nonzero, kept[1:]))
        for level in self._levels[1:]:  # among ties the shorter go first, which keeps the model closed
            ties = np.flatnonzero(losses[level] == least)[:room]
            kept[level][ties], room = True, room - len(ties)
        return kept

    def _losses(self, level: int) -> Floats:
        """The relative entropy that dropping each n-gram alone would add, weighed by how far it can be trusted.

        Its word would back off. And the context's back-off weight would change, for every word that backs off there.
        """
        editor, layer = self.editor, self.editor.layers[level]
        own = editor.probabilities(level)
        shorter = editor.probabilities(level - 1)[editor.suffixes[level]]
        left, left_below = self._left(level, own), self._left(level, shorter)
        losses = np.empty(len(own), np.float32)
        for span in spans(len(own)):
            contexts = layer._replace(paths=layer.paths[span]).contexts
            here, below = np.maximum(own[span], _LEAST), np.maximum(shorter[span], _LEAST)
            weight = left[contexts] / left_below[contexts]
            new_weight = (left[contexts] + here) / (left_below[contexts] + below)
            for_its_word = self._used[level][span] * np.log(here / (new_weight * below))
            for_others = self._passed[level - 1][contexts] * np.log(weight / new_weight)
            trust = (_USE_SCALE * self._used[level][span].astype(float)) ** _USE_POWER * _LONGER_WEIGHT**level
            losses[span] = (for_its_word + for_others) * trust
        return losses

    def _fit_unigrams(self) -> None:
        """Give them the probabilities that best fit their use, by expectation-maximization.

        A word that backs off to them is known not to be one that the context lists. It is as if such words had been
        drawn here and thrown back, so each step adds those imagined draws to the real ones.
        """
        editor, (unigrams, bigrams) = self.editor, self.editor.layers[:2]
        probabilities = editor.probabilities(0)
        for _ in range(_FITTING_STEPS):
            draws = self._passed[0] / self._left(1, probabilities[editor.suffixes[1]])
            counts = self._used[0] + probabilities * editor.sum_by_suffix(1, draws[bigrams.contexts])
            probabilities = counts / counts.sum()
        predicted = unigrams.words != editor.id_of(START)
        unigrams.log10[predicted] = np.log10(np.maximum(probabilities[predicted], _LEAST))
