"""Add files of counts to a store."""

from collections.abc import Iterator, Sequence

from ngramdb.counting.counter import count
from ngramdb.counting.segments import SortedCounts
from ngramdb.errors import Faults, StoreError
from ngramdb.exchange.count_formats import counts_format
from ngramdb.exchange.count_reader import CountReader
from ngramdb.exchange.exported_settings import tokenizer_to_import
from ngramdb.ledger.digests import digest_files
from ngramdb.ledger.jobs import Job, whole_file, with_progress
from ngramdb.ledger.verdicts import Ledger, Status, Verdict
from ngramdb.reading.options import Reading
from ngramdb.settings import log
from ngramdb.store.read.cuts import Cut
from ngramdb.store.read.orders import is_complete
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert


def import_counts(
    session: Session,
    sources: Sequence[str],
    exclude: Sequence[str],
    format: str | None,
    encoding: str,
    again: bool,
    skip_bad_words: bool,
) -> Change:
    store = session.store
    if store.wanted.get("keep_text") if store.is_new else store.settings.keep_text:
        raise StoreError(
            f"{store.path}: it keeps the text of all its counts, and these have none. Import into another store"
        )

    def job_for(verdict: Verdict) -> Job | None:
        status, found, once_empty, _ = verdict
        if status is Status.EDITED:
            raise verdict.other_content()
        if status is not Status.NEW:
            return None
        reading = Reading(counts_format(found.as_digested()._replace(encoding=encoding), format), encoding, field="")
        return whole_file(found, "counts", reading, once_empty)

    with session.files(sources, exclude) as files:
        tokenizer = tokenizer_to_import(store, files, format)
        fixed_order = None if store.is_new and "order" not in store.wanted else tokenizer.settings.order
        reader = CountReader(tokenizer, fixed_order, session.budget.temp_dir, skip_bad_words)
        imported, faults = session.sources("counts"), Faults()
        ledger = Ledger(digest_files(files, imported, None, session.budget.small_files, faults), imported, None, again)
        jobs = faults.each(job_for, ledger.verdicts())
        faults.each(lambda job: reader.look_at(job.file, job.source.format, store.wanted), jobs)
        faults.raise_any()
        counting, skipped = [job.source for job in jobs], len(files) - len(jobs)
        ledger.report_skipped(counting)
        session.update_sources(ledger.updates(counting))
        if not jobs:
            return Change(skipped=skipped)
        with session.transaction(tokenizer.settings) as transaction:
            upsert(transaction, sum_counts(session, jobs, reader, tokenizer.settings.order), session.progress)
            if reader.skipped_rows:
                log.warning("rows skipped for their bad words: %s", f"{reader.skipped_rows:,}")
            if tagged := reader.tagged_rows.total():
                log.warning("rows left out for their part-of-speech tags, which count words twice: %s", f"{tagged:,}")
            bound = reader.max_undercount
            if bound is None and is_complete(transaction.added()[: reader.order]):
                bound = 0
            transaction.cut = transaction.cut.plus(Cut(max_undercount=bound))
            counted = [job.with_digest().source for job in jobs]
            return transaction.finish(save=counted, order=reader.order)._replace(skipped=skipped)


def sum_counts(session: Session, jobs: Sequence[Job], reader: CountReader, order: int) -> Iterator[SortedCounts]:
    """Read the files, and sort their rows. Rows with the same n-gram are added up."""
    batches = reader.read((job.to_count(), job.source.format) for job in with_progress(jobs, session.progress))
    return count(batches, order, session.budget)
