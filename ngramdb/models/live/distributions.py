"""The probabilities of all the next words in a store's model. A word's id is its place among the unigrams."""

from dataclasses import replace
from functools import partial

import numpy as np

from ngramdb.errors import ModelError
from ngramdb.models.live.snapshot import Snapshot
from ngramdb.models.sample import Context, Distribution, Distributions
from ngramdb.store.cache import Cache


def distributions_of(snapshot: Snapshot) -> Distributions:
    smoother = snapshot.smoother
    words, _ = snapshot.followers(())
    if not words:
        raise ModelError("the store's imported counts have no unigrams to choose from. Give --top-k")
    ids = snapshot.cache.get(distributions_of, lambda: {word: id_ for id_, word in enumerate(words)})
    distributions = Cache()

    def after(context: Context, longest: bool) -> Distribution:
        return distributions.get((context, longest), partial(read, context, longest))

    def read(context: Context, longest: bool) -> Distribution:
        level = replace(snapshot.levels(context)[-1], longest=longest)
        followers, counts = snapshot.followers(context)
        listed = np.array([ids.get(word, -1) for word in followers] if context else range(len(words)), np.int64)
        listed, counts = listed[listed >= 0], counts[listed >= 0]  # imported counts may lack a unigram
        shorter = after(context[1:], longest=False) if context else None
        step = smoother.weights(level.with_counts(counts))
        probabilities = step.over(shorter.of(listed) if shorter else smoother.floor)
        return Distribution(listed, probabilities, smoother.weights(level).backoff, shorter)

    return Distributions(words, lambda tokens: after(snapshot.context(tokens), longest=True))
