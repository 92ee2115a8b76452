"""One atomic change to a store.

An existing store changes in an SQLite transaction, which first upgrades it if its format is older. A new store is built
in a file of its own, with no journal, and takes its own name only when it is whole.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, update

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import disk_errors
from ngramdb.kept.tables import create_text_tables
from ngramdb.settings import END, Settings
from ngramdb.store import tables
from ngramdb.store.connect import side_file
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.cuts import Cut, read_cut
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import OrderStatistics, read_orders
from ngramdb.store.read.settings import read_revision
from ngramdb.store.read.sources import Source
from ngramdb.store.sql import listed
from ngramdb.store.store import Store
from ngramdb.store.upgrade import upgrade
from ngramdb.store.write.disk import BackgroundSync, create_new_file, put_in_place, remove_new_file
from ngramdb.store.write.queue import WriteQueue
from ngramdb.store.write.statements import Statement
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import Tokenizer, load_tokenizer

_SOURCES_IN_A_STATEMENT = 1000


class Change(NamedTuple):
    """What a command did. A removal's sentences, tokens and rows are negative."""

    sources: int = 0
    skipped: int = 0
    sentences: int = 0
    tokens: int = 0
    rows: int = 0  # that appeared in `ngrams`


class Transaction:
    """Get one from `Session.transaction`. Leaving it without calling `finish` changes nothing."""

    orders: list[OrderStatistics]
    """The `orders` table as it will be saved. Whoever changes the counts keeps this up to date."""
    cut: Cut
    """Likewise, what is saved of how exact the counts are."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        budget: Budget,
        scrub: bool,
        made_from: Sequence[Path],
        confirm_same_file: Callable[[], None],
    ) -> None:
        self.path, self.settings, self.budget, self.creates_store = store.path, settings, budget, store.is_new
        self._store, self.scrubs, self._confirm_same_file = store, scrub, confirm_same_file
        self._has_written, self._starts_empty = False, self.creates_store
        with ExitStack() as stack:
            self._connections = ExitStack()
            if self.creates_store:
                stack.callback(remove_new_file, self.path)
            stack.enter_context(self._connections)  # closing the writer's connection rolls back what is not committed
            self._connection = self._begin_new_store(made_from) if self.creates_store else self._begin()
            self._disk = BackgroundSync(side_file(self.path, "new" if self.creates_store else "wal"))
            stack.callback(self._disk.close)
            self.orders = self._orders_before = read_orders(self._connection, settings.order)
            self.cut = Cut() if self.creates_store else read_cut(self._connection, self.orders)
            self._sentences_before = count_of(self._connection, [END])
            self._queue = WriteQueue(self._connection, self._disk, budget.write_queue)
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._queue.stop(self._cleanup.close)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.settings) if self._store.is_new else self._store.tokenizer

    def _begin(self) -> Connection:
        connection = self._connections.enter_context(self._store.file.writer())
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if read_revision(connection) != tables.NEWEST:
            upgrade(connection)
        self._last_commit = self._connections.enter_context(self._store.snapshot())
        return connection

    def _begin_new_store(self, made_from: Sequence[Path]) -> Connection:
        with disk_errors(self.path):
            create_new_file(self.path, made_from)
        connection = self._connections.enter_context(self._store.file.builder())
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        tables.create_schema(connection)
        if self.settings.keep_text:
            create_text_tables(connection)
        return connection

    def lookup(self, vocabulary: Vocabulary) -> Lookup:
        """Look up the store as it is now. A row that is written afterwards may show its old value or its new one."""
        if self._has_written:
            return Lookup(vocabulary, self.connection(), self._queue.turn)
        return self.lookup_at_start(vocabulary)

    def lookup_at_start(self, vocabulary: Vocabulary) -> Lookup:
        """The last commit has a connection of its own, so this never waits for the writer."""
        return Lookup(vocabulary, None if self._starts_empty else self._last_commit)

    def start_empty(self) -> None:
        """Delete all the counts, as the first step of this change. The file is shrunk afterwards."""
        for table in (tables.ngrams, tables.repeats, tables.contexts):
            self._connection.execute(delete(table))
        self.orders, self._starts_empty, self.scrubs = [OrderStatistics()] * len(self.orders), True, True

    def added(self) -> list[OrderStatistics]:
        """What this change has added to each order so far."""
        return [now.minus(before) for now, before in zip(self.orders, self._orders_before)]

    def submit(self, statements: Iterable[Statement]) -> None:
        self._has_written = True
        self._queue.submit(statements)

    def connection(self) -> Connection:
        """Wait for the queue. The connection then shows every change so far, and takes more until the next `submit`."""
        self._queue.flush()
        return self._connection

    def finish(self, *, save: Sequence[Source] = (), forget: Sequence[Source] = (), order: int | None = None) -> Change:
        """Commit, with these changes to the list of sources. `order` lowers the order of a new store."""
        connection = self.connection()
        connection.execute(delete(tables.orders))
        orders = [{"order": n, **row._asdict()} for n, row in enumerate(self.orders[:order], 1)]
        connection.execute(insert(tables.orders), orders)
        _write_sources(connection, save, forget)
        if self.creates_store:
            settings = asdict(replace(self.settings, order=order or self.settings.order))
            connection.execute(insert(tables.settings), settings | {"generation": 0, "scrub_pending": 0})
        state = self.cut._asdict() | ({"scrub_pending": 1} if self.scrubs else {})
        connection.execute(update(tables.settings).values(generation=tables.settings.c.generation + 1, **state))

        sentences = count_of(connection, [END]) - self._sentences_before
        tokens, rows = self.added()[0].total - sentences, sum(each.rows for each in self.added())
        with disk_errors(self.path):
            self._disk.wait()
            self._confirm_same_file()
            connection.commit()
            if self.creates_store:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
                self._connections.close()
                put_in_place(self.path)
        return Change(len(save) + len(forget), 0, sentences, tokens, rows)


def _write_sources(connection: Connection, save: Sequence[Source], forget: Sequence[Source]) -> None:
    """A saved source that has an id replaces the row with that id."""
    for start in range(0, len(save), _SOURCES_IN_A_STATEMENT):
        rows = [source._asdict() for source in save[start : start + _SOURCES_IN_A_STATEMENT]]
        connection.execute(insert(tables.sources).prefix_with("OR REPLACE"), rows)
    if forget:
        connection.execute(delete(tables.sources).where(tables.sources.c.id.in_(listed(each.id for each in forget))))
