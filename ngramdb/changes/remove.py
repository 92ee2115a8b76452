"""Take files out of a store, by counting them again as they were counted before, and subtracting the result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ngramdb.changes.imports import sum_counts
from ngramdb.changes.jobs import Job, files_to_change
from ngramdb.changes.ledger import Ledger
from ngramdb.changes.recognize import Recognition
from ngramdb.changes.survey import Survey
from ngramdb.errors import InputError, UsageError
from ngramdb.exchange.count_reader import CountReader
from ngramdb.ingest import count_files, reading_if_text
from ngramdb.store.read.sources import SourceRow
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.text.files import File
from ngramdb.text.reading import ReadOptions


def remove(session: Session, sources: Sequence[str], exclude: Sequence[str], field: str | None, scrub: bool) -> Change:
    tokenizer, budget = session.store.tokenizer, session.budget
    order = tokenizer.settings.order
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


def _find_counted_text(session: Session, files: list[File], named: set[str], field: str | None) -> list[Job]:
    """Each file as its source was counted. Of a file that has grown since, that is only the counted part."""

    def fits(source: SourceRow, file: File) -> bool:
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
