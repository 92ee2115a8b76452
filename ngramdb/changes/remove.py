"""Take files out of a store, by counting them again as they were counted before, and subtracting the result."""

import os
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

from ngramdb.changes.imports import sum_counts
from ngramdb.errors import InputError, UsageError
from ngramdb.exchange.count_reader import CountReader
from ngramdb.ingest import count_files, reading_if_text
from ngramdb.kept import keeping as kept
from ngramdb.kept.writer import TextKeeper
from ngramdb.ledger.digests import Survey, recorded_path
from ngramdb.ledger.jobs import Job, files_to_change
from ngramdb.ledger.pairing import Recognition
from ngramdb.ledger.verdicts import Ledger
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.finding import is_excluded
from ngramdb.reading.options import ReadOptions
from ngramdb.store.read.sources import Source
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert


def remove(session: Session, sources: Sequence[str], exclude: Sequence[str], field: str | None, scrub: bool) -> Change:
    tokenizer, budget = session.store.tokenizer, session.budget
    order = tokenizer.settings.order
    if tokenizer.settings.keep_text:
        return _remove_kept(session, sources, exclude, field, scrub)
    with files_to_change(session, sources, exclude) as files:
        if not files:
            raise UsageError("name at least one file to remove")
        jobs = _find_counted_text(session, files, set(sources), field)
        texts, imports = ([job for job in jobs if job.source.kind == kind] for kind in ("text", "counts"))
        reader = CountReader(tokenizer, order, budget.temp_dir)
        with session.transaction(tokenizer.settings, scrub) as transaction:
            upsert(transaction, count_files(texts, tokenizer, budget, session.progress), session.progress, sign=-1)
            upsert(transaction, sum_counts(session, imports, reader, order), session.progress, sign=-1)
            return transaction.finish(forget=[job.source for job in jobs])


def _remove_kept(
    session: Session, paths: Sequence[str], exclude: Sequence[str], field: str | None, scrub: bool
) -> Change:
    """The store has the text. So a file that is gone, or has been edited, is known by its path."""
    if not paths:
        raise UsageError("name at least one file to remove")
    present = [path for path in paths if path == STDIN or os.path.exists(path)]
    with_files = [path for path in present if not os.path.isdir(path) or any(files for *_, files in os.walk(path))]
    counted = [
        source for source in session.sources("text") if field is None or field.casefold() == source.field.casefold()
    ]
    with files_to_change(session, with_files, exclude) as files:
        jobs = _find_counted_text(session, files, set(paths), field, {source.path for source in counted})
    found, recognized = {job.source.id: job.source for job in jobs}, {recorded_path(job.file) for job in jobs}
    for path in (path for path in paths if path != STDIN):
        place = Path(recorded_path(File(path, os.path.realpath(path))))
        there = [source for source in counted if Path(source.path).is_relative_to(place)]
        if not there and path not in with_files:
            raise InputError(f"{path}: the store has counted nothing there. `ngramdb sources` lists what it has")
        found |= {
            each.id: each
            for each in there
            if each.path not in recognized and not is_excluded(each.path, exclude, place)
        }
    with session.transaction(session.store.settings, scrub) as transaction:
        upsert(transaction, kept.counts_of(session, list(found)), session.progress, sign=-1)
        kept.drop_sources(session, TextKeeper(transaction, session.store.tokenizer), list(found))
        return transaction.finish(forget=list(found.values()))


def _find_counted_text(
    session: Session, files: list[File], named: set[str], field: str | None, known_paths: Container[str] = ()
) -> list[Job]:
    """Each file as its source was counted. Of a file that has grown since, that is only the counted part.

    A file with other content is an error, unless it lies at one of the `known_paths`.
    """

    def fits(source: Source, file: File) -> bool:
        return source.kind in ("text", "counts") and (field is None or field.casefold() == source.field.casefold())

    def is_export(file: File) -> bool:
        try:
            return file.name not in named and not reading_if_text(file, ReadOptions(), session.store.tokenizer, named)
        except InputError:
            return False

    ledger = Ledger(session, files, fits)
    seen = Recognition(ledger.surveys, ledger.sources, fits)
    fields_by_digest = defaultdict(set)
    for source in ledger.sources:
        for digest in source.versions:
            fields_by_digest[digest].add(source.field.casefold())

    def job_for(survey: Survey) -> Job | None:
        file = survey.file
        if survey not in seen.pairs and survey.path in known_paths:
            return None
        if source := seen.earlier_versions.get(survey):
            raise file.error(f"this is an earlier version of {source.path}. Give the file as it is now")
        if survey not in seen.pairs:
            if is_export(file):
                return None
            raise file.error("the store has not counted this content. `ngramdb sources` lists what it has")
        source = seen.pairs[survey].source
        if field is None and len(fields := sorted(fields_by_digest[source.digest])) > 1:
            listed = ", ".join(map(repr, fields))
            raise file.error(f"it was counted by several fields ({listed}). Choose one with --field")
        return Job(replace(file, stop=source.bytes, encoding=source.encoding), source, survey.stamp)

    jobs = ledger.faults.each(job_for, seen.files)
    ledger.faults.raise_any()
    return jobs
