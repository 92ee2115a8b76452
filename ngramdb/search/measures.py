"""Measure how strongly two things go together.

Each measure takes arrays of shape (pairs,): `both` is how often the two occur together, and `first` and `second` are
how often each occurs at all. `total` is the number of observations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramdb.errors import UsageError
from ngramdb.support.arrays import Floats


def log_likelihood(both: Floats, first: Floats, second: Floats, total: float) -> Floats:
    """Dunning's G², over four cells: both, only the first, only the second, and neither.

    It is NaN where the two meet less often than they would by chance.
    """
    only_first, only_second, neither = first - both, second - both, total - first - second + both
    excess = (both * neither - only_first * only_second) / total  # each cell is this far from its expected count
    # For each cell: its count, that count less the expected one, and the expected one times `total`.
    cells = (
        (both, excess, first * second),
        (only_first, -excess, first * (total - second)),
        (only_second, -excess, (total - first) * second),
        (neither, excess, (total - first) * (total - second)),
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # `neither` is very near its expected count, hence log1p
        terms = [np.where(seen > 0, seen * np.log1p(gap * total / margins), 0) for seen, gap, margins in cells]
    return np.where(excess >= 0, np.maximum(2 * np.sum(terms, axis=0), 0), np.nan)


def pmi(both: Floats, first: Floats, second: Floats, total: float) -> Floats:
    return np.log2(both * total / (first * second))


def t_score(both: Floats, first: Floats, second: Floats, total: float) -> Floats:
    return (both - first * second / total) / np.sqrt(both)


def log_dice(both: Floats, first: Floats, second: Floats, total: float) -> Floats:
    return 14 + np.log2(2 * both / (first + second))


class Measure(NamedTuple):
    score: Callable[[Floats, Floats, Floats, float], Floats]
    min_count: int  # the default, which is higher where two words that were seen once would get the best score


MEASURES = {
    "log-likelihood": Measure(log_likelihood, 1),
    "pmi": Measure(pmi, 5),
    "t-score": Measure(t_score, 1),
    "logdice": Measure(log_dice, 5),
}


def measure_named(name: str) -> Measure:
    for known, measure in MEASURES.items():
        if known.replace("-", "") == name.lower().replace("-", "").replace("_", ""):
            return measure
    raise UsageError(f"there is no measure {name!r}. Choose one of {', '.join(MEASURES)}")
