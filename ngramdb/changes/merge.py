"""Add other stores to a store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from sqlalchemy import Connection

from ngramdb.changes.ledger import Ledger, report_skipped
from ngramdb.counting.counter import count
from ngramdb.errors import StoreError, UsageError
from ngramdb.settings import MAX_COUNT, AnyPath, Progress, Settings
from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.read.sources import SourceRow, read_sources
from ngramdb.store.store import Store
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import too_large, upsert
from ngramdb.threads import parallel_map


def merge(session: Session, paths: Iterable[AnyPath], again: bool) -> Change:
    store, others = session.store, list({other.path: other for other in map(Store, paths)}.values())
    if not others:
        raise UsageError("name at least one store to merge")
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(closing(other))
        settings = others[0].settings.overridden(**store.wanted) if store.is_new else store.settings
        ledger = Ledger(session.sources())
        new: dict[Store, Connection] = {}
        sources: list[SourceRow] = []
        for other in others:
            _check_alike(store, settings, other)
            connection = stack.enter_context(other.snapshot())
            theirs = read_sources(connection)
            if again or _is_new(ledger, other, theirs):
                new[other] = connection
                ledger.extend(theirs)
                sources += [replace(old, id=None, kind=old.kind.replace("added", "merged")) for old in theirs]
        report_skipped([str(other.path) for other in others if other not in new])
        change = Change()
        if new:
            batches = parallel_map(Page.ngrams, _pages(new, settings.order, session.progress), threads=1)
            with session.transaction(settings, made_from=[other.path for other in new]) as transaction:
                upsert(transaction, count(batches, settings.order, session.budget), session.progress)
                change = transaction.finish(save=sources)
        return change._replace(sources=len(new), skipped=len(others) - len(new))


def _check_alike(store: Store, settings: Settings, other: Store) -> None:
    if other.path.exists() and not store.is_new and other.path.samefile(store.path):
        raise StoreError(f"{other.path}: a store cannot be merged into itself. Name the target first, then the others")
    mismatch = settings.text_mismatch(other.settings)
    if settings.order != other.settings.order:
        mismatch = f"the orders differ ({settings.order} and {other.settings.order})"
    if mismatch:
        raise StoreError(f"{other.path} cannot be merged into {store.path}: {mismatch}. Ingest its text instead")


def _is_new(ledger: Ledger, other: Store, sources: Sequence[SourceRow]) -> bool:
    sources = [source for source in sources if source.bytes or source.kind in ("added", "merged")]
    whole, touched = ledger.overlap(sources)
    if touched and len(whole) < len(sources):
        raise StoreError(
            f"{other.path}: only some of its text is already in the target, such as {touched[0].path}, so merging "
            "would count that twice. Ingest the rest as files, remove what they share from one of them, or give --again"
        )
    return not touched


def _pages(stores: dict[Store, Connection], order: int, progress: Progress) -> Iterator[Page]:
    sizes = [read_orders(connection, order) for connection in stores.values()]
    if any(sum(row.total for row in rows) > MAX_COUNT for rows in zip(*sizes)):
        raise too_large(str(next(iter(stores)).path))
    total, done = sum(row.rows for rows in sizes for row in rows), 0
    for connection in stores.values():
        for n in range(1, order + 1):
            for page in scan(connection, n):
                done += page.size
                progress("Reading", done / max(total, done))
                yield page
