"""Rows of unequal length, kept end to end in one array."""

import numpy as np

from ngramdb.arrays import Floats, Ints, first_of_each


def edges_of(sizes: Ints | list[int]) -> Ints:
    """Where each row starts, and where the last one ends."""
    edges = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=edges[1:])
    return edges


def spread(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """For each position in each range: which range it is in, and the position."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(sizes))[owners]


def group_sums(groups: Ints, values: Floats | Ints, least: int = 0) -> Floats:
    """The sum of each group's values, by the group's number, for at least so many groups."""
    return np.bincount(groups, values, least).astype(float, copy=False)


def group_maxima(groups: Ints, values: Floats) -> Floats:
    """The greatest value in each group, by the group's number."""
    maxima = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(maxima, groups, values)
    return maxima


def top_of_each(groups: Ints, values: Floats, k: int) -> Ints:
    """The positions of each group's k greatest values, by group and then by falling value."""
    ranked = np.lexsort((-values, groups))
    places = np.arange(len(ranked))
    return ranked[places - np.maximum.accumulate(places * first_of_each(groups[ranked])) < k]
