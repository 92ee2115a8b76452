"""Temporary files that have no names, so that the system deletes them however the process ends."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from ngramdb.errors import disk_errors
from ngramdb.settings import AnyPath


class TemporaryFile:
    """Explains its own failures, such as a full disk, and leaves alone those of the code that makes its content."""

    def __init__(self, folder: AnyPath | None, path: Path | None = None) -> None:
        """With a `path`, it is instead that private file, which outlasts the process."""
        self._name = path or folder or tempfile.gettempdir()
        with disk_errors(self._name):
            if path:
                path.touch(0o600)
            self.file: IO[bytes] = path.open("r+b") if path else tempfile.TemporaryFile(dir=self._name)  # noqa: SIM115
        # It also closes when it is no longer used. Closing the raw file skips a flush, which a full disk would fail.
        self.close = weakref.finalize(self, self.file.raw.close)

    def write(self, data: bytes) -> None:
        with disk_errors(self._name):
            self.file.write(data)

    def from_start(self) -> IO[bytes]:
        """All that was written, to read."""
        with disk_errors(self._name):
            self.file.seek(0)
        return self.file


@contextmanager
def temporary_copy(blocks: Iterable[bytes], folder: AnyPath | None) -> Iterator[IO[bytes]]:
    with closing(TemporaryFile(folder)) as copy:
        for block in blocks:
            copy.write(block)
        yield copy.from_start()
