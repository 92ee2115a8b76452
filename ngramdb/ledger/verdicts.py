"""Count each source once: decide what a command must read, given its files and what the store has counted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ngramdb.ledger.digests import Survey, Surveyor, recorded_path
from ngramdb.ledger.growth import finished_size, resume_at
from ngramdb.ledger.jobs import Faults, Job, reading_of
from ngramdb.ledger.pairing import Fits, Pair, Recognition, without_compression
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.options import Reading, with_dialect
from ngramdb.settings import log
from ngramdb.store.read.sources import Source, now
from ngramdb.store.write.session import Session

Decide = Callable[[File], Reading | None]
"""Says how to read a new file, or gives None to leave it out. It raises an error for one that cannot be read."""

_MOST_NOTICES = 10
_ROTATION_NUMBER = re.compile(r"\.\d+(?=\.|$)")  # as in a.log.1 and a.1.log
_CHANGED = (
    "it was counted before, and now has other content. If the old file was renamed, as a rotated log is, give that "
    "too. If it was edited, {}. If all of this is new text, give this one file "
    "with --again. Or leave it out with --exclude"
)


class Plan(NamedTuple):
    jobs: list[Job]
    updates: list[Source]  # sources whose counts stay as they are but whose rows change, as when a file has moved
    known: list[tuple[File, Source]]  # the files that were counted before, whether or not they have grown since
    skipped: int


class Ledger:
    """The files of one command, surveyed, beside the sources of the store."""

    def __init__(self, session: Session, files: Sequence[File], fits: Fits) -> None:
        self.sources, self.faults = session.sources(), Faults()
        self._fits, self._now, self._surveyor = fits, now(), Surveyor(session.budget.small_files)
        by_path = defaultdict(list)
        for source in self.sources:
            by_path[source.path].append(source)

        def survey(file: File) -> Survey:
            return self._surveyor.survey(file, (old for old in by_path[recorded_path(file)] if fits(old, file)))

        self.surveys = self.faults.each(survey, files)

    def plan_to_add(
        self,
        kind: str,
        decide: Decide,
        try_out: Callable[[Job], None],
        again: bool,
        is_edit: Callable[[Job], bool] | None = None,
    ) -> Plan:
        """Streams are always counted, and with `again` so is everything.

        `try_out` reads the start of a new file. If any file fails, all the failures are reported together.
        `is_edit` says whether a file is a new version of the source at its path, in a store that can tell.
        """
        streams = [survey for survey in self.surveys if survey.file.path == STDIN]
        files = [survey for survey in self.surveys if survey.file.path != STDIN]
        seen = Recognition(files, [] if again else self.sources, self._fits)
        twins_seen = {digest for survey in seen.files for digest in survey.compressed_twins()}
        rows = {pair.source.id: _located(survey, pair, twins_seen) for survey, pair in seen.pairs.items()}
        rows |= {source.id: source for source in self._left_behind(seen, self.sources if again else seen.unpaired)}
        edited = set() if again else _edited(seen, rows)
        skipped = []

        def job_for(survey: Survey) -> Job | None:
            pair = seen.pairs.get(survey)
            if survey in seen.earlier_versions or (pair and pair.counted.size == survey.whole.size):
                skipped.append(survey.file.name)
                return None
            if survey in edited:
                return self._new_version(survey, is_edit)
            if pair and pair.source.bytes:
                return self._grown(survey, rows[pair.source.id], pair)
            return self._new(survey, kind, decide, pair.source.id if pair else None)

        jobs = self.faults.each(job_for, [*seen.files, *streams])
        self.faults.each(try_out, (job for job in jobs if not job.file.start))
        self.faults.raise_any()
        report(skipped, "skipped, since the store has already counted it")
        report([twin.file.name for survey in seen.files for twin in survey.twins], "skipped, as another file's twin")
        known = [(survey.file, pair.source) for survey, pair in seen.pairs.items()]
        return Plan(jobs, self._updates(seen, rows, jobs), known, len(self.surveys) - len(jobs))

    def _new(self, survey: Survey, kind: str, decide: Decide, replaces: int | None) -> Job | None:
        """`replaces` is the id of the file's source, if that was empty when it was counted, or has been edited."""
        if not (reading := decide(survey.file)):
            return None
        survey = self._finished_part(survey, reading, is_known=False) if kind == "text" else survey
        if replaces and not survey.whole.size:
            return None
        source = Source(replaces, kind, survey.path, twins=_twins(survey), **self._content(survey), **vars(reading))
        return Job(replace(survey.file, encoding=reading.encoding), source, survey.stamp)

    def _new_version(self, survey: Survey, is_edit: Callable[[Job], bool] | None) -> Job | None:
        if not is_edit:
            raise survey.file.error(_CHANGED.format("first `remove` a copy of its old version"))
        versions = [old for old in self.sources if old.path == survey.path and self._fits(old, survey.file)]
        if len(latest := [old for old in versions if not old.displaced]) == 1:
            reading = replace(reading_of(latest[0]), dialect="")
            job = self._new(
                survey,
                "text",
                lambda file: with_dialect(replace(file, encoding=reading.encoding), reading),
                latest[0].id,
            )
            if job and is_edit(job):
                log.warning("%s: it was edited, so it replaces its old version", survey.file.name)
                return job._replace(is_edit=True)
        raise survey.file.error(_CHANGED.format("first `remove` it"))

    def _grown(self, survey: Survey, old: Source, pair: Pair) -> Job | None:
        """The new part is read as the old part was."""
        reading = reading_of(old)
        survey = self._finished_part(survey, reading, is_known=True)
        if survey.whole.size <= old.bytes:
            return None
        file = replace(survey.file, encoding=reading.encoding)
        counted = replace(file, stop=old.bytes)
        dialect = with_dialect(file, with_dialect(counted, reading)).dialect  # unless recorded, the old part decides
        grown = replace(old, earlier_digests=" ".join(old.versions), dialect=dialect, **self._content(survey))
        start = resume_at(file, pair.counted, reading)
        undo = Job(replace(counted, start=start), old, survey.stamp) if start < old.bytes else None
        return Job(replace(file, start=start), grown, survey.stamp, undo)

    def _finished_part(self, survey: Survey, reading: Reading, is_known: bool) -> Survey:
        size = finished_size(survey, reading, is_known)
        if size == survey.whole.size:
            return survey
        log.warning("%s: its last line is unfinished, so that line is left for a later run", survey.file.name)
        finished = self._surveyor.survey(replace(survey.file, stop=size))
        return replace(finished, stamp="", twins=survey.twins)  # with no stamp, the next run reads the file again

    def _content(self, survey: Survey) -> dict[str, Any]:
        size, digest, _ = survey.whole
        stamp = self._surveyor.lasting_stamp(survey)
        return {"digest": digest, "bytes": size, "head": survey.head, "stamp": stamp, "counted_at": self._now}

    def _left_behind(self, seen: Recognition, unpaired: Sequence[Source]) -> Iterator[Source]:
        """The new rows of sources that no file continues, but whose paths no longer hold them."""
        by_old_path = {pair.source.path: (survey, pair) for survey, pair in seen.pairs.items() if not pair.is_copy}
        for source in (source for source in unpaired if not source.displaced):
            survey, pair = by_old_path.get(source.path, (None, None))
            if survey and pair and source.digest in pair.source.versions:  # one file that was counted several times
                yield replace(source, path=survey.path)
                continue
            there = seen.at_path.get(source.path)
            holds_it = there and (there.whole.digest == source.digest or there in seen.earlier_versions)
            if there and not holds_it and self._fits(source, there.file):
                yield replace(source, displaced=1)

    def _updates(self, seen: Recognition, rows: dict[int | None, Source], jobs: Sequence[Job]) -> list[Source]:
        """The rows that have changed, apart from those that the jobs will save."""
        saved, in_jobs = {source.id: source for source in self.sources}, {job.source.id for job in jobs}
        if jobs or any(row != saved[id_] for id_, row in rows.items()):  # new stamps alone are not worth a write
            for survey, (source, counted, is_copy) in seen.pairs.items():
                stamp = self._surveyor.lasting_stamp(survey)
                if stamp != source.stamp and counted.size == survey.whole.size and not is_copy:
                    rows[source.id] = replace(rows[source.id], stamp=stamp)
        return [row for id_, row in rows.items() if id_ not in in_jobs and row != saved[id_]]


def _located(survey: Survey, pair: Pair, twins_seen: set[str]) -> Source:
    """The source's row, with the place where its file is now."""
    source = pair.source
    head = survey.head if pair.counted.size == survey.whole.size else source.head  # release 0.1.0 recorded none
    twins_elsewhere = [digest for digest in source.twins.split() if digest not in twins_seen]
    found = {"path": survey.path, "twins": _twins(survey, twins_elsewhere), "head": head, "displaced": 0}
    unchanged = pair.is_copy or found.items() <= vars(source).items()
    return source if unchanged else replace(source, **found)  # type: ignore[arg-type]


def _twins(survey: Survey, others: Sequence[str] = ()) -> str:
    return " ".join(sorted([*others, *survey.compressed_twins()]))


def _edited(seen: Recognition, rows: dict[int | None, Source]) -> set[Survey]:
    """The files that have taken a source's place, and that may hold some of its lines.

    A numbered log in a series that has just been rotated is not among them. The oldest in the series has dropped off.
    """

    def series(path: str) -> str:
        return _ROTATION_NUMBER.sub("", without_compression(path))

    displaced = [
        source for source in rows.values() if source.displaced and source.bytes and source.path in seen.at_path
    ]
    if not displaced:
        return set()
    rotated = {series(survey.path) for survey, pair in seen.pairs.items() if pair.source.path != survey.path}
    return {
        seen.at_path[source.path]
        for source in displaced
        if seen.at_path[source.path] not in seen.pairs
        and not (_ROTATION_NUMBER.search(source.path.rpartition("/")[2]) and series(source.path) in rotated)
    }


def report(names: Sequence[str], what_happened: str) -> None:
    for name in names[:_MOST_NOTICES]:
        log.warning("%s: %s", name, what_happened)
    if len(names) > _MOST_NOTICES:
        log.warning("The same goes for %s more files", f"{len(names) - _MOST_NOTICES:,}")
