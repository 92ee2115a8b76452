"""The probabilities of all the next words in a store's model. A word's id is its place in `words_of`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ngramdb.errors import ModelError
from ngramdb.models.live.snapshot import Snapshot
from ngramdb.models.sample import Context, Distribution, Distributions, Draw, Urn
from ngramdb.models.smoothing import Level
from ngramdb.store.cache import Cache
from ngramdb.support.arrays import Strings, strings
from ngramdb.tokens.markers import MARKERS


def words_of(snapshot: Snapshot) -> Strings:
    def read() -> Strings:
        if not (words := snapshot.followers(())[0]):
            raise ModelError("the store's imported counts have no unigrams, so it cannot list its words. Import those")
        return strings(sorted([*words, *set(MARKERS).difference(words)]))

    return snapshot.cache.get(words_of, read)


def distributions_of(snapshot: Snapshot, words: list[str]) -> Distributions:
    smoother = snapshot.smoother
    ids = snapshot.cache.get(distributions_of, lambda: {word: id_ for id_, word in enumerate(words)})

    def after(context: Context, longest: bool) -> Distribution:
        return snapshot.cache.get((smoother, context, longest), partial(read, context, longest))

    def read(context: Context, longest: bool) -> Distribution:
        level = replace(snapshot.levels(context)[-1], longest=longest)
        followers, counts = snapshot.followers(context)
        listed = np.array([ids.get(word, -1) for word in followers], np.int64)
        listed, counts = listed[listed >= 0], counts[listed >= 0]  # imported counts may lack a unigram
        if not context:  # a marker that was never counted is listed too
            all_counts = np.zeros(len(words), np.int64)
            all_counts[listed] = counts
            listed, counts = np.arange(len(words), dtype=np.int64), all_counts
        shorter = after(context[1:], longest=False) if context else None
        step = smoother.weights(level.with_counts(counts))
        probabilities = step.over(shorter.of(listed) if shorter else smoother.floor)
        return Distribution(listed, probabilities, smoother.weights(level).backoff, shorter)

    return Distributions(words, lambda tokens: after(snapshot.context(tokens), longest=True))


def by_shares(snapshot: Snapshot) -> Draw:
    """Draw as `among_all` does at a temperature of 1, but several times as fast, by reading fewer followers.

    Each context keeps part of the probability for its own followers, and its summary tells how much it passes on to the
    shorter one. So only the followers of the context that keeps the draw need to be read.
    """
    smoother, urns = snapshot.smoother, Cache()

    def followers(context: Context, level: Level) -> tuple[list[str], Urn]:
        words, counts = snapshot.followers(context)
        return words, Urn.of(smoother.weights(level.with_counts(counts)).own, 1)

    def draw(tokens: Sequence[str], random: np.random.Generator) -> str | None:
        context = snapshot.context(tokens)
        for start, level in enumerate(reversed(snapshot.levels(context))):
            if random.random() >= smoother.weights(level).backoff:
                words, urn = urns.get((context[start:], start == 0), partial(followers, context[start:], level))
                return words[urn.pick(random)] if words else None
        words, _ = snapshot.followers(())  # every word has the same floor, and so has <unk>, which is never drawn
        place = int(random.integers(smoother.corpus.vocabulary))
        return words[place] if place < len(words) else draw(tokens, random)

    return draw
