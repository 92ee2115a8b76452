"""Take files out of a store, by counting them again as they were counted before, and subtracting the result."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

from ngramdb.changes.imports import sum_counts
from ngramdb.changes.jobs import Surveyor, each_or_list_faults, files_to_change
from ngramdb.changes.ledger import Ledger
from ngramdb.errors import UsageError
from ngramdb.exchange.count_reader import CountReader
from ngramdb.ingest import count_files
from ngramdb.settings import AnyPath
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.text.reading import Reading


def remove(
    session: Session, sources: Iterable[AnyPath], exclude: Sequence[str], field: str | None, scrub: bool
) -> Change:
    tokenizer, budget = session.store.tokenizer, session.budget
    order = tokenizer.settings.order
    with files_to_change(session, sources, exclude) as files:
        if not files:
            raise UsageError("name at least one file to remove")
        surveyed = each_or_list_faults(partial(Surveyor().survey, kind="", reading=Reading()), files)
        jobs = Ledger(session.sources()).to_remove(surveyed, field)
        texts, imports = ([job for job in jobs if job.source.kind == kind] for kind in ("text", "counts"))
        counts = chain(
            count_files(texts, tokenizer, budget, session.progress),
            sum_counts(session, imports, CountReader(tokenizer, order, budget.temp_dir), order),
        )
        with session.transaction(tokenizer.settings, scrub) as transaction:
            upsert(transaction, counts, session.progress, sign=-1)
            return transaction.finish(forget=[job.source for job in jobs])
