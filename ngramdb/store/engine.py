"""Own every connection that this process has to a store, and know which file those connections are on.

Three rules keep a store safe:

1. The process has one `StoreFile` for each path, which all its handles share. It lends connections, each to one
   thread at a time.
2. Connections never outlive their file. If the file at the path changes, all of them are closed before any is opened.
   SQLite finds a store's side files by name, so old and new connections would otherwise undo each other's locks.
3. No connection crosses a fork. A child would believe that it held its parent's locks, and would take none itself.
"""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine, event
from sqlalchemy.engine import ExceptionContext

from ngramdb.errors import StoreError
from ngramdb.settings import Settings
from ngramdb.store.connect import (
    DriverConnection,
    can_take_locks,
    connect_new_file,
    connect_reader,
    connect_writer,
    has_content,
    side_file,
    uri_of,
)
from ngramdb.store.faults import error_name, explain
from ngramdb.store.read.settings import read_revision, read_settings
from ngramdb.store.sql import driver_of
from ngramdb.support.stamps import Stamp, stamp_of

T = TypeVar("T")

_RECALL_SECONDS = 2  # how long to wait for other threads to hand their connections back
_IDLE_READERS = 8
_QUICK_CACHE_KB = 32_000  # single questions keep coming back to the pages of common words


class Description(NamedTuple):
    """What a store's file said about itself when the present connections were opened."""

    stamp: Stamp
    revision: str
    settings: Settings
    unwatched_wal: Path | None  # for connections that take no locks, the log whose commits they would not see

    def still_describes(self, path: Path | str) -> bool:
        return self.stamp == stamp_of(path) and not (self.unwatched_wal and has_content(self.unwatched_wal))


def _engine(connect: Callable[[Path], DriverConnection], path: Path, **pool: object) -> Engine:
    def explain_error(context: ExceptionContext) -> None:
        if isinstance(context.original_exception, sqlite3.Error):
            raise explain(context.original_exception, path)

    engine = create_engine("sqlite://", creator=partial(connect, path), **pool)
    event.listen(engine, "handle_error", explain_error)
    return engine


class StoreFile:
    """Get one with `store_file`. The file need not exist."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writing_thread: int | None = None  # the thread of this process that holds the writer's lock
        self._description: Description | None = None
        self._readers = _engine(
            connect_reader, path, poolclass=QueuePool, pool_size=_IDLE_READERS, max_overflow=-1, pool_use_lifo=True
        )
        self._writers = _engine(connect_writer, path, poolclass=QueuePool, pool_size=1, max_overflow=-1)
        self._quick: DriverConnection | None = None  # kept out of the pool, for `look_up`
        self._borrowers: dict[Connection, int | None] = {}  # the thread that has each connection; None for a stream
        self._streams: weakref.WeakSet[Generator[object, None, None]] = weakref.WeakSet()
        self._forked_while_busy = False
        self._lock = threading.RLock()  # guards all of the above
        self._handed_back = threading.Condition(self._lock)
        self._gate = threading.RLock()  # held to keep new readers out, while the present ones finish
        weakref.finalize(self, self._readers.dispose)
        weakref.finalize(self, self._writers.dispose)

    # Which file is at the path

    def description(self) -> Description:
        """Describe the file that is at the path now. If it has changed, start again with new connections."""
        with self._gate, self._lock:
            if self._description and self._description.still_describes(self.path):
                return self._description
            stamp = stamp_of(self.path)
            if self._description and self._description.stamp.identity != (stamp and stamp.identity):
                self._leave_old_file()
            self._close_idle()
            self._description = None
            if not stamp or not has_content(self.path):
                raise StoreError(
                    f"{self.path}: there is no such store. Check the name, or create one with `ngramdb ingest`"
                )
            unwatched_wal = None if can_take_locks(self.path) else side_file(self.path, "wal")
            with self.reader() as connection:
                revision = read_revision(connection)
                self._description = Description(stamp, revision, read_settings(connection, revision), unwatched_wal)
            return self._description

    def note_own_change(self, before: Description) -> None:
        """The writer calls this when it has changed the file, so that the connections need not start again."""
        with self._lock:
            stamp = stamp_of(self.path)
            if self._description is before and stamp and stamp.identity == before.stamp.identity:
                self._description = before._replace(stamp=stamp)

    def _leave_old_file(self) -> None:
        self._wait_for_other_threads()
        self._end_streams()
        if self._borrowers:
            raise StoreError(
                f"{self.path}: it was deleted or replaced while it was in use. Let that call finish, then reopen it"
            )

    # Lending connections

    @contextmanager
    def reader(self) -> Iterator[Connection]:
        """A connection that shows one commit, the latest at its first read, for as long as it is held."""
        with ExitStack() as stack:
            with self._gate:
                connection = stack.enter_context(self._lend(self._readers, threading.get_ident()))
            driver_of(connection).execute("BEGIN")  # the pool rolls it back
            yield connection

    def writer(self) -> AbstractContextManager[Connection]:
        """A connection that can change the store. Its caller holds the writer's lock."""
        return self._lend(self._writers, threading.get_ident())

    def builder(self) -> AbstractContextManager[Connection]:
        """A connection to the file in which a new store is built."""
        return self._lend(_engine(connect_new_file, self.path, poolclass=NullPool), threading.get_ident())

    def look_up(self, read: Callable[[DriverConnection], T]) -> T:
        """Run one very short statement. Borrowing from the pool would take several times as long as it does."""
        with self._lock:
            if self._quick is None:
                self._refuse_after_busy_fork()
                self._quick = connect_reader(self.path)
                self._quick.execute(f"PRAGMA cache_size = -{_QUICK_CACHE_KB}").close()
            return read(self._quick)

    def look_up_together(self, read: Callable[[DriverConnection], T]) -> T:
        """Like `look_up`, for a few such statements that must all see one commit."""

        def in_transaction(connection: DriverConnection) -> T:
            try:
                connection.execute("BEGIN")
                return read(connection)
            finally:
                connection.rollback()

        return self.look_up(in_transaction)

    def stream(self, read: Callable[[Connection], Iterator[T]]) -> Iterator[T]:
        """Yield what `read` yields, all from one commit.

        The user may read it on any thread, or leave it half read, so its connection can be taken back.
        """
        finished = False

        def borrow_and_read() -> Generator[T, None, None]:
            nonlocal finished
            with self._lend(self._readers, None) as connection:
                driver_of(connection).execute("BEGIN")  # the pool rolls it back
                yield from read(connection)
            finished = True

        items = borrow_and_read()
        self._streams.add(items)
        yield from items
        if not finished:
            raise StoreError(
                f"{self.path}: these rows cannot be read to their end, since the store was replaced or the process "
                "forked. Run the statement again"
            )

    @contextmanager
    def _lend(self, engine: Engine, borrower: int | None) -> Iterator[Connection]:
        with self._lock:
            self._refuse_after_busy_fork()
            connection, pool = engine.connect(), engine.pool
            self._borrowers[connection] = borrower
        try:
            yield connection
        finally:
            with self._lock:
                del self._borrowers[connection]
                self._handed_back.notify_all()
                if engine.pool is not pool:  # the others were closed meanwhile, so this one goes too
                    connection.invalidate()
                connection.close()

    # Taking them back

    def close(self) -> None:
        """Close the connections that are not in use. New ones are opened when they are next needed."""
        with self._lock:
            self._close_idle()
            wal = side_file(self.path, "wal")
            if self._description and wal.exists() and not has_content(wal) and not self._forked_while_busy:
                with suppress(StoreError):  # a reader that was opened after a crash could not remove the side files
                    connect_reader(self.path).close()

    def _close_idle(self) -> None:
        self._writers.dispose()
        self._readers.dispose()
        if self._quick:
            self._quick.close()
            self._quick = None

    def _wait_for_other_threads(self) -> None:
        ours = (threading.get_ident(), None)
        self._handed_back.wait_for(lambda: all(thread in ours for thread in self._borrowers.values()), _RECALL_SECONDS)

    def _end_streams(self) -> None:
        for stream in list(self._streams):
            with suppress(ValueError):  # another thread is in the middle of a read, so its connection stays lent
                stream.close()

    @contextmanager
    def forking(self) -> Iterator[None]:
        """Leave as few connections as possible open during a fork. Both processes run the end of this block."""
        parent = os.getpid()
        with self._gate, self._lock:
            self._wait_for_other_threads()
            self._close_idle()
            yield
            if os.getpid() != parent:
                self._end_streams()
                self._forked_while_busy, self.writing_thread = bool(self._borrowers), None

    def _refuse_after_busy_fork(self) -> None:
        if self._forked_while_busy:
            raise StoreError(
                f"{self.path}: this process was forked while its parent was busy with the store, so it cannot lock "
                "the file. Start the workers before or after that work, or with the 'spawn' method"
            )


_files: weakref.WeakValueDictionary[Path, StoreFile] = weakref.WeakValueDictionary()
_files_lock = threading.Lock()
_during_fork = threading.local()


def store_file(path: Path | str) -> StoreFile:
    """The process's one `StoreFile` for the path that this one leads to."""
    path = Path(os.path.realpath(path))
    with _files_lock:
        return _files.get(path) or _files.setdefault(path, StoreFile(path))


def is_database(path: Path | str) -> bool:
    """Whether a file is an SQLite database. Only SQLite may open one: closing it would drop this process's locks."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return False
    try:
        with closing(sqlite3.connect(uri_of(path, "immutable=1"), uri=True)) as connection:
            connection.execute("PRAGMA schema_version").close()
    except sqlite3.Error as error:
        return error_name(error) == "SQLITE_CORRUPT"
    return True


def _before_fork() -> None:
    stack = _during_fork.stack = ExitStack()
    stack.enter_context(_files_lock)
    for file in list(_files.values()):
        stack.enter_context(file.forking())


def _after_fork() -> None:
    _during_fork.stack.close()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
