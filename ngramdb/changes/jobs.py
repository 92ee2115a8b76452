"""A job is the part of a file that a command will read, together with the row of `sources` that stands for it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from typing import NamedTuple, TypeVar

from ngramdb.errors import InputError
from ngramdb.settings import AnyPath, Progress
from ngramdb.store.read.sources import SourceRow, now
from ngramdb.store.write.session import Session
from ngramdb.text.files import File
from ngramdb.text.finding import find_files
from ngramdb.text.reading import Reading, with_dialect

T = TypeVar("T")
R = TypeVar("R")

_READING_COLUMNS = [field.name for field in fields(Reading)]


class Job(NamedTuple):
    file: File
    source: SourceRow
    stamp: tuple[int, int] | None = None  # the file's size and time before it was digested

    @property
    def reading(self) -> Reading:
        return Reading(**{name: getattr(self.source, name) for name in _READING_COLUMNS})

    @property
    def size(self) -> int:
        return self.source.bytes - self.file.start

    def with_dialect(self) -> "Job":
        """Decide a table's dialect, unless it is recorded. If a part was counted before, that part decides."""
        reading = self.reading
        if self.file.start:
            reading = with_dialect(replace(self.file, stop=self.file.start), reading)
        dialect = with_dialect(self.file, reading).dialect
        return self._replace(source=replace(self.source, dialect=dialect)) if dialect else self

    def confirm_unchanged(self) -> None:
        """Appending to the file meanwhile is harmless, since reading stops where the digest did."""
        may_have_changed = self.file.content is None and _stamp(self.file) != self.stamp
        if may_have_changed and _digest(self.file)[0] != self.source.digest:
            raise self.file.error("it changed while it was being read. Run the command again when it is finished")


@contextmanager
def files_to_change(session: Session, sources: Iterable[AnyPath], exclude: Sequence[str]) -> Iterator[list[File]]:
    with ExitStack() as stack:
        yield find_files(
            sources, exclude=exclude, store=session.store.path, temp_dir=session.budget.temp_dir, stack=stack
        )


class Surveyor:
    """Reads files through for their digests. It keeps the content of small ones, up to `memory` bytes in all."""

    def __init__(self, memory: int = 0) -> None:
        self._room, self._now = memory, now()

    def survey(self, file: File, kind: str, reading: Reading) -> Job:
        stamp = _stamp(file)
        digest, size, block = _digest(file)
        content = block if size == len(block) <= self._room else None
        self._room -= len(content or b"")
        path = file.path.encode(errors="backslashreplace").decode()  # a name need not be UTF-8
        source = SourceRow(None, kind, path, digest, size, **vars(reading), counted_at=self._now)
        return Job(replace(file, encoding=reading.encoding, stop=size, content=content), source, stamp)


def _stamp(file: File) -> tuple[int, int] | None:
    try:
        status = os.stat(file.path)
    except OSError:  # it is a stream, or reading it will say what is wrong
        return None
    return status.st_size, status.st_mtime_ns


def _digest(file: File) -> tuple[str, int, bytes]:
    """The content's digest, its size, and its last block."""
    digest, size, block = hashlib.sha256(), 0, b""
    for _, block in file.blocks():
        digest.update(block)
        size += len(block)
    return digest.hexdigest(), size, block


def with_progress(jobs: Sequence[Job], progress: Progress) -> Iterator[Job]:
    """Each job in turn. Its file reports how much has been read, and is checked for changes afterwards."""
    total, done = sum(job.source.bytes for job in jobs) or 1, 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        progress("Reading", done / total)

    for job in jobs:
        yield job._replace(file=replace(job.file, on_read=on_read))
        job.confirm_unchanged()


def each_or_list_faults(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Try all the items before failing, so that one run reports every bad file."""
    results, faults = [], []
    for item in items:
        try:
            results.append(action(item))
        except InputError as error:
            faults.append(str(error))
    if len(faults) > 1:
        raise InputError("\n  ".join([f"{len(faults)} files cannot be used, so nothing was changed:", *faults]))
    if faults:
        raise InputError(faults[0])
    return results
