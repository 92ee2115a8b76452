"""Spill segments to disk. Each keeps its own sorted words, so that nothing in memory grows with their number."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from ngramdb.counting.segments import Spillable
from ngramdb.counting.spill import Run, SpilledWords, SpillFile
from ngramdb.support.arrays import return_memory
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS, parallel_map


class SpilledSegment(NamedTuple):
    words: SpilledWords
    runs: list[list[Run]]  # `runs[thread][n - 1]` has the n-grams of order n that this thread counted

    def runs_of(self, n: int) -> list[Run]:
        return [by_order[n - 1] for by_order in self.runs if by_order[n - 1].size]


class SegmentWriter:
    def __init__(self, budget: Budget, open_file: Callable[[int], SpillFile] | None = None) -> None:
        """Each thread has a file, which `open_file` opens by its number. By default the files have no names."""
        self._file = cache(open_file or (lambda thread: SpillFile(budget.temp_dir)))

    def put_all(self, segments: Iterable[Spillable], order: int) -> list[SpilledSegment]:
        spilled = []
        for segment in segments:
            spilled.append(self._put(segment, order))
            del segment  # the next one needs its memory
            return_memory()
        return spilled

    def _put(self, segment: Spillable, order: int) -> SpilledSegment:
        parts = segment.parts(THREADS)

        def spill(thread: int) -> list[Run]:
            return [self._file(thread).write(parts[thread](n)) for n in range(1, order + 1)]

        runs = list(parallel_map(spill, range(len(parts))))
        return SpilledSegment(self._file(0).write_words(segment.words), runs)
