"""Get written bytes onto the disk."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ngramdb.settings import MEGABYTE

_STEP = 16 * MEGABYTE


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class BackgroundSync:
    """Syncs a file as it grows, so that the last sync has little to wait for.

    Closing a file drops this process's locks on it, so never give it a store that is in use. Its log has no locks.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._synced = path, 0
        self._thread = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None

    def keep_up(self) -> None:
        if self._job and not self._job.done():
            return
        if (size := self._path.stat().st_size) > self._synced + _STEP:
            self.wait()
            self._synced, self._job = size, self._thread.submit(sync, self._path)

    def wait(self) -> None:
        """Raise what a sync met, since the system reports a failed write only once."""
        if self._job:
            self._job.result()

    def close(self) -> None:
        self._thread.shutdown()
