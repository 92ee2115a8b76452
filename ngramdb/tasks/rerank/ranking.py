"""Order candidate sentences by fluency, and perhaps by an outside score too."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ngramdb.batching import batched
from ngramdb.errors import UsageError
from ngramdb.models.model import Model
from ngramdb.tasks.rerank.word_classes import WordClasses
from ngramdb.text.tokenizers import Sentence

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


class ScoreFormula(NamedTuple):
    """A score is (log10 probability + `classes` * affinity) / tokens ** `length_power` + `outside` * outside score."""

    outside: float
    classes: float
    length_power: float


def rerank(
    model: Model, classes: Callable[[], WordClasses], candidates: Iterable[Sentence | Candidate], weights: ScoreFormula
) -> Iterator[Ranked]:
    """Each group in turn, best first."""
    if not (all(map(math.isfinite, weights)) and 0 <= weights.length_power <= 2):
        raise UsageError("the weights must be finite numbers, and the length power from 0 to 2")
    given = [candidates] if isinstance(candidates, str) else candidates
    batches = batched(map(_candidate, given), lambda candidate: len(candidate.text), _BATCH_CHARACTERS)
    rows = (row for batch in batches for row in _scored(model, classes, batch, weights))
    for _, group in groupby(rows, lambda row: row.group):
        for rank, row in enumerate(sorted(group, key=lambda row: -row.score), 1):
            yield row._replace(rank=rank)


def _candidate(given: Iterable[Any]) -> Candidate:
    if isinstance(given, str):
        return Candidate(given)
    parts: list[Any] = list(given)
    return Candidate(parts) if all(isinstance(part, str) for part in parts) else Candidate(*parts)


def _scored(
    model: Model, classes: Callable[[], WordClasses], batch: list[Candidate], weights: ScoreFormula
) -> Iterator[Ranked]:
    texts = [candidate.text for candidate in batch]
    affinities = classes().affinities(texts).tolist() if weights.classes else [0] * len(texts)
    for (_, outside, group), (text, log10, tokens, _), affinity in zip(batch, model.scores(texts), affinities):
        fluency = (log10 + weights.classes * affinity) / tokens**weights.length_power
        yield Ranked(group, 0, text, fluency + weights.outside * outside, log10, outside)
