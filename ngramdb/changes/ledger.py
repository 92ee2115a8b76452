"""Count each source once: compare the files of a command with what the store has already counted."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ngramdb.changes.jobs import Job, each_or_list_faults
from ngramdb.settings import log
from ngramdb.store.read.sources import SourceRow
from ngramdb.text.files import STDIN

_MOST_NOTICES = 10


def _has_grown_from(job: Job, old: SourceRow) -> bool:
    """Whether the file is the old source's content and then whole lines."""
    if old.kind != "text" or old.sentences != "line" or old.format == "parquet" or old.bytes >= job.source.bytes:
        return False
    digest, before, after = hashlib.sha256(), b"\n", b""
    for offset, block in replace(job.file, start=old.bytes, stop=old.bytes + 4).blocks():
        if offset < old.bytes:
            digest.update(block)
            before = block
        else:
            after += block
    edge = before.rstrip(b"\0")[-1:] + after.lstrip(b"\0")[:1]  # UTF-16 has NULs beside its line ends
    return digest.hexdigest() == old.digest and (b"\n" in edge or b"\r" in edge)


def _content(source: SourceRow, digest: str | None = None) -> tuple[str, str, str]:
    return source.kind, source.field.casefold(), digest or source.digest


class Ledger:
    def __init__(self, known: Sequence[SourceRow]) -> None:
        self._by_content: dict[tuple[str, str, str], list[SourceRow]] = defaultdict(list)
        self._by_path: dict[str, list[SourceRow]] = defaultdict(list)
        self._by_digest: dict[str, list[SourceRow]] = defaultdict(list)
        self.extend(known)

    def extend(self, sources: Iterable[SourceRow]) -> None:
        for source in sources:
            if source.path != STDIN:
                self._by_path[source.path].append(source)
            for digest in source.versions:
                self._by_content[_content(source, digest)].append(source)
                self._by_digest[digest].append(source)

    def knows(self, job: Job) -> bool:
        """Whether the store has read this content, or the start of this file, before."""
        return bool(self._by_content.get(_content(job.source)) or self._at_path(job.source))

    def _at_path(self, source: SourceRow) -> list[SourceRow]:
        """What was counted from the same file and field, largest first."""
        same = (old for old in self._by_path.get(source.path, ()) if _content(old)[:2] == _content(source)[:2])
        return sorted(same, key=lambda old: -old.bytes)

    def to_add(self, jobs: Sequence[Job], again: bool) -> tuple[list[Job], list[SourceRow]]:
        """The jobs that hold something new, and known sources whose files have moved."""
        copies = Counter({content: len(sources) for content, sources in self._by_content.items()})
        skipped = set()
        moved: dict[int | None, SourceRow] = {}
        candidates = [] if again else [job for job in jobs if job.file.path != STDIN]
        # A file in its old place claims a counted copy before its twins can.
        for job in sorted(candidates, key=lambda job: not self._at_path(job.source)):
            content = _content(job.source)
            if copies[content]:
                copies[content] -= 1
                skipped.add(job.file.path)
                if not self._at_path(job.source):  # so that it is still known when it grows
                    gone = (old for old in self._by_content[content] if old.digest == job.source.digest)
                    old = next((old for old in gone if old.id not in moved and not os.path.exists(old.path)), None)
                    moved |= {old.id: replace(old, path=job.source.path)} if old else {}
        report_skipped([job.file.name for job in jobs if job.file.path in skipped])
        new = [job for job in jobs if job.file.path not in skipped]
        return new if again else each_or_list_faults(self._new_part, new), list(moved.values())

    def _new_part(self, job: Job) -> Job:
        earlier = self._at_path(job.source)
        if not earlier or any(old.digest == job.source.digest for old in earlier):
            return job
        for old in earlier:
            if job.source.sentences == "line" and _has_grown_from(job, old):
                grown = replace(
                    old,
                    digest=job.source.digest,
                    bytes=job.source.bytes,
                    counted_at=job.source.counted_at,
                    earlier_digests=" ".join(old.versions),
                )
                return Job(replace(job.file, start=old.bytes, encoding=old.encoding), grown, job.stamp)
        raise job.file.error(
            "it was counted before, and has changed other than by new lines at its end. "
            "Count it as a further text with --again, leave it out with --exclude, or first `remove` its old version"
        )

    def to_remove(self, jobs: Sequence[Job], field: str | None) -> list[Job]:
        """Each job as its source was counted. Of a file that has grown since, only the counted part."""
        taken: set[int | None] = set()

        def available(sources: Iterable[SourceRow]) -> list[SourceRow]:
            return [
                old
                for old in sources
                if old.id not in taken and (field or old.field).casefold() == old.field.casefold()
            ]

        def match(job: Job) -> Job:
            versions = available(self._by_digest.get(job.source.digest, ()))
            at_path = sorted(available(self._by_path.get(job.source.path, ())), key=lambda old: -old.bytes)
            found = [old for old in versions if old.digest == job.source.digest]
            found = found or [old for old in at_path if _has_grown_from(job, old)]
            if len(fields := sorted({old.field.casefold() for old in found})) > 1:
                raise job.file.error(f"it was counted by several fields ({', '.join(fields)}). Choose one with --field")
            if not found and versions:
                raise job.file.error(f"this is an earlier version of {versions[0].path}. Give the file as it is now")
            if not found:
                raise job.file.error("the store has not counted this content. `ngramdb sources` lists what it has")
            old = min(found, key=lambda old: old.path != job.source.path)
            taken.add(old.id)
            return Job(replace(job.file, stop=old.bytes, encoding=old.encoding), old, job.stamp)

        return each_or_list_faults(match, jobs)

    def overlap(self, sources: Sequence[SourceRow]) -> tuple[list[SourceRow], list[SourceRow]]:
        """Of another store's sources: those that this store has counted whole, and those it has counted any part of."""
        used: Counter[tuple[str, str, str]] = Counter()
        whole, touched = [], []
        for source in sources:
            if source.kind in ("added", "merged"):  # their path is their identity, and their digest a version
                same = self._by_path.get(source.path, [])
                known = any(old.digest == source.digest for old in same)
            else:
                same = [old for digest in source.versions for old in self._by_content.get(_content(source, digest), ())]
                used[_content(source)] += 1
                known = used[_content(source)] <= len(self._by_content.get(_content(source), ()))
            whole += [source] * known
            touched += [source] * bool(same)
        return whole, touched


def report_skipped(names: Sequence[str]) -> None:
    for name in names[:_MOST_NOTICES]:
        log.warning("%s: skipped, since the store has already counted it (--again counts it again)", name)
    if len(names) > _MOST_NOTICES:
        log.warning("%s more files skipped for the same reason", f"{len(names) - _MOST_NOTICES:,}")
