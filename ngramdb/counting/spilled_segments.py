"""Spill segments to disk. Each keeps its own sorted words, so that nothing in memory grows with their number."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ngramdb.counting.segments import Spillable
from ngramdb.counting.spill import Run, SpilledWords, SpillFile
from ngramdb.support.arrays import return_memory
from ngramdb.support.threads import parallel_map


class SpilledSegment(NamedTuple):
    words: SpilledWords
    runs: list[list[Run]]  # `runs[thread][n - 1]` has the n-grams of order n that this thread counted

    def runs_of(self, n: int) -> list[Run]:
        return [by_order[n - 1] for by_order in self.runs if by_order[n - 1].size]


def spill_segments(segments: Iterable[Spillable], order: int, files: Sequence[SpillFile]) -> list[SpilledSegment]:
    """A thread for each file counts a part of each segment."""

    def spill(segment: Spillable, thread: int) -> list[Run]:
        part = slice(thread, None, len(files))
        return [files[thread].write_run(segment.rows(n, part)) for n in range(1, order + 1)]

    spilled = []
    for segment in segments:
        runs = list(parallel_map(partial(spill, segment), range(len(files))))
        spilled.append(SpilledSegment(files[0].write_words(segment.words), runs))
        del segment  # the next one needs its memory
        return_memory()
    return spilled
