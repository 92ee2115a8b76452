"""Divide files among workers: small ones in groups, and large plain ones by byte range."""

import hashlib
import os
from collections.abc import Iterator, Sequence

from ngramdb.ledger.jobs import Job
from ngramdb.settings import MEGABYTE
from ngramdb.support.batching import batched

_SMALLEST = MEGABYTE  # the least text in an assignment, since many small ones leave more to sum
_LINE_SEARCH_BYTES = 4096  # read at a time, in looking for the end of a line
_END_BYTES = 4096  # digested at each end of a file


def assign(jobs: Sequence[Job], threads: int, most_bytes: int) -> list[list[Job]]:
    """The assignments, in the order of the text. The aim is two for each of the cluster's threads."""
    size = min(max(sum(job.size for job in jobs) // (2 * threads) + 1, _SMALLEST), most_bytes)
    return list(batched((span for job in jobs for span in _byte_ranges(job, size)), _length, size))


def _length(job: Job) -> int:
    return (job.file.stop or 0) - job.file.start


def _byte_ranges(job: Job, size: int) -> Iterator[Job]:
    """Cut a job at the first line end after every `size` bytes, if its file can be read that way."""
    if job.size <= size or not _can_start_at_any_line(job):
        yield job
        return
    start = job.file.start
    with open(job.file.path, "rb") as file:
        while start < job.source.bytes:
            file.seek(start + size)
            while (line := file.readline(_LINE_SEARCH_BYTES)) and not line.endswith(b"\n"):
                pass
            stop = min(file.tell(), job.source.bytes)
            yield job._replace(file=job.file._replace(start=start, stop=stop, seeks=True))
            start = stop


def _can_start_at_any_line(job: Job) -> bool:
    """Whether the file is uncompressed UTF-8, in which no sentence or record spans two lines."""
    reading = job.reading
    if reading.encoding != "utf-8" or reading.format not in ("text", "jsonl"):
        return False
    with open(job.file.path, "rb") as raw, job.file.open() as content:
        first_bytes = raw.read(16)
        is_plain_utf8 = first_bytes == content.read(16) and not first_bytes.startswith((b"\xff\xfe", b"\xfe\xff"))
    return is_plain_utf8 and (reading.sentences == "line" or reading.format == "jsonl")


def digest_ends(files: Sequence[tuple[str, int]]) -> list[str | None]:
    """A digest of both ends of each (path, size), or None for a file that cannot be read.

    That is enough to tell whether two machines see the same file. Bytes past `size` are ignored, since a file may grow.
    """
    return [_digest_ends(path, size) for path, size in files]


def _digest_ends(path: str, size: int) -> str | None:
    try:
        with open(path, "rb") as file:
            first_bytes = file.read(min(size, _END_BYTES))
            file.seek(max(size - _END_BYTES, 0))
            return hashlib.sha256(first_bytes + file.read(min(size, _END_BYTES))).hexdigest()
    except OSError:
        return None


def sizes(jobs: Sequence[Job]) -> list[tuple[str, int]]:
    return [(job.file.path, os.path.getsize(job.file.path)) for job in jobs]
