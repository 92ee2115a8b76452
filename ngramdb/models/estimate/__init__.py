"""Estimate a back-off model from sorted counts, in bounded memory. The counts may come from text or from a store.

    step        for each order in turn, from 1 up                                            module
    1. read     keep its n-grams as a layer of a trie, each linked to its context            counted
    2. link     find each one's suffix in the layer below, which gives the adjusted counts   suffixes
    and then, since the discounts are now known, from 1 up again:
    3. smooth   give each its probability, and its context the back-off weight               interpolate

Only the words must fit in memory. All that grows with the n-grams is in columns (counting/columns.py).
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ngramdb.counting.columns import Room
from ngramdb.counting.segments import SortedCounts
from ngramdb.errors import ModelError, UsageError
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.estimate.counted import CountedLayer, read_layer, read_words
from ngramdb.models.estimate.interpolate import interpolate
from ngramdb.models.estimate.suffixes import link_suffixes
from ngramdb.models.smoothing import Corpus, Options, Smoother
from ngramdb.settings import Settings
from ngramdb.support.arrays import return_memory
from ngramdb.support.budget import Budget

_BYTES_PER_WORD = 200  # its text, as it is and ready for ARPA, and the arrays of the unigrams
_MOST_NGRAMS = 2**31 - 1  # of one order, since a position is half of a path


class Recipe(NamedTuple):
    """The model to estimate. What it drops gives its probability to the back-off."""

    name: str  # for errors
    smoothing: type[Smoother]
    thresholds: list[int]  # for each order. N-grams that were counted no more often are dropped
    only_words: Sequence[str] | None  # n-grams with any other word are dropped
    complete: bool = True  # whether the counts are all those of some text
    refuses_gaps: bool = False  # whether an n-gram without its context or its suffix is an error, or is just dropped

    @classmethod
    def of(
        cls, name: str, smoothing: type[Smoother], order: int, prune: Sequence[int], words: Sequence[str] | None
    ) -> "Recipe":
        """The last threshold of `prune` also stands for any higher orders."""
        thresholds = [*prune, *[prune[-1] if prune else 0] * (order - len(prune))]
        if len(thresholds) > order or any(lower > upper for lower, upper in pairwise([0, *thresholds])):
            raise UsageError(f"give at most {order} pruning thresholds, which do not fall, as in 0,0,1")
        if not smoothing.interpolates:
            raise ModelError(f"{smoothing.name} has no back-off form. Use kneser-ney or witten-bell")
        return cls(name, smoothing, thresholds, words)


def require_room_for_words(words: int, name: str, budget: Budget) -> None:
    budget.require_for_model(_BYTES_PER_WORD * words, name, beside_columns=True)


def estimate(counts: SortedCounts, recipe: Recipe, budget: Budget, text: Settings) -> BackoffModel:
    vocabulary, order, room = counts.vocabulary, len(recipe.thresholds), Room(budget)
    require_room_for_words(len(vocabulary), recipe.name, budget)
    layers = [read_words(counts, room)]
    for n in range(2, order + 1):
        layers.append(read_layer(counts, layers, recipe.thresholds[n - 1] > 0, room))  # 1. read
        link_suffixes(layers[-1], layers[-2], n < order, room)  # 2. link
        _require_listable(layers[-1], n, recipe)
        return_memory()

    word_counts = layers[0].counts[:]
    has_unknown, words = bool(word_counts[vocabulary.unknown]), int((word_counts > 0).sum())
    size = words + (not has_unknown) + (not word_counts[vocabulary.end])
    corpus = Corpus([layer.statistics() for layer in layers], size, (), has_unknown, recipe.complete)
    smoother = recipe.smoothing(corpus, Options())
    model = interpolate(vocabulary, layers, smoother, recipe.thresholds, recipe.only_words, room)  # 3. smooth
    model.settings = smoother.description(text) | {"vocabulary": len(model.words) - 1}
    model.settings |= {"prune": recipe.thresholds} if any(recipe.thresholds) else {}
    return model


def _require_listable(layer: CountedLayer, n: int, recipe: Recipe) -> None:
    if len(layer.paths) > _MOST_NGRAMS:
        raise ModelError(f"{recipe.name}: it has over {_MOST_NGRAMS:,} {n}-grams. Leave out the rarest with --prune")
    if layer.has_gaps and recipe.refuses_gaps:
        raise ModelError(
            f"{recipe.name}: it has {n}-grams whose first or last {n - 1} words have no count of their own, and a "
            "model file must list those too. Import the counts of the lower orders, or score with the store itself"
        )
