"""A whole store is built in the file `NAME-new`, which takes the store's name only once it is complete."""

import os
from collections.abc import Sequence
from pathlib import Path

from ngramdb.store.connect import side_file
from ngramdb.store.write.disk import sync
from ngramdb.support.permissions import create_private


def create_new_file(path: Path, made_from: Sequence[Path] = ()) -> Path:
    """Create it empty, and no more readable than the file at `path`, if there is one, or than those others."""
    new_file = side_file(path, "new")
    create_private(new_file, like=[path, *made_from], mode=0o644)
    return new_file


def put_in_place(path: Path) -> None:
    new_file = side_file(path, "new")
    sync(new_file)
    for suffix in ("wal", "shm", "journal"):  # SQLite would replay a deleted store's log into this one
        side_file(path, suffix).unlink(missing_ok=True)
    os.replace(new_file, path)
    if os.name == "posix":
        sync(path.parent)


def remove_new_file(path: Path) -> None:
    for suffix in ("new", "new-journal", "new-wal", "new-shm"):
        side_file(path, suffix).unlink(missing_ok=True)
