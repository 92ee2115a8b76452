"""A job is the part of a file that a command will read, together with the row of `sources` that stands for it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from ngramdb.errors import notify_of
from ngramdb.ledger.digests import Digested, Prefix, digest, prefix_of
from ngramdb.ledger.growth import finished_size, resume_at
from ngramdb.ledger.verdicts import Status, Verdict
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.formats import MARKUP
from ngramdb.reading.options import Reading, ReadOptions
from ngramdb.reading.records import with_dialect
from ngramdb.reading.text_digest import TextDigest
from ngramdb.settings import Progress, Settings, log
from ngramdb.store.read.sources import Source, now
from ngramdb.support.budget import Budget
from ngramdb.support.stamps import stamp_of
from ngramdb.version import __version__

_COUNT_AFRESH = "count the files that you want into a new store"
_HELD_FOR_A_BYTE = {"html": 40, "epub": 100, "docx": 300, "xlsx": 30, "pdf": 5, "arrow": 4}  # at most, in real files
_reading_columns = attrgetter(*(field.name for field in fields(Reading)))
_cached_reading = lru_cache(Reading)  # a folder can hold a great many small files that are all read alike


def reading_of(source: Source) -> Reading:
    return _cached_reading(*_reading_columns(source))


class Job(NamedTuple):
    file: File  # whose `stop` is the source's size
    source: Source
    stamp: str  # the file's, from before it was digested
    text: TextDigest  # of what has been counted so far
    undo: "Job | None" = None  # text that was counted before and that this job reads again, so it must be subtracted
    replaces_text: bool = False  # whether it replaces its source's kept text, whose counts must be subtracted
    is_edit: bool = False  # whether some of that text may be gone from the file, so that it must be scrubbed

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

    def to_count(self) -> File:
        """The file for the one reading whose text is counted."""
        return self.file._replace(digest=self.text, gives_notices=True)

    def with_digest(self) -> "Job":
        """Once it has been counted, the job with the digest of all its source's text."""
        digest = str(self.text.value)
        if self.file.start:  # it has read only what was appended, and perhaps an unfinished line again
            before, undone = self.source.text_digest, self.undo.text.value if self.undo else 0
            digest = before and str(int(before) - undone + self.text.value)
        return self._replace(source=self.source._replace(text_digest=digest))

    def confirm_same_text(self, is_read_otherwise: bool = False) -> None:
        """Once a whole source has been counted again, make sure that it gave the text that the store has.

        Earlier releases recorded no digest. Their sources are trusted, unless they are now read in another way.
        """
        if self.source.text_digest and self.source.text_digest != str(self.text.value):
            raise self.file.error(
                "it now gives other text than was counted, so it cannot be subtracted. Put back the versions of "
                f"ngramdb and its libraries that counted it on {self.source.counted_at[:10]}, or {_COUNT_AFRESH}"
            )
        if not self.source.text_digest and (is_read_otherwise or self._was_read_otherwise()):
            raise self.file.error(
                f"an earlier release counted it, and read it in another way, so it cannot be subtracted. Remove it "
                f"with that release, if no later one has written to the store, or {_COUNT_AFRESH}"
            )

    def _was_read_otherwise(self) -> bool:
        reading = self.reading
        if reading.format in (*MARKUP, "srt", "vtt"):
            return True
        if reading.has_fields or (reading.sentences != "prose" and reading.format != "conllu"):
            return False
        texts = (self.file._replace(has_single_breaks=single, on_read=None).text() for single in (False, True))
        return len({sum(piece.count("\n") for piece in text) for text in texts}) > 1

    def confirm_unchanged(self) -> None:
        """Appending to the file meanwhile is harmless, since reading stops where the digest did."""
        is_in_hand = self.file.content is not None or self.file.path == STDIN
        if is_in_hand or str(stamp_of(self.file.path, thorough=True)) == self.stamp:
            return
        if prefix_of(self.file, self.source.bytes).digest != self.source.digest:
            raise self.file.error("it changed while it was being read. Run the command again when it is finished")


def counted_part(found: Digested, source: Source, start: int = 0) -> Job:
    """The job that reads a source from this file."""
    file = found.file._replace(encoding=source.encoding, start=start, stop=source.bytes)
    return Job(file, source, found.stamp, TextDigest())


def whole_file(found: Digested, kind: str, reading: Reading, replaces: Source | None) -> Job | None:
    """`replaces` is the file's source, if that was empty or has been edited. The file may have no finished line yet."""
    found = _finished_part(found, reading, is_known=False) if kind == "text" else found
    if replaces and not found.whole.size:
        return None
    twins = " ".join(sorted(found.compressed_twins()))
    id_ = replaces.id if replaces else None
    return counted_part(found, Source(id_, kind, found.path, twins=twins, **_content(found), **vars(reading)))


def new_part(found: Digested, old: Source, counted: Prefix) -> Job | None:
    """What a file has gained, which is read as its old part was. It may have gained no finished line yet."""
    reading = reading_of(old)
    found = _finished_part(found, reading, is_known=True)
    if found.whole.size <= old.bytes:
        return None
    before = counted_part(found, old).file
    after = before._replace(stop=found.whole.size)
    dialect = with_dialect(after, with_dialect(before, reading)).dialect  # unless it is recorded, the old part decides
    grown = old._replace(earlier_digests=" ".join(old.versions), dialect=dialect, **_content(found))
    start = resume_at(after, counted, reading)
    return counted_part(found, grown, start)._replace(
        undo=counted_part(found, old, start) if start < old.bytes else None
    )


def _finished_part(found: Digested, reading: Reading, is_known: bool) -> Digested:
    size = finished_size(found, reading, is_known)
    if size == found.whole.size:
        return found
    log.warning("%s: its last line is unfinished, so that line is left for a later run", found.file.name)
    return replace(digest(found.file._replace(stop=size)), is_settled=False, twins=found.twins)


def _content(found: Digested) -> dict[str, Any]:
    size, content_digest, _ = found.whole
    stamp = found.lasting_stamp
    return {"digest": content_digest, "bytes": size, "head": found.head, "stamp": stamp, "counted_at": now()}


def report_other_readings(verdicts: Iterable[Verdict], options: ReadOptions, keep: Sequence[str]) -> None:
    """A file that was counted before is still read as it was then. Say so, if the user has asked for something else."""
    names = defaultdict(list)
    for status, found, source, _ in verdicts:
        if not source or not source.bytes:
            continue
        if difference := options.difference_from(reading_of(source), found.file):
            names[difference].append(found.file.name)
        elif keep and source.field and status is Status.SAME and not {*keep} <= {*json.loads(source.kept or "[]")}:
            names["without some of the fields to --keep"].append(found.file.name)
    for difference, files in names.items():
        notify_of(files, f"it was counted {difference}, and still is. To change that, `remove` it and ingest it again")


def with_progress(jobs: Sequence[Job], progress: Progress, groups_before: int = 0, groups: int = 1) -> Iterator[Job]:
    """Each job in turn. Its file reports how much has been read, and is checked for changes afterwards."""
    total, done = sum(job.source.bytes for job in jobs) or 1, 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        progress("Reading", (groups_before + done / total) / groups)

    for job in jobs:
        yield job._replace(file=job.file._replace(on_read=on_read))
        job.confirm_unchanged()


def budget_beside_documents(budget: Budget, jobs: Iterable[Job]) -> Budget:
    """What is left to count with, while a parser holds the largest of these files whole."""
    needs = (min(job.size * _HELD_FOR_A_BYTE.get(job.source.format, 0), job.file.memory) for job in jobs)
    return budget.beside(document=max(needs, default=0))
