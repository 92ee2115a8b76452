"""Add other stores to a store."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from ngramdb.counting.counter import count
from ngramdb.errors import StoreError, UsageError, notify_of
from ngramdb.kept.keeper import keeper_of
from ngramdb.settings import MAX_COUNT, AnyPath, Progress, Settings
from ngramdb.store.read.cuts import read_cut
from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.read.sources import FROM_API, Source, read_sources
from ngramdb.store.store import Store
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import too_large, upsert
from ngramdb.support.stamps import is_same_file
from ngramdb.support.threads import parallel_map


class _OtherStore(NamedTuple):
    """A store that is to be added, as one commit left it."""

    path: Path
    connection: Connection
    sources: list[Source]


def merge(session: Session, paths: Iterable[AnyPath], again: bool) -> Change:
    store, others = session.store, list(map(Store, paths))
    if not again:
        others = list({other.path: other for other in others}.values())
    if not others:
        raise UsageError("name at least one store to merge")
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(closing(other))
        settings = others[0].settings.overridden(**store.wanted) if store.is_new else store.settings
        counted = _Counted(session.sources())
        new, skipped = [], []
        for other in others:
            _check_alike(store, settings, other)
            connection = stack.enter_context(other.snapshot())
            theirs = read_sources(connection)
            if again or counted.lacks(other, theirs):
                new.append(_OtherStore(other.path, connection, theirs))
                counted.extend(theirs)
            else:
                skipped.append(str(other.path))
        notify_of(skipped, "skipped, since the store has all its text")
        change = _add(session, settings, new) if new else Change()
    return change._replace(sources=len(new), skipped=len(skipped))


def _add(session: Session, settings: Settings, parts: Sequence[_OtherStore]) -> Change:
    batches = parallel_map(Page.ngrams, _pages(parts, settings.order, session.progress), threads=1)
    with session.transaction(settings, made_from=[part.path for part in parts]) as transaction:
        for part in parts:
            theirs = read_cut(part.connection, read_orders(part.connection, settings.order))
            transaction.cut = transaction.cut.plus(theirs)
        upsert(transaction, count(batches, settings.order, session.budget), session.progress)
        keeper = keeper_of(session.store, session.budget, session.progress, settings=settings)
        ours = keeper.keep_merged(transaction, [(part.connection, part.sources) for part in parts])
        return transaction.finish(save=[each._replace(kind=each.kind.replace("added", "merged")) for each in ours])


def _check_alike(store: Store, settings: Settings, other: Store) -> None:
    if not store.is_new and is_same_file(other.path, store.path):
        raise StoreError(f"{other.path}: a store cannot be merged into itself. Name the target first, then the others")
    mismatch = settings.text_mismatch(other.settings)
    if settings.order != other.settings.order:
        mismatch = f"the orders differ ({settings.order} and {other.settings.order})"
    if settings.keep_text != other.settings.keep_text:
        mismatch = "only one of them keeps its text"
    if mismatch:
        raise StoreError(f"{other.path} cannot be merged into {store.path}: {mismatch}. Ingest its text instead")


class _Counted:
    """Every version of every source that the target has, with its number of copies."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._copies: Counter[tuple[str, ...]] = Counter()
        self._paths: set[str] = set()
        self.extend(sources)

    def extend(self, sources: Iterable[Source]) -> None:
        for source in sources:
            self._copies.update(_versions(source))
            self._paths.add(source.path)

    def lacks(self, other: Store, sources: Sequence[Source]) -> bool:
        """Whether the target has none of another store's text. If it has only a part, that is an error."""
        sources = [source for source in sources if source.bytes or source.kind in FROM_API]
        shared = [source for source in sources if self._has_some_of(source)]
        if shared and not Counter(_versions(source)[0] for source in sources) <= self._copies:
            raise StoreError(
                f"{other.path}: only some of its text is already in the target, such as {shared[0].path}, so merging "
                "would count that twice. Ingest its files into the target, which skips what that has. Or merge all "
                "the parts, as they are now, into a new store"
            )
        return not shared

    def _has_some_of(self, source: Source) -> bool:
        if source.kind in FROM_API:  # such a source is known by its path, and its digest is only a version
            return source.path in self._paths
        return any(version in self._copies for version in _versions(source))


def _versions(source: Source) -> list[tuple[str, ...]]:
    """What identifies the source's content: as it is now, and then as it was before each time that it grew."""
    kind = source.path if source.kind in FROM_API else source.kind
    return [(kind, source.field.casefold(), digest) for digest in source.versions]


def _pages(parts: Sequence[_OtherStore], order: int, progress: Progress) -> Iterator[Page]:
    sizes = [read_orders(part.connection, order) for part in parts]
    if any(sum(row.total for row in rows) > MAX_COUNT for rows in zip(*sizes)):
        raise too_large(str(parts[0].path))
    total, done = sum(row.rows for rows in sizes for row in rows), 0
    for part in parts:
        for n in range(1, order + 1):
            for page in scan(part.connection, n):
                done += page.size
                progress("Reading", done / max(total, done))
                yield page
