"""Order candidate sentences by fluency, and perhaps by an outside score too."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, tee
from typing import NamedTuple

from ngramdb.errors import UsageError
from ngramdb.models.model import Model


class Candidate(NamedTuple):
    text: str
    outside: float = 0  # another system's score for it; higher is better
    group: str | None = None  # candidates compete with those next to them that have the same group


class Ranked(NamedTuple):
    group: str | None
    rank: int  # from 1
    text: str
    score: float
    log10_prob: float
    outside: float


def rerank(
    model: Model, candidates: Iterable[str | Candidate], weight: float = 1, length_power: float = 1
) -> Iterator[Ranked]:
    """Each group, best first, by log10 probability / tokens ** `length_power` + `weight` * the outside score."""
    if not (math.isfinite(weight) and 0 <= length_power <= 2):
        raise UsageError(f"the weight must be finite and the length power from 0 to 2, not {weight} and {length_power}")
    given = [candidates] if isinstance(candidates, str) else candidates
    mine, models = tee(Candidate(each) if isinstance(each, str) else Candidate(*each) for each in given)
    rows = (
        Ranked(group, 0, text, log10 / tokens**length_power + weight * outside, log10, outside)
        for (_, outside, group), (text, log10, tokens, _) in zip(mine, model.scores(each.text for each in models))
    )
    for _, group_rows in groupby(rows, lambda row: row.group):
        for rank, row in enumerate(sorted(group_rows, key=lambda row: -row.score), 1):
            yield row._replace(rank=rank)
