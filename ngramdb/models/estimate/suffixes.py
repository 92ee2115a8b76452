"""Link each n-gram to its *suffix*, which is the n-gram without its first word, in the layer below.

An n-gram's suffix may be anywhere in that layer, which may be on disk. So the n-grams are sorted by their suffixes, in
runs, and the layer is then visited a *part* at a time, together with the rows of each run that lead into that part.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ngramdb.counting.columns import Column, Room, SortedRuns, Values, narrowed, positions_in, spans
from ngramdb.models.estimate.counted import CountedLayer
from ngramdb.support.arrays import MISSING, Ints
from ngramdb.support.threads import parallel_map

_NONE = np.int64(MISSING)
_PARTS_IN_A_RUN = 4  # a part is searched many times, so it should stay in the CPU's cache


def link_suffixes(layer: CountedLayer, below: CountedLayer, has_layer_above: bool, room: Room) -> None:
    """This also adjusts the counts of the layer below.

    An adjusted count is the number of distinct words before an n-gram. So it is the raw count, less one for each time
    that such a word is repeated. A singleton repeats nothing, which is why it can be left out.
    """
    parts, below_suffixes = _parts_of(below.paths, room), below.suffixes
    assert below_suffixes is not None

    def suffix_paths(span: slice) -> tuple[Ints, Ints]:
        """The context of an n-gram's suffix is the suffix of its context. No n-gram has the path 0."""
        contexts, words = layer.contexts_and_words(span)
        return np.maximum(below_suffixes[contexts] << layer.bits | words, 0), narrowed(layer.counts[span] - 1)

    part_starts = below.paths[np.array([part.start for part in parts], np.int64)]
    runs = SortedRuns(suffix_paths, len(layer.paths), part_starts, room, np.int64)

    def link_part(number: int) -> Ints:
        part = parts[number]
        paths, raw = below.paths[part], below.counts[part]
        repeats = np.zeros(len(paths) + 1, np.int64)  # the last is for `MISSING`
        for span in runs.spans_in(number):
            positions = positions_in(paths, runs.keys[span])
            runs.keys[span] = positions
            np.add.at(repeats, positions, runs.values[span])
            if positions.min() == MISSING:
                layer.has_gaps = True
        return narrowed(np.maximum(raw - repeats[:-1], np.minimum(raw, 1)))

    below.adjusted = Column(room, np.int64, parallel_map(link_part, range(len(parts))))
    layer.by_suffix, below.suffixes = runs, None
    del runs.values
    if has_layer_above:
        layer.suffixes = _of_suffixes(runs, parts, lambda part: np.arange(part.start, part.stop, dtype=np.int64), _NONE)


def suffix_probabilities(layer: CountedLayer, below: Column, room: Room) -> Column:
    """For each n-gram, the value in `below` of its suffix, or NaN. This uses up the links."""
    runs, layer.by_suffix = layer.by_suffix, None
    assert runs
    return _of_suffixes(runs, _parts_of(below, room), below.__getitem__, np.float32(np.nan))


def _of_suffixes(runs: SortedRuns, parts: list[slice], read: Callable[[slice], Values], missing: Any) -> Column:
    """`read` gives the values of a part of the layer below. The keys of the runs are positions within the parts."""
    found = runs.filled(missing)

    def visit(number: int) -> None:
        values = np.append(read(parts[number]), missing)
        for span in runs.spans_in(number):
            found[span] = values.take(runs.keys[span])

    deque(parallel_map(visit, range(len(parts))), maxlen=0)
    return runs.unsorted(found)


def _parts_of(column: Column, room: Room) -> list[slice]:
    return spans(len(column), room.budget.run_rows // _PARTS_IN_A_RUN)
