"""The public object, and the ways to get one."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ngramdb.api.changes import Changes
from ngramdb.api.counts import Counts
from ngramdb.api.explore import Explore
from ngramdb.api.exports import Exports
from ngramdb.api.tasks import Tasks
from ngramdb.budget import Resources, parse_memory
from ngramdb.errors import StoreError, UsageError
from ngramdb.settings import FROZEN_MAGIC, AnyPath, Progress
from ngramdb.store.store import Store

if TYPE_CHECKING:
    from ngramdb.models.frozen import FrozenModel


class Database(Changes, Counts, Exports, Tasks, Explore):
    """An open store. Threads may share it, and it always shows the latest commit of any process."""


def open(
    path: AnyPath,
    *,
    order: int | None = None,
    tokenizer: str | None = None,
    lowercase: bool | None = None,
    create: bool = False,
    memory: int | str = "1G",
    temp_dir: AnyPath | None = None,
    progress: Progress | None = None,
) -> "Database":
    """Open a store, or with `create` make one if there is none.

    A new store has order 3, the `words` tokenizer and its case kept, unless told otherwise. Its file appears at its
    first use. An existing store has its own settings, and contradicting them is an error.
    """
    store = Store(path, order, tokenizer, lowercase)
    if store.exists or not create:
        store.settings  # noqa: B018 (fail now if this is no store)
    elif not store.path.parent.is_dir():
        raise StoreError(f"{path}: there is no folder {store.path.parent}. Make it first")
    if temp_dir is not None and not os.path.isdir(temp_dir):
        raise UsageError(f"{temp_dir}: there is no such folder for temporary files")
    resources = Resources(parse_memory(memory), Path(temp_dir or store.path.parent), *[progress] if progress else [])
    return Database(store, resources)


def load_frozen(path: AnyPath) -> "FrozenModel":
    """Load a model that `Database.freeze` wrote."""
    from ngramdb.models.frozen import FrozenModel

    return FrozenModel(path)


def is_frozen(path: AnyPath) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and _head(Path(path)) == FROZEN_MAGIC


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(FROZEN_MAGIC))
