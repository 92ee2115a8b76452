"""Get written bytes onto the disk. A whole store is built as `NAME-new`, and renamed only once it is complete."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ngramdb.settings import MEGABYTE
from ngramdb.store.connect import side_file
from ngramdb.support.permissions import create_private
from ngramdb.support.syncing import sync_descriptor
from ngramdb.support.windows import delete, patiently

_BYTES_BETWEEN_SYNCS = 16 * MEGABYTE  # how much a file must grow before it is synced again


def sync(path: Path) -> None:
    """Wait until the system has put a file's content, or a folder's list of names, on the disk."""
    descriptor = patiently(os.open, path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


class BackgroundSync:
    """Syncs a file as it grows, so that the last sync has little to wait for.

    Give it only a new file or a store's log, never a store that is in use. A sync opens and closes the file, and that
    drops every lock that this process has on it, SQLite's among them.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._synced_size = path, 0
        self._thread = ThreadPoolExecutor(1)
        self._latest_sync: Future[None] | None = None

    def keep_up(self) -> None:
        """Start a sync on another thread, if none is running and the file has grown enough."""
        if self._latest_sync and not self._latest_sync.done():
            return
        if (size := self._path.stat().st_size) > self._synced_size + _BYTES_BETWEEN_SYNCS:
            self.wait()
            self._synced_size, self._latest_sync = size, self._thread.submit(sync, self._path)

    def wait(self) -> None:
        """Wait for the latest sync, and raise its error if it failed. The system reports a failed write only once."""
        if self._latest_sync:
            self._latest_sync.result()

    def close(self) -> None:
        self._thread.shutdown()


def create_new_file(path: Path, made_from: Sequence[Path] = ()) -> Path:
    """Create it empty, and no more readable than the file at `path`, if there is one, or than those others."""
    new_file = side_file(path, "new")
    create_private(new_file, like=[path, *made_from], mode=0o644)
    return new_file


def put_in_place(path: Path) -> None:
    new_file = side_file(path, "new")
    sync(new_file)
    for suffix in ("wal", "shm", "journal"):  # SQLite would replay a deleted store's log into this one
        delete(side_file(path, suffix))
    patiently(os.replace, new_file, path)
    if os.name == "posix":
        sync(path.parent)


def remove_new_file(path: Path) -> None:
    for suffix in ("new", "new-journal", "new-wal", "new-shm"):
        delete(side_file(path, suffix))
