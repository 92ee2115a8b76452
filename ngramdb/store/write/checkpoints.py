"""Let a long ingest resume, by keeping the counts of the files that it has finished on disk until it commits.

The counts lie in hidden spill files in the temporary folder. The file `NAME-runs`, beside the store, is their index.
Its first line says where they are, and each further line lists one finished group of jobs and its segments. A job is
known by its content and by how it is read, so whatever is found there is still right, however the store has changed.

Each line has a checksum, and so have the bytes that it lists. A group that fails either is simply counted again.
"""

import glob
import json
import os
import secrets
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

from ngramdb.counting.segments import Spillable
from ngramdb.counting.spill import Run, SpilledWords, SpillFile, count_layout
from ngramdb.counting.spilled_segments import SpilledSegment, spill_segments
from ngramdb.errors import disk_errors
from ngramdb.reading.text_digest import TextDigest
from ngramdb.store.connect import side_file
from ngramdb.support.budget import Budget
from ngramdb.support.syncing import sync_descriptor
from ngramdb.support.threads import THREADS, parallel_map
from ngramdb.support.windows import delete


class Checkpoints:
    """The caller holds the store's lock."""

    def __init__(self, store: Path, budget: Budget) -> None:
        self._index = side_file(store, "runs")
        place, self._groups = _read_index(self._index)
        if not place or not all(path.is_file() for path in _spill_files(store, place)):
            remove_checkpoints(store)
            place, self._groups = _new_place(store, budget.temp_dir), []
            self._append(place)
        self._files = [SpillFile(budget.temp_dir, path) for path in _spill_files(store, place)]

    def close(self) -> None:
        """Windows cannot delete the files while they are open."""
        for file in self._files:
            file.close()

    def resume(self, jobs: Iterable[str]) -> tuple[dict[int, int], list[SpilledSegment]]:
        """The text digests, by position, of the jobs in the groups that an earlier run finished. Then its segments."""
        positions = defaultdict(list)  # equal files are equal jobs
        for position, job in enumerate(jobs if self._groups else ()):
            positions[job].append(position)
        finished: dict[int, int] = {}
        segments: list[SpilledSegment] = []
        for group in self._groups:
            is_wanted = all(len(positions[job]) >= copies for job, copies in Counter(group["jobs"]).items())
            if is_wanted and self._checksums(group["spans"]) == group["checksums"]:
                finished |= {positions[job].pop(): digest for job, digest in zip(group["jobs"], group["digests"])}
                segments += map(self._segment, group["segments"])
        return finished, segments

    def save(
        self, jobs: Sequence[tuple[str, TextDigest]], segments: Iterable[Spillable], order: int
    ) -> list[SpilledSegment]:
        """Spill the segments of a group of jobs, and record them."""
        starts = [file.size() for file in self._files]
        spilled = spill_segments(segments, order, self._files)
        for file in self._files:
            file.sync()  # first, so that even after a power cut the index names nothing that is missing
        spans = [(start, file.size()) for start, file in zip(starts, self._files)]
        described = list(map(_described, spilled))
        counted = {"jobs": [key for key, _ in jobs], "digests": [text.value for _, text in jobs]}
        self._append(counted | {"segments": described, "spans": spans, "checksums": self._checksums(spans)})
        return spilled

    def _checksums(self, spans: Sequence[tuple[int, int]]) -> list[int]:
        """`spans` has a range of bytes for each file."""
        return list(parallel_map(lambda thread: self._files[thread].checksum(*spans[thread]), range(THREADS)))

    def _segment(self, described: dict[str, Any]) -> SpilledSegment:
        runs = [
            [Run(file, offset, size, count_layout(n)) for n, (offset, size) in enumerate(by_order, 1)]
            for file, by_order in zip(self._files, described["runs"])
        ]
        return SpilledSegment(SpilledWords(self._files[0], *described["words"]), runs)

    def _append(self, line: dict[str, Any]) -> None:
        with disk_errors(self._index):
            self._index.touch(0o600)
            with self._index.open("ab") as index:
                index.write(b"\n" + _with_checksum(json.dumps(line).encode()))  # the line before may be cut short
                index.flush()
                sync_descriptor(index.fileno())


def _described(segment: SpilledSegment) -> dict[str, Any]:
    runs = [[(run.offset, run.size) for run in by_order] for by_order in segment.runs]
    return {"words": segment.words[1:], "runs": runs}


def _with_checksum(text: bytes) -> bytes:
    return b"%d %s" % (zlib.crc32(text), text)


def _read_index(index: Path) -> tuple[dict[str, str] | None, list[Any]]:
    """Where the spill files are, and the groups. Damaged lines are left out."""
    with disk_errors(index):
        lines = index.read_bytes().splitlines() if index.exists() else []
    sound = [json.loads(text) for line in lines if (text := line.partition(b" ")[2]) and line == _with_checksum(text)]
    if not sound or "folder" not in sound[0]:
        return None, []
    return sound[0], [line for line in sound if "digests" in line]


def _new_place(store: Path, folder: Path) -> dict[str, str]:
    """The id starts with a hash of the store's path, by which its files can be found even if their index is lost."""
    start = f"{zlib.crc32(os.fsencode(store)):08x}"
    with disk_errors(folder):
        for lost in folder.glob(f".{glob.escape(store.name)}-{start}*"):
            delete(lost)
    return {"folder": str(folder), "id": start + secrets.token_hex(12)}


def _spill_files(store: Path, place: dict[str, str]) -> list[Path]:
    return [Path(place["folder"], f".{store.name}-{UUID(place['id']).hex}-{thread}") for thread in range(THREADS)]


def remove_checkpoints(store: Path, keep_finished: bool = False) -> None:
    """With `keep_finished`, they stay if a rerun could gain anything from them."""
    index = side_file(store, "runs")
    place, groups = _read_index(index)
    if keep_finished and groups:
        return
    with disk_errors(index):
        for path in (*(_spill_files(store, place) if place else ()), index):
            delete(path)
