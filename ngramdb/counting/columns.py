"""Long arrays that lie in memory as far as there is room, and beyond that in temporary files.

They are never read at random. Work that would need that first puts its rows into `SortedRuns`.
"""

import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramdb.counting.packing import sort_with_origins
from ngramdb.counting.spill import SpillFile
from ngramdb.support.arrays import MISSING, Ints
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map

Values = NDArray[Any]


class Room:
    """The memory that some columns share."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self._free = budget, budget.columns
        self._lock = threading.RLock()  # the garbage collector may free an array while this thread holds it

    def reserve(self, values: Values) -> bool:
        """Whether the array may stay in memory. If so, it takes up room for as long as it exists."""
        with self._lock:
            if fits := values.nbytes <= self._free:
                self._free -= values.nbytes
                weakref.finalize(values, self._release, values.nbytes)
            return fits

    def _release(self, size: int) -> None:
        with self._lock:
            self._free += size


class _OnDisk(NamedTuple):
    offset: int  # in bytes
    dtype: np.dtype[Any]


class Column:
    """One thread appends its pieces. Then several may use it, by slices or by positions that ascend."""

    def __init__(self, room: Room, dtype: Any, pieces: Iterable[Values] = ()) -> None:
        self._room, self.dtype, self._lock = room, np.dtype(dtype), threading.Lock()
        self._pieces: list[Values | _OnDisk] = []
        self._edges = [0]  # where each piece starts, and then the length
        self._last_positions: list[int] = []
        self._last_values: list[Any] = []
        for piece in pieces:
            self.append(piece)

    def __len__(self) -> int:
        return self._edges[-1]

    @cached_property
    def _spill(self) -> SpillFile:
        return SpillFile(self._room.budget.temp_dir)

    def append(self, values: Values) -> None:
        """The values may be of a narrower type than the column, which saves room."""
        if not len(values):
            return
        values = np.require(values, requirements=["CONTIGUOUS", "OWNDATA"])  # a view would keep all of its base alive
        self._edges.append(len(self) + len(values))
        self._last_positions.append(len(self) - 1)
        self._last_values.append(values.item(-1))
        if self._room.reserve(values):
            self._pieces.append(values)
        else:
            self._pieces.append(_OnDisk(self._spill.size(), values.dtype))
            self._spill.append(values.data)

    def __getitem__(self, which: slice | Ints) -> Values:
        if isinstance(which, slice):
            start, stop, _ = which.indices(len(self))
            numbers = range(bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop))
            parts = [self._read(number, start, stop) for number in numbers]
        else:
            parts = []
            for number, positions in _by_piece(which, self._last_positions):
                parts.append(self._read(number, positions[0], positions[-1] + 1).take(positions - positions[0]))
        if len(parts) == 1:
            return parts[0].astype(self.dtype, copy=False)
        return np.concatenate([np.zeros(0, self.dtype), *parts], dtype=self.dtype)

    def _read(self, number: int, start: int, stop: int) -> Values:
        """What one piece has of the rows from `start` to `stop`."""
        piece, first = self._pieces[number], self._edges[number]
        start, stop = max(int(start) - first, 0), min(int(stop), self._edges[number + 1]) - first
        if not isinstance(piece, _OnDisk):
            return piece[start:stop]
        with self._lock:
            return self._spill.read(piece.offset + start * piece.dtype.itemsize, stop - start, piece.dtype)

    def __setitem__(self, span: slice, values: Values) -> None:
        """The span must lie within one piece."""
        number = bisect_right(self._edges, span.start) - 1
        piece, start = self._pieces[number], span.start - self._edges[number]
        if not isinstance(piece, _OnDisk):
            piece[start : start + len(values)] = values
            return
        with self._lock:
            self._spill.overwrite(piece.offset + start * piece.dtype.itemsize, values.astype(piece.dtype).data)

    def find(self, wanted: Ints) -> Ints:
        """In a sorted column, the position of each value, or `MISSING`. Those that are not negative must ascend."""
        found, done = np.full(len(wanted), MISSING, np.int64), 0
        for number, some in _by_piece(np.maximum.accumulate(wanted), self._last_values):
            span, first = slice(done, done + len(some)), self._edges[number]
            found[span] = positions_in(self._read(number, first, len(self)), wanted[span], first)
            done = span.stop
        return found


def _by_piece(ascending: Ints, greatest: Sequence[Any]) -> Iterator[tuple[int, Ints]]:
    """Share values out among pieces, given the greatest for each. Yield the number and share of those that get any."""
    while len(ascending) and (number := bisect_left(greatest, ascending[0])) < len(greatest):
        size = ascending.searchsorted(greatest[number], "right")
        yield number, ascending[:size]
        ascending = ascending[size:]


def positions_in(ordered: Ints, wanted: Ints, first: int = 0) -> Ints:
    """The position of each wanted value, counted from `first`, or `MISSING`. It is fastest if they ascend."""
    positions = ordered.searchsorted(wanted)
    return np.where(ordered.take(positions, mode="clip") == wanted, positions + first, MISSING)


def narrowed(counts: Ints) -> Ints:
    """Counts in the smallest type that holds them."""
    kind = np.min_scalar_type(counts.max(initial=0))
    return counts.astype(kind) if kind.itemsize < counts.itemsize else counts


class SortedRuns:
    """Rows that are sorted by a key, a run at a time, so that those in one range of keys can be visited together.

    A run takes the same span of each column here as its rows did when they came. With runs of 3 rows, and a range that
    starts at the key 5:

        keys as they came   7 2 9 | 6 1 3
        `keys`              2 7 9 | 1 3 6
        their origins       1 0 2 | 1 2 0
        range               0 1 1 | 0 0 1
    """

    def __init__(
        self, rows: Callable[[slice], tuple[Ints, Values]], size: int, range_starts: Ints, room: Room, dtype: Any
    ) -> None:
        """`rows(span)` gives those rows' keys, which are not negative, and a value of the type `dtype` for each."""
        self._room, self._runs = room, spans(size, room.budget.run_rows)
        self.keys, self.values, self._origins = Column(room, np.int64), Column(room, dtype), Column(room, np.uint32)
        self._cuts = np.empty((len(self._runs), len(range_starts) + 1), np.int64)  # where each run enters each range

        def sort(run: slice) -> tuple[Ints, Ints, Values]:
            keys, values = rows(run)
            origins, keys = sort_with_origins(keys)
            return origins, keys, values.take(origins)

        for cuts, run, (origins, keys, values) in zip(self._cuts, self._runs, parallel_map(sort, self._runs)):
            cuts[1:-1], cuts[0], cuts[-1] = run.start + keys.searchsorted(range_starts[1:]), run.start, run.stop
            self._origins.append(origins)
            self.keys.append(keys)
            self.values.append(values)

    def spans_in(self, number: int) -> list[slice]:
        """Where the rows of one range are."""
        return [slice(start, stop) for start, stop in self._cuts[:, number : number + 2].tolist() if start < stop]

    def in_range(self, column: Column, number: int) -> Values:
        return np.concatenate([column[:0], *(column[span] for span in self.spans_in(number))])

    def filled(self, value: np.generic) -> Column:
        """A column for a result for each row, which can then be set span by span."""
        pieces = (np.full(run.stop - run.start, value, value.dtype) for run in self._runs)
        return Column(self._room, value.dtype, pieces)

    def unsorted(self, column: Column) -> Column:
        """Such a column, with its rows in the order in which they came."""

        def unsort(run: slice) -> Values:
            values = np.empty(run.stop - run.start, column.dtype)
            values[self._origins[run]] = column[run]
            return values

        return Column(self._room, column.dtype, parallel_map(unsort, self._runs))


def spans(size: int, rows: int | None = None) -> list[slice]:
    """Cut so many rows into spans, by default as long as a block."""
    return [slice(*edges) for edges in pairwise([*range(0, size, rows or Budget.block_rows), size])]
