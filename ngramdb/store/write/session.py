"""One writing command: the lock around its transactions, and the checks and tidying before and after them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from ngramdb.errors import StoreError, disk_errors
from ngramdb.reading.files import File
from ngramdb.reading.finding import find_files
from ngramdb.settings import Progress, Settings
from ngramdb.store import tables
from ngramdb.store.cache import Cache
from ngramdb.store.connect import side_file
from ngramdb.store.read.sources import Source, read_sources
from ngramdb.store.store import Store
from ngramdb.store.write.checkpoints import remove_checkpoints
from ngramdb.store.write.disk import remove_new_file
from ngramdb.store.write.lock import locked, mode_of
from ngramdb.store.write.tidy import require_space_to_scrub, tidy
from ngramdb.store.write.transaction import Transaction
from ngramdb.support.arrays import frugal_memory
from ngramdb.support.budget import Budget
from ngramdb.support.stamps import identity_of


class Session:
    """The right to change a store, and what the change may spend. Get one from `writing`."""

    def __init__(self, store: Store, budget: Budget, progress: Progress) -> None:
        self.store, self.budget, self.progress = store, budget, progress
        self.resources = ExitStack()  # what is open until the command ends
        self._identity = identity_of(store.name)

    def sources(self, *kinds: str) -> list[Source]:
        """What the store has counted so far, of these kinds or of all."""
        if self.store.is_new:
            return []
        with self.store.snapshot() as connection:
            return read_sources(connection, *kinds)

    @contextmanager
    def files(self, names: Iterable[str], exclude: Sequence[str]) -> Iterator[list[File]]:
        """The files that a command names, and those in its folders, apart from the store's own.

        The memory that it takes to know them comes out of the budget.
        """
        with ExitStack() as stack:
            files = find_files(names, exclude, self.store.path, self.budget, stack)
            self.budget = self.budget.beside(files=len(files))
            yield files

    def commit(self, save: Sequence[Source] = ()) -> None:
        """Make a change that leaves the counts alone. It creates or upgrades the store, and saves these sources."""
        with self.transaction(self.store.settings) as transaction:
            transaction.finish(save=save)

    def update_sources(self, sources: Sequence[Source]) -> None:
        """Save a change to these rows, such as a new path."""
        if sources:
            self.commit(sources)

    @contextmanager
    def transaction(
        self, settings: Settings, scrub: bool = False, made_from: Sequence[Path] = ()
    ) -> Iterator[Transaction]:
        """One atomic change, which takes effect only if its `finish` is called.

        `settings` are those that the counts were made with. `scrub` has the file rewritten afterwards. If the change
        creates the store, that is no more readable than the stores that it is `made_from`.
        """
        if not self.store.is_new and self.store.settings != settings:
            raise self._replaced()
        if scrub:
            require_space_to_scrub(self.store.path)
        transaction = Transaction(self.store, settings, self.budget, scrub, made_from, self._confirm_same_file)
        with closing(transaction):
            yield transaction
        if transaction.creates_store:
            self._identity = identity_of(self.store.name)

    def _confirm_same_file(self) -> None:
        if identity_of(self.store.name) != self._identity:
            raise self._replaced()

    def _replaced(self) -> StoreError:
        return StoreError(
            f"{self.store.path}: it was created, deleted or replaced during this change, so nothing was written. "
            "Reopen it, and make the change again"
        )


@contextmanager
def writing(store: Store, budget: Budget, progress: Progress) -> Iterator[Session]:
    """Be the store's only writer. Afterwards it has the newest format, and the `.db` file alone holds everything."""
    with locked(store.file), frugal_memory():
        with disk_errors(store.path):
            remove_new_file(store.path)  # which a killed writer may have left
            if not store.is_new:
                _prepare(store)
        store.last_cache = Cache()  # it may hold counts of text that is about to be removed
        session = Session(store, budget, progress)
        try:
            with session.resources:
                yield session
        except BaseException:
            with suppress(StoreError):  # the first error is the one to report
                remove_checkpoints(store.path, keep_finished=True)
                tidy(store)
            raise
        remove_checkpoints(store.path)
        tidy(store)
        # A command that found nothing to write has not upgraded the store.
        if not store.is_new and store.opened().description.revision != tables.NEWEST:
            session.commit()
            tidy(store)


def _prepare(store: Store) -> None:
    path = store.path
    if (names := path.stat().st_nlink) > 1:  # each name would get a log and locks of its own
        raise StoreError(
            f"{path}: this file has {names} names (hard links), and writing to it could damage it. "
            "Delete the other names, or write to a copy of the file"
        )
    if not os.access(path, os.W_OK):
        raise StoreError(f"{path}: it is read-only. Check the permissions of the file and its folder")
    for file in (side_file(path, "wal"), side_file(path, "shm")):
        if file.exists() and not os.access(file, os.W_OK):  # a reader made it while the store was read-only
            store.close()
            file.chmod(mode_of(path))
