"""Read files for their digests, by which a store knows them under any name and in any compression."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ngramdb.errors import Faults
from ngramdb.reading.compression import COMPRESSIONS
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.options import ReadOptions
from ngramdb.store.read.sources import Source
from ngramdb.support.stamps import stamp_of

_HEAD_SIZES = tuple(4**power for power in range(2, 24))
"""A source's *head* is a digest of its start, up to the largest of these sizes that it reaches.

A file can only have grown from a source if it has the same digest at that size. So a few digests of each file rule out
nearly all sources, however many there are. Stores record heads, so these sizes must not change.
"""

_SETTLED_SECONDS = 2  # some file systems keep times this coarsely, so a newer file could change again unnoticed
_KEPT_CONTENT_COST = 200  # bytes that it takes to hold a small file's content, beyond the content itself


class Prefix(NamedTuple):
    """The first `size` bytes of a file's decompressed content."""

    size: int
    digest: str
    last_line: int  # where its last line starts, which is `size` if it ends with a line end


@dataclass(eq=False, slots=True)
class Digested:
    """A file as it was when it was read for its digest. What is appended later waits for another command."""

    file: File
    whole: Prefix
    heads: str  # shortest first, with spaces between them
    stamp: str  # from before it was read; "" for a stream
    is_settled: bool  # whether any later change to the file is sure to alter its stamp
    twins: tuple["Digested", ...] = ()  # other names of the same text

    @property
    def path(self) -> str:
        return recorded_path(self.file.path)

    @property
    def head(self) -> str:
        return self.heads.rpartition(" ")[2]

    @property
    def identity(self) -> str:
        return identity_in(self.stamp)

    @property
    def lasting_stamp(self) -> str:
        """The stamp to record. If that is the identity alone, the next command reads the file again."""
        return self.stamp if self.is_settled else self.identity

    @property
    def is_compressed(self) -> bool:
        return self.file.path.lower().endswith(COMPRESSIONS)

    def as_digested(self) -> File:
        return self.file._replace(stop=self.whole.size)

    def compressed_twins(self) -> list[str]:
        """The digests of the twins that are not hard links. Once they are renamed, only the store can tell."""
        return [twin.whole.digest for twin in self.twins if twin.identity != self.identity]

    def starts_with(self, size: int, digest: str) -> bool:
        return size <= self.whole.size and prefix_of(self.file, size).digest == digest


def identity_in(stamp: str) -> str:
    return stamp.partition(" ")[0]


def recorded_path(path: str) -> str:
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()  # a name need not be UTF-8


def fits(source: Source, file: File, options: ReadOptions | None) -> bool:
    """Whether the options read the source's field from the file, since each field is a source of its own.

    Plain text has no field, and the name of a file that was renamed may not show that it has any. Both fit all options.
    """
    field = source.field and options and options.field_of(file)
    return not field or field.casefold() == source.field.casefold()


def digest_files(
    files: Iterable[File], sources: Iterable[Source], options: ReadOptions | None, memory: int, faults: Faults
) -> list[Digested]:
    """The files in order, without those that cannot be read, whose errors go to `faults`.

    A file that still has a source's stamp is not read. Small files will be read again, so their content is kept, up to
    `memory` bytes in all.
    """
    by_stamp = {source.stamp: source for source in sources if source.stamp}

    def digested(file: File) -> Digested:
        nonlocal memory
        source = by_stamp.get(str(stamp_of(file.path, thorough=True))) if by_stamp else None
        if source and fits(source, file, options):
            return Digested(file, Prefix(source.bytes, source.digest, source.bytes), source.head, source.stamp, True)
        found = digest(file, keep_up_to=memory)
        memory -= len(found.file.content) + _KEPT_CONTENT_COST if found.file.content else 0
        return found

    return faults.each(digested, files)


def digest(file: File, keep_up_to: int = 0) -> Digested:
    """Read the file. If it is a single block of at most `keep_up_to` bytes, the result holds on to that."""
    stamp, only_block = None if file.path == STDIN else stamp_of(file.path, thorough=True), None
    is_settled = bool(stamp and max(stamp.modified, stamp.changed) < time.time_ns() - _SETTLED_SECONDS * 10**9)

    def blocks() -> Iterator[bytes]:
        nonlocal only_block
        for offset, block in file.blocks():
            only_block = block if offset == 0 and len(block) <= keep_up_to else None
            yield block

    *starts, whole = _prefixes(blocks(), _HEAD_SIZES)
    heads = " ".join(start.digest[:16] for start in starts)
    return Digested(
        file._replace(content=only_block) if only_block else file, whole, heads, str(stamp or ""), is_settled
    )


def prefixes_of(file: File, ascending: Sequence[int]) -> Iterator[Prefix]:
    """The file's first so many bytes, for each of the sizes that it reaches, and lastly all that was read."""
    blocks = file._replace(start=0, stop=ascending[-1], on_read=None).blocks()
    return _prefixes((block for _, block in blocks), ascending[:-1])


def prefix_of(file: File, size: int) -> Prefix:
    """The file's first `size` bytes, or all of it if it is shorter."""
    (prefix,) = prefixes_of(file, [size])
    return prefix


def _prefixes(blocks: Iterable[bytes], ascending: Iterable[int]) -> Iterator[Prefix]:
    """Yield a prefix for each of the sizes that the content reaches, and lastly one for all of it."""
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
            yield Prefix(offset, digest.hexdigest(), last_line)
            wanted = next(sizes, None)
        take(block[offset - start :])
    yield Prefix(offset, digest.hexdigest(), last_line)
