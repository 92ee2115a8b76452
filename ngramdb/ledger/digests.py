"""Read files for their digests, by which a store knows them under any name and in any compression."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ngramdb.reading.compression import COMPRESSIONS
from ngramdb.reading.files import STDIN, File
from ngramdb.store.read.sources import Source

_HEAD_SIZES = tuple(4**power for power in range(2, 24))
"""A source's *head* is a digest of its start, up to the largest of these sizes that it reaches.

A file can only have grown from a source if it has the same digest at that size. So a few digests of each file rule out
nearly all sources, however many there are. Stores record heads, so these sizes must not change.
"""

_SETTLED_SECONDS = 2  # some file systems keep times this coarsely, so a newer file could change again unnoticed


class Part(NamedTuple):
    """The first `size` bytes of a file's decompressed content."""

    size: int
    digest: str
    last_line: int  # where its last line starts, which is `size` if it ends with a line end


@dataclass(eq=False)
class Survey:
    file: File  # which stops where the survey did, even if more has been appended since
    whole: Part
    heads: list[str]  # shortest first
    stamp: str  # what the file system said of the file before it was read
    twins: list["Survey"] = field(default_factory=list)  # other names of the same text

    @cached_property
    def path(self) -> str:
        return recorded_path(self.file)

    @property
    def head(self) -> str:
        return self.heads[-1] if self.heads else ""

    @property
    def identity(self) -> str:
        return self.stamp.partition(" ")[0]

    @property
    def is_compressed(self) -> bool:
        return self.file.path.lower().endswith(COMPRESSIONS)

    def compressed_twins(self) -> list[str]:
        """The digests of the twins that are not hard links. Once they are renamed, only the store can tell."""
        return [twin.whole.digest for twin in self.twins if twin.identity != self.identity]

    def starts_with(self, size: int, digest: str) -> bool:
        return size <= self.whole.size and part_of(self.file, size).digest == digest


def recorded_path(file: File) -> str:
    return file.path.encode(errors="backslashreplace").decode()  # a name need not be UTF-8


def stamp_text(file: File) -> str:
    """The file's identity, then its size and times. It is "" for a stream, or for a file that cannot be found."""
    if file.path == STDIN:
        return ""
    try:
        status = os.stat(file.path)
    except OSError:  # reading it will say what is wrong
        return ""
    return f"{status.st_dev}:{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Surveyor:
    def __init__(self, memory: int = 0) -> None:
        """It keeps the content of small files, up to `memory` bytes in all, since they will be read again."""
        self._room, self._started = memory, time.time_ns()

    def survey(self, file: File, known: Iterable[Source] = ()) -> Survey:
        """A file whose stamp is that of a `known` source has not changed since it was counted, and is not read."""
        stamp = stamp_text(file)
        for source in known:
            if stamp and stamp == source.stamp:
                whole = Part(source.bytes, source.digest, source.bytes)
                return Survey(replace(file, stop=whole.size), whole, [source.head], stamp)
        only_block = None

        def blocks() -> Iterator[bytes]:
            nonlocal only_block
            for offset, block in file.blocks():
                only_block = block if offset == 0 and len(block) <= self._room else None
                yield block

        *heads, whole = _parts(blocks(), _HEAD_SIZES)
        self._room -= len(only_block or b"")
        surveyed = replace(file, stop=whole.size, content=only_block or file.content)
        return Survey(surveyed, whole, [head.digest[:16] for head in heads], stamp)

    def lasting_stamp(self, survey: Survey) -> str:
        """The stamp to record. It is "" unless any later change to the file is sure to alter it."""
        changed = max(map(int, survey.stamp.split()[2:]), default=self._started)
        return survey.stamp if changed < self._started - _SETTLED_SECONDS * 10**9 else ""


def parts_of(file: File, sizes: Iterable[int]) -> list[Part]:
    """The file's first so many bytes, for each of the sizes, from one reading. The longest may come twice."""
    ascending = sorted(set(sizes))
    blocks = (block for _, block in replace(file, start=0, stop=ascending[-1], on_read=None).blocks())
    return list(_parts(blocks, ascending))


def part_of(file: File, size: int) -> Part:
    """The file's first `size` bytes, or all of it if it is shorter."""
    (part,) = _parts((block for _, block in replace(file, start=0, stop=size, on_read=None).blocks()), ())
    return part


def _parts(blocks: Iterable[bytes], ascending: Iterable[int]) -> Iterator[Part]:
    """Yield a part for each of the sizes that the content reaches, and lastly one for all of it."""
    digest, offset, last_line = hashlib.sha256(), 0, 0
    sizes = iter(ascending)
    wanted = next(sizes, None)

    def take(data: bytes) -> None:
        nonlocal offset, last_line
        digest.update(data)
        line_end = data.rfind(b"\n")
        if (line_end := max(line_end, data.rfind(b"\r", line_end + 1))) >= 0:
            last_line = offset + line_end + 1
        offset += len(data)

    for block in blocks:
        start = offset
        while wanted is not None and wanted <= start + len(block):
            take(block[offset - start : wanted - start])
            yield Part(offset, digest.hexdigest(), last_line)
            wanted = next(sizes, None)
        take(block[offset - start :])
    yield Part(offset, digest.hexdigest(), last_line)
