"""Order candidate sentences by fluency, and perhaps by an outside score too."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ngramdb.errors import UsageError
from ngramdb.models.model import Model
from ngramdb.support.batching import batched
from ngramdb.tasks.rerank.word_classes import WordClasses
from ngramdb.tokens.tokenizers import Sentence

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
    """The settings in the formula for a candidate's score:

        (log10 probability + class_weight * affinity) / tokens ** length_power + outside_weight * outside score

    The affinity comes from `WordClasses`.
    """

    outside_weight: float
    class_weight: float
    length_power: float


def rerank(
    model: Model, classes: Callable[[], WordClasses], candidates: Iterable[Sentence | Candidate], formula: ScoreFormula
) -> Iterator[Ranked]:
    """Yield each group in turn, best first. Word classes are slow to make, so `classes` is called only if needed."""
    if not (all(map(math.isfinite, formula)) and 0 <= formula.length_power <= 2):
        raise UsageError("the weights must be finite numbers, and the length power from 0 to 2")
    given = [candidates] if isinstance(candidates, str) else candidates
    batches = batched(map(_candidate, given), lambda candidate: len(candidate.text), _BATCH_CHARACTERS)
    rows = (row for batch in batches for row in _scored(model, classes, batch, formula))
    for _, group in groupby(rows, lambda row: row.group):
        for rank, row in enumerate(sorted(group, key=lambda row: -row.score), 1):
            yield row._replace(rank=rank)


def _candidate(given: Iterable[Any]) -> Candidate:
    """Accept a text, a list of tokens, or a tuple of the fields of `Candidate`."""
    if isinstance(given, str):
        return Candidate(given)
    parts: list[Any] = list(given)
    return Candidate(parts) if all(isinstance(part, str) for part in parts) else Candidate(*parts)


def _scored(
    model: Model, classes: Callable[[], WordClasses], batch: list[Candidate], formula: ScoreFormula
) -> Iterator[Ranked]:
    """Score the candidates in their given order. Their ranks are left at 0."""
    texts = [candidate.text for candidate in batch]
    affinities = classes().affinities(texts).tolist() if formula.class_weight else [0] * len(texts)
    for (_, outside, group), (text, log10, tokens, _), affinity in zip(batch, model.scores(texts), affinities):
        fluency = (log10 + formula.class_weight * affinity) / tokens**formula.length_power
        yield Ranked(group, 0, text, fluency + formula.outside_weight * outside, log10, outside)
