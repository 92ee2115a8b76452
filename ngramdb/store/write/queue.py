"""SQLite's writer is the slowest stage of an ingest, so it has a thread of its own and a queue of statements."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from sqlalchemy import Connection

from ngramdb.errors import StoreError, disk_errors
from ngramdb.store.sql import driver_of
from ngramdb.store.write.disk import BackgroundSync
from ngramdb.store.write.statements import Statement

_WORTH_HANDING_OVER = 2**11  # bytes; a smaller statement is done sooner than the other thread wakes


class WriteQueue:
    def __init__(self, connection: Connection, disk: BackgroundSync, memory: int) -> None:
        """Until `flush` returns, any other use of the connection must hold `turn`."""
        self.turn = threading.Lock()
        self._connection, self._disk, self._memory = driver_of(connection), disk, memory
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Future[None], Statement]] = deque()
        self._waiting_bytes = 0

    def submit(self, statements: Iterable[Statement]) -> None:
        """Queue the statements in order. This waits only while the queue is over its share of memory."""
        for statement in statements:
            if not self._waiting and statement.size < _WORTH_HANDING_OVER:
                self._execute(statement)
                continue
            self._waiting.append((self._thread.submit(self._execute, statement), statement))
            self._waiting_bytes += statement.size
            while self._waiting and (self._waiting_bytes > self._memory or self._waiting[0][0].done()):
                self._wait_for_first()

    def flush(self) -> None:
        """Wait until every statement has run."""
        while self._waiting:
            self._wait_for_first()

    def _wait_for_first(self) -> None:
        job, statement = self._waiting.popleft()
        self._waiting_bytes -= statement.size
        job.result()

    def _execute(self, statement: Statement) -> None:
        path = self._connection.path
        with self.turn:
            if not self._connection.in_transaction:  # SQLite rolled back after a fault, and would commit this alone
                raise StoreError(f"{path}: the write failed, and nothing was changed. Check the disk")
            before = self._connection.total_changes
            statement.sql.rows(self._connection, statement.parameters)
            if statement.rows not in (self._connection.total_changes - before, None):
                raise StoreError(f"{path}: its statistics do not match its counts. Run `ngramdb check --repair`")
        with disk_errors(path):
            self._disk.keep_up()

    def stop(self, close: Callable[[], object]) -> None:
        """Drop the statements that have not started, and then call `close`.

        The writer's thread makes that call, so that even a second Ctrl-C cannot close a connection that is in use.
        """
        for job, _ in self._waiting:
            job.cancel()
        last = self._thread.submit(close)
        self._thread.shutdown()
        last.result()
