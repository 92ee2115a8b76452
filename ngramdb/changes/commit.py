"""What every change has in common: count it, apply it, note its sources, and say what it did."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ngramdb.counting.counter import SortedCounts
from ngramdb.settings import END
from ngramdb.store.connection import exists
from ngramdb.store.queries import row_count
from ngramdb.store.session import request_scrub, require_space
from ngramdb.store.sources import Source, delete_sources, read_sources, save_sources
from ngramdb.store.store import Store
from ngramdb.store.transaction import Transaction
from ngramdb.store.upsert import apply


class Change(NamedTuple):
    """What a command did. A removal's sentences, tokens and rows are negative."""

    sources: int = 0
    skipped: int = 0
    sentences: int = 0
    tokens: int = 0
    rows: int = 0  # that appeared in `ngrams`

    def plus(self, other: "Change") -> "Change":
        return Change(*(mine + theirs for mine, theirs in zip(self, other)))


def known_sources(store: Store, kind: str | None = None) -> list[Source]:
    if not store.exists:
        return []
    with store.snapshot() as connection:
        return read_sources(connection, kind)


def commit(
    transaction: Transaction,
    passes: Iterable[SortedCounts],
    *,
    save: Sequence[Source] = (),
    delete: Sequence[Source] = (),
    sign: int = 1,
    scrub: bool = False,
) -> Change:
    with transaction:
        if scrub and exists(transaction.path):
            require_space(transaction.path, 2 * transaction.path.stat().st_size)
        sentences_before = row_count(transaction.snapshot, [END]) if transaction.snapshot else 0
        apply(transaction, passes, sign)
        connection = transaction.flush()
        save_sources(connection, save)
        delete_sources(connection, delete)
        if scrub:
            request_scrub(connection)
        sentences = row_count(connection, [END]) - sentences_before
    changes = transaction.changes
    rows = sum(change.rows for change in changes)
    return Change(len(save) + len(delete), 0, sentences, changes[0].total - sentences, rows)
