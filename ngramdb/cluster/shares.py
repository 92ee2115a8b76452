"""Divide files among workers: small ones in groups, and large plain ones by byte range."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ngramdb.batching import batched
from ngramdb.changes.jobs import Job
from ngramdb.settings import MEGABYTE

_SMALLEST, _LARGEST = MEGABYTE, 32 * MEGABYTE  # larger shares repeat fewer n-grams, but a worker holds one's counts
_SAMPLE = 4096


def shares(jobs: Sequence[Job], threads: int) -> list[list[Job]]:
    size = min(max(sum(job.size for job in jobs) // (2 * threads) + 1, _SMALLEST), _LARGEST)
    return list(batched((part for job in jobs for part in _ranges(job, size)), _length, size))


def _length(job: Job) -> int:
    return (job.file.stop or 0) - job.file.start


def _ranges(job: Job, size: int) -> Iterator[Job]:
    if job.size <= size or not _can_start_at_any_line(job):
        yield job
        return
    start = job.file.start
    with open(job.file.path, "rb") as file:
        while start < job.source.bytes:
            file.seek(start + size)
            while (line := file.readline(_SAMPLE)) and not line.endswith(b"\n"):
                pass
            stop = min(file.tell(), job.source.bytes)
            yield job._replace(file=replace(job.file, start=start, stop=stop, seeks=True))
            start = stop


def _can_start_at_any_line(job: Job) -> bool:
    reading = job.reading
    if reading.encoding != "utf-8" or reading.format not in ("text", "jsonl"):
        return False
    with open(job.file.path, "rb") as raw, job.file.open() as content:
        head = raw.read(16)
        is_plain_utf8 = head == content.read(16) and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return is_plain_utf8 and (reading.sentences == "line" or reading.format == "jsonl")


def glance(files: Sequence[tuple[str, int]]) -> list[str | None]:
    """A digest of both ends of each path's first so many bytes: enough to tell whether two machines see one file."""
    return [_glance(path, size) for path, size in files]


def _glance(path: str, size: int) -> str | None:
    try:
        with open(path, "rb") as file:
            head = file.read(min(size, _SAMPLE))
            file.seek(max(size - _SAMPLE, 0))
            return hashlib.sha256(head + file.read(min(size, _SAMPLE))).hexdigest()
    except OSError:
        return None


def sizes(jobs: Sequence[Job]) -> list[tuple[str, int]]:
    return [(job.file.path, os.path.getsize(job.file.path)) for job in jobs]
