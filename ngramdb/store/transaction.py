"""One atomic change to a store. SQLite is the bottleneck, so it gets its own thread and a queue of statements."""

import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

from ngramdb.budget import Resources
from ngramdb.errors import StoreError
from ngramdb.settings import Settings
from ngramdb.store.bulk import Statement
from ngramdb.store.connection import connect, exists, open_reader, side_file
from ngramdb.store.disk import BackgroundSync, sync
from ngramdb.store.orders import OrderStatistics, read_orders, write_orders
from ngramdb.store.schema import create_schema

_PAGE_SIZE = 16384  # smaller pages make small changes cheaper, but building a tenth slower


class Transaction:
    """A context manager. Its caller holds the store's lock.

    A new store is built under another name with no journal, and takes its own name only when it is whole.
    """

    def __init__(self, path: Path, settings: Settings, resources: Resources, large_statements: bool = False) -> None:
        self._temp_store = "FILE" if large_statements else "MEMORY"  # for sorting, and for one statement's journal
        self.path, self.settings, self.resources = path, settings, resources
        self._draft = None if exists(path) else side_file(path, "new")
        self._thread = ThreadPoolExecutor(1)
        self._disk = BackgroundSync(self._draft or side_file(path, "wal"))
        self._queue: deque[tuple[Future[None], int]] = deque()
        self._queued_bytes = 0
        self._connection: sqlite3.Connection | None = None
        self.snapshot = None if self._draft else open_reader(path)
        self._passes = 0
        self.orders = (
            read_orders(self.snapshot, settings.order) if self.snapshot else [OrderStatistics()] * settings.order
        )
        self._orders_before = self.orders

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            self._thread.shutdown(cancel_futures=True)
            self._disk.close()
            self._close()  # which rolls back what is not committed
            if self._draft:
                self._draft.unlink(missing_ok=True)

    @property
    def changes(self) -> list[OrderStatistics]:
        """What this transaction has added to each order."""
        before = (OrderStatistics(-old.rows, -old.total) for old in self._orders_before)
        return [new.plus(old) for new, old in zip(self.orders, before)]

    def before_pass(self) -> sqlite3.Connection | None:
        """Where the next pass reads old values, or None if there are none.

        A pass writes each key once. So the first can read the committed state, on the core that the writer leaves free.
        """
        self._passes += 1
        self._start()
        return self.snapshot if self._passes == 1 else self.flush()

    def submit(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            size = len(statement.parameters["keys"]) + len(statement.parameters.get("digits", b""))
            self._enqueue(lambda statement=statement: self._execute(statement), size)  # type: ignore[misc]

    def flush(self) -> sqlite3.Connection:
        """Wait for the queue. The connection then shows every change so far, and takes more."""
        self._start()
        self._wait(-1)
        assert self._connection
        return self._connection

    def _start(self) -> None:
        if not self._connection and not self._queue:
            self._enqueue(self._begin, 0)

    def _enqueue(self, job: Callable[[], None], size: int) -> None:
        self._queue.append((self._thread.submit(job), size))
        self._queued_bytes += size
        self._wait(self.resources.memory // 10)

    def _wait(self, bytes_left: int) -> None:
        while self._queue and (self._queued_bytes > bytes_left or self._queue[0][0].done()):
            job, size = self._queue.popleft()
            job.result()
            self._queued_bytes -= size

    def _begin(self) -> None:
        connection = connect(self._draft or self.path, "mode=rwc")
        if self._draft:
            connection.execute(f"PRAGMA page_size = {_PAGE_SIZE}")
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            create_schema(connection)
        else:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        connection.execute("PRAGMA wal_autocheckpoint = 0")  # `writing` checkpoints, once our own reader is gone
        connection.execute(f"PRAGMA temp_store = {self._temp_store}")
        connection.execute("BEGIN IMMEDIATE")
        self._connection = connection

    def _execute(self, statement: Statement) -> None:
        assert self._connection
        if not self._connection.in_transaction:  # SQLite rolled back after a fault, and would commit this by itself
            raise StoreError(f"{self.path}: the write failed, and nothing was changed. Check the disk")
        if self._connection.execute(statement.sql, statement.parameters).rowcount != statement.rows:
            raise StoreError(f"{self.path}: its statistics do not match its counts. Run `ngramdb check --repair`")
        self._disk.keep_up()

    def _commit(self) -> None:
        connection = self.flush()
        write_orders(connection, self.orders[: self.settings.order])
        if self._draft:
            connection.execute("INSERT INTO settings VALUES (?, ?, ?, ?, 0, 0)", astuple(self.settings))
        connection.execute("UPDATE settings SET generation = generation + 1")
        self._disk.wait()
        connection.execute("COMMIT")
        if self._draft:
            connection.execute("PRAGMA journal_mode = WAL")
            self._close()
            self._publish(self._draft)

    def _publish(self, draft: Path) -> None:
        sync(draft)
        for suffix in ("wal", "shm", "journal"):  # SQLite would replay a deleted store's log into this one
            side_file(self.path, suffix).unlink(missing_ok=True)
        os.replace(draft, self.path)
        if os.name == "posix":
            sync(self.path.parent)

    def _close(self) -> None:
        for connection in (self.snapshot, self._connection):
            if connection:
                connection.close()
