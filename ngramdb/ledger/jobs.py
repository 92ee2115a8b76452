"""A job is the part of a file that a command will read, together with the row of `sources` that stands for it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ngramdb.errors import InputError
from ngramdb.ledger.digests import part_of, stamp_text
from ngramdb.reading.files import File
from ngramdb.reading.finding import find_files
from ngramdb.reading.options import Reading
from ngramdb.settings import AnyPath, Progress, Settings
from ngramdb.store.read.sources import Source
from ngramdb.store.write.session import Session
from ngramdb.version import __version__

T = TypeVar("T")
R = TypeVar("R")

_reading_columns = attrgetter(*(field.name for field in fields(Reading)))
_cached_reading = lru_cache(Reading)  # a folder can hold a great many small files that are all read alike


def reading_of(source: Source) -> Reading:
    return _cached_reading(*_reading_columns(source))


class Job(NamedTuple):
    file: File  # whose `stop` is the source's size
    source: Source
    stamp: str  # the file's, from before it was digested
    undo: "Job | None" = None  # text that was counted before and that this job reads again, so it must be subtracted
    is_edit: bool = False  # whether it replaces its source's kept text, whose counts must be subtracted

    @property
    def reading(self) -> Reading:
        return reading_of(self.source)

    @property
    def size(self) -> int:
        return self.source.bytes - self.file.start

    def key(self, settings: Settings) -> str:
        """A digest of everything that the job's counts depend on."""
        facts = __version__, settings, self.source.digest, self.file.start, self.reading
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]

    def confirm_unchanged(self) -> None:
        """Appending to the file meanwhile is harmless, since reading stops where the digest did."""
        may_have_changed = self.file.content is None and stamp_text(self.file) != self.stamp
        if may_have_changed and part_of(self.file, self.source.bytes).digest != self.source.digest:
            raise self.file.error("it changed while it was being read. Run the command again when it is finished")


@contextmanager
def files_to_change(session: Session, sources: Iterable[AnyPath], exclude: Sequence[str]) -> Iterator[list[File]]:
    with ExitStack() as stack:
        yield find_files(
            sources, exclude=exclude, store=session.store.path, temp_dir=session.budget.temp_dir, stack=stack
        )


def with_progress(jobs: Sequence[Job], progress: Progress, groups_before: int = 0, groups: int = 1) -> Iterator[Job]:
    """Each job in turn. Its file reports how much has been read, and is checked for changes afterwards."""
    total, done = sum(job.source.bytes for job in jobs) or 1, 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        progress("Reading", (groups_before + done / total) / groups)

    for job in jobs:
        yield job._replace(file=replace(job.file, on_read=on_read))
        job.confirm_unchanged()


class Faults:
    """Gathers the errors of many files, so that one run reports every file that cannot be used."""

    def __init__(self) -> None:
        self._errors: list[InputError] = []

    def each(self, action: Callable[[T], R | None], items: Iterable[T]) -> list[R]:
        """The results of the items that did not fail, apart from None."""
        results = []
        for item in items:
            try:
                if (result := action(item)) is not None:
                    results.append(result)
            except InputError as error:
                self._errors.append(error)
        return results

    def raise_any(self) -> None:
        if len(self._errors) > 1:
            heading = f"{len(self._errors)} files cannot be used, so nothing was changed:"
            raise InputError("\n  ".join([heading, *map(str, self._errors)]))
        if self._errors:
            raise self._errors[0]
