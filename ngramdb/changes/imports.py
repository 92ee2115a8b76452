"""Add files of counts to a store."""

from collections.abc import Iterable, Iterator, Sequence

from ngramdb.changes.jobs import Job, files_to_change, with_progress
from ngramdb.changes.ledger import Ledger
from ngramdb.counting.counter import SortedCounts, count
from ngramdb.exchange.count_reader import CountReader, counts_format
from ngramdb.settings import MAX_ORDER, AnyPath, Settings
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.text.files import File
from ngramdb.text.reading import Reading

# Counted text is already tokenized. A new store has room for any order, until the files have shown which they hold.
_NEW_STORE = Settings(MAX_ORDER, "whitespace")


def import_counts(
    session: Session, sources: Iterable[AnyPath], exclude: Sequence[str], format: str | None, encoding: str, again: bool
) -> Change:
    store = session.store
    tokenizer = store.new_tokenizer(_NEW_STORE) if store.is_new else store.tokenizer
    fixed_order = None if store.is_new and "order" not in store.wanted else tokenizer.settings.order
    reader = CountReader(tokenizer, fixed_order, session.budget.temp_dir)

    def decide(file: File) -> Reading:
        return Reading(counts_format(file, format), encoding, field="")

    def read_start(job: Job) -> None:
        reader.look_at(job.file, job.source.format)

    with files_to_change(session, sources, exclude) as files:
        ledger = Ledger(session, files, fits=lambda source, file: source.kind == "counts")
        jobs, updates, _, skipped = ledger.plan_to_add("counts", decide, read_start, again)
        session.update_sources(updates)
        if not jobs:
            return Change(skipped=skipped)
        with session.transaction(tokenizer.settings) as transaction:
            upsert(transaction, sum_counts(session, jobs, reader, tokenizer.settings.order), session.progress)
            return transaction.finish(save=[job.source for job in jobs], order=reader.order)._replace(skipped=skipped)


def sum_counts(session: Session, jobs: Sequence[Job], reader: CountReader, order: int) -> Iterator[SortedCounts]:
    """Read the files, and sort their rows. Rows with the same n-gram are added up."""
    batches = reader.read((job.file, job.source.format) for job in with_progress(jobs, session.progress))
    return count(batches, order, session.budget)
