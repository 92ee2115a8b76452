"""Let a long ingest resume, by keeping the counts of the files that it has finished on disk until it commits.

The counts lie in hidden spill files in the temporary folder. The file `NAME-runs`, beside the store, is their index.
Its first line says where they are, and each further line lists one finished group of jobs and its segments. A job is
known by its content and by how it is read, so whatever is found there is still right, however the store has changed.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from ngramdb.counting.shelf import Shelf, SpilledSegment
from ngramdb.counting.spill import Run, SpilledWords, SpillFile, count_layout
from ngramdb.errors import disk_errors
from ngramdb.store.connect import side_file
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS


class Checkpoints:
    """The caller holds the store's lock."""

    def __init__(self, store: Path, budget: Budget) -> None:
        self._index = side_file(store, "runs")
        place, *self._groups = _read_index(self._index) or [None]
        if not place or not all(path.is_file() for path in _spill_files(store, place)):
            remove_checkpoints(store)
            place, self._groups = {"folder": str(budget.temp_dir), "id": uuid4().hex}, []
            self._append(place)
        self._files = [SpillFile(budget.temp_dir, path) for path in _spill_files(store, place)]
        self.shelf = Shelf(budget, self._files.__getitem__)

    def resume(self, jobs: Sequence[str]) -> tuple[set[int], list[SpilledSegment]]:
        """The positions of the jobs that an earlier run finished, in whole groups, and their segments."""
        positions = defaultdict(list)  # equal files are equal jobs
        for position, job in enumerate(jobs):
            positions[job].append(position)
        finished: set[int] = set()
        segments: list[SpilledSegment] = []
        for group in self._groups:
            if all(len(positions[job]) >= copies for job, copies in Counter(group["jobs"]).items()):
                finished.update(positions[job].pop() for job in group["jobs"])
                segments += map(self._segment, group["segments"])
        return finished, segments

    def save(self, jobs: Sequence[str], segments: Sequence[SpilledSegment]) -> None:
        for file in self._files:
            file.sync()  # first, so that even after a power cut the index names nothing that is missing
        self._append({"jobs": jobs, "segments": list(map(_described, segments))})

    def _segment(self, described: dict[str, Any]) -> SpilledSegment:
        runs = [
            [Run(file, offset, size, count_layout(n)) for n, (offset, size) in enumerate(by_order, 1)]
            for file, by_order in zip(self._files, described["runs"])
        ]
        return SpilledSegment(SpilledWords(self._files[0], *described["words"]), runs)

    def _append(self, line: dict[str, Any]) -> None:
        with disk_errors(self._index):
            self._index.touch(0o600)
            with self._index.open("a", encoding="ascii") as index:
                index.write(f"\n{json.dumps(line)}")  # the line before may have been cut short
                index.flush()
                os.fsync(index.fileno())


def _described(segment: SpilledSegment) -> dict[str, Any]:
    runs = [[(run.offset, run.size) for run in by_order] for by_order in segment.runs]
    return {"words": segment.words[1:], "runs": runs}


def _read_index(index: Path) -> list[Any]:
    def whole_lines() -> Iterator[Any]:
        for line in index.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)

    with disk_errors(index):
        return list(whole_lines()) if index.exists() else []


def _spill_files(store: Path, place: dict[str, str]) -> list[Path]:
    return [Path(place["folder"], f".{store.name}-{UUID(place['id']).hex}-{thread}") for thread in range(THREADS)]


def remove_checkpoints(store: Path, keep_finished: bool = False) -> None:
    """With `keep_finished`, they stay if a rerun could gain anything from them."""
    index = side_file(store, "runs")
    lines = _read_index(index)
    if keep_finished and len(lines) > 1:
        return
    with disk_errors(index):
        for path in (*(_spill_files(store, lines[0]) if lines else ()), index):
            path.unlink(missing_ok=True)
