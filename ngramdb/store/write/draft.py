"""A draft is the file in which a whole store is built. It takes the store's name only once it is complete."""

import os
from collections.abc import Sequence
from pathlib import Path

from ngramdb.store.connect import side_file
from ngramdb.store.write.disk import sync
from ngramdb.support.permissions import create_private


def create_draft(path: Path, made_from: Sequence[Path] = ()) -> Path:
    """An empty draft that is no more readable than the file at `path`, if there is one, or than those others."""
    draft = side_file(path, "new")
    create_private(draft, like=[path, *made_from], mode=0o644)
    return draft


def publish_draft(path: Path) -> None:
    draft = side_file(path, "new")
    sync(draft)
    for suffix in ("wal", "shm", "journal"):  # SQLite would replay a deleted store's log into this one
        side_file(path, suffix).unlink(missing_ok=True)
    os.replace(draft, path)
    if os.name == "posix":
        sync(path.parent)


def remove_draft(path: Path) -> None:
    for suffix in ("new", "new-journal", "new-wal", "new-shm"):
        side_file(path, suffix).unlink(missing_ok=True)
