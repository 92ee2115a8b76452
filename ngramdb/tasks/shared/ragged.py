"""Rows of unequal length that are kept end to end in one array, and the greatest values by group.

A `groups` array gives the group of each value, as a number from 0. It need not be sorted.
"""

import numpy as np

from ngramdb.support.arrays import Floats, Ints, first_of_each


def edges_of(sizes: Ints | list[int]) -> Ints:
    """Return where each row starts, and where the last one ends. The sizes [2, 0, 3] give [0, 2, 2, 5]."""
    edges = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=edges[1:])
    return edges


def spread(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """List the members of many ranges, in order. Return which range each is from, and the members themselves.

    The starts [5, 20] and the stops [7, 23] give [0, 0, 1, 1, 1] and [5, 6, 20, 21, 22].
    """
    sizes = stops - starts
    ranges = np.repeat(np.arange(len(sizes), dtype=np.int64), sizes)
    shifts = stops - np.cumsum(sizes, dtype=np.int64)  # from a member's index in the result to its value
    return ranges, np.arange(len(ranges), dtype=np.int64) + shifts[ranges]


def group_maxima(groups: Ints, values: Floats) -> Floats:
    """Return the greatest of each group's values, indexed by group. An empty group gives minus infinity."""
    maxima = np.full(groups.max(initial=-1) + 1, -np.inf, float)
    np.maximum.at(maxima, groups, values)
    return maxima


def top_of_each(groups: Ints, values: Floats, k: int) -> Ints:
    """Return the indexes of each group's k greatest values, sorted by group and then by falling value."""
    ranked = np.lexsort((-values, groups))
    places = np.arange(len(ranked), dtype=np.int64)
    group_starts = np.maximum.accumulate(places * first_of_each(groups[ranked]))
    return ranked[places - group_starts < k]
