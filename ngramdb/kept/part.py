"""Count some of a store's documents again, into a temporary store, of which any question can then be asked."""

import os
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, FileLock
from sqlalchemy import Connection

from ngramdb.counting.counter import count_sentences
from ngramdb.errors import disk_errors
from ngramdb.kept.selection import Selection
from ngramdb.kept.sentences import sentences_where
from ngramdb.kept.tables import documents
from ngramdb.settings import MEGABYTE, log, no_progress
from ngramdb.store.store import Store
from ngramdb.store.write.session import writing
from ngramdb.store.write.upsert import upsert
from ngramdb.support.arrays import frugal_memory
from ngramdb.support.budget import Budget

_PREFIX, _IN_USE = "ngramdb-part-", "in-use"


class Part(Store):
    """The counts of a selection. Its file is deleted when nothing uses it any more."""

    nbytes = 8 * MEGABYTE  # what its connections may hold. This also limits how many the whole store's cache keeps

    def __init__(self, file: Store, whole: Store, selection: Selection) -> None:
        super().__init__(file.name, time_limit=whole.time_limit)
        self._path, self._title = whole.path, selection.title_in(whole)
        in_use = FileLock(file.path.with_name(_IN_USE), thread_local=False)
        in_use.acquire()
        weakref.finalize(self, _delete, file, in_use, os.getpid())

    @property
    def path(self) -> Path:
        """That of the whole store, which is the one that the user knows."""
        return self._path

    @property
    def title(self) -> str:
        return self._title


def part_of(store: Store, connection: Connection, selection: Selection, order: int, budget: Budget) -> Part:
    """The selection's counts up to an order, at the commit that the connection shows. They are kept until the next."""
    cache = store.cache(connection)
    with cache.get(part_of, threading.Lock):  # each count may use the whole budget, and the next may want the same
        return cache.get((Part, selection, order), partial(_count, store, connection, selection, order, budget))


def _count(store: Store, connection: Connection, selection: Selection, order: int, budget: Budget) -> Part:
    given = (row.given for row in sentences_where(connection, selection.test(connection, documents.c.id)))
    temp_dir = budget.named_temp_dir or Path(tempfile.gettempdir())
    with disk_errors(temp_dir):
        _delete_abandoned(temp_dir)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=temp_dir))  # only its owner can read it
        file, budget = Store(folder / "part.db", create=True), replace(budget, temp_dir=temp_dir)
        part = Part(file, store, selection)
    with frugal_memory():
        counts = count_sentences(given, store.tokenizer, order, budget)
    settings = replace(store.settings, order=order, keep_text=False)
    with writing(file, budget, no_progress) as session, session.transaction(settings) as transaction:
        upsert(transaction, counts, no_progress)
        if not transaction.orders[0].total:
            log.warning("%s: no document that has any text meets %s", store.path, selection)
        transaction.finish()
    return part


def _delete(file: Store, in_use: BaseFileLock, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        file.close()
        in_use.release()
        shutil.rmtree(file.path.parent, ignore_errors=True)


def _delete_abandoned(temp_dir: Path) -> None:
    """A process that was killed leaves its parts behind. A folder that has a store, and whose lock is free, is one."""
    for folder in temp_dir.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or is another user's
            if not folder.is_symlink() and any(folder.glob("part.db*")):
                with FileLock(folder / _IN_USE, timeout=0):
                    pass
                shutil.rmtree(folder)
