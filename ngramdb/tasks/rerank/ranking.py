"""Order candidate sentences by fluency, and perhaps by an outside score too."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ngramdb.errors import UsageError
from ngramdb.models.live.model import LiveModel
from ngramdb.support.batching import batched
from ngramdb.tasks.rerank.word_classes import WordClasses

_BATCH_CHARACTERS = 2**21


class Candidate(NamedTuple):
    text: str | list[str]
    outside: float = 0  # another system's score for it; higher is better
    group: str | None = None  # it competes with the candidates next to it that have the same group


class Ranked(NamedTuple):
    group: str | None
    rank: int  # from 1
    text: str
    score: float
    log10_prob: float
    outside: float


def rerank(
    model: LiveModel, candidates: Iterable[Iterable[Any]], weight: float, class_weight: float, length_power: float
) -> Iterator[Ranked]:
    """Yield each group in turn, best first. With the affinity from `WordClasses`, a candidate's score is

    (log10 probability + class_weight * affinity) / tokens ** length_power + weight * outside score
    """
    if not (math.isfinite(weight) and math.isfinite(class_weight) and 0 <= length_power <= 2):
        raise UsageError("the weights must be finite numbers, and the length power from 0 to 2")

    def unranked(batch: list[Candidate]) -> Iterator[Ranked]:
        texts, affinities = [candidate.text for candidate in batch], [0.0] * len(batch)
        if class_weight:  # The classes are slow to make.
            affinities = model.cache().get(WordClasses, lambda: WordClasses(model.store)).affinities(texts).tolist()
        for (_, outside, group), (text, log10, tokens, _), affinity in zip(batch, model.scores(texts), affinities):
            fluency = (log10 + class_weight * affinity) / tokens**length_power
            yield Ranked(group, 0, text, fluency + weight * outside, log10, outside)

    given = [candidates] if isinstance(candidates, str) else candidates
    batches = batched(map(_candidate, given), lambda candidate: len(candidate.text), _BATCH_CHARACTERS)
    rows = (row for batch in batches for row in unranked(batch))
    for _, group in groupby(rows, lambda row: row.group):
        for rank, row in enumerate(sorted(group, key=lambda row: -row.score), 1):
            yield row._replace(rank=rank)


def _candidate(given: Iterable[Any]) -> Candidate:
    """Accept a text, a list of tokens, or a tuple of the fields of `Candidate`."""
    if isinstance(given, str):
        return Candidate(given)
    parts: list[Any] = list(given)
    return Candidate(parts) if all(isinstance(part, str) for part in parts) else Candidate(*parts)
