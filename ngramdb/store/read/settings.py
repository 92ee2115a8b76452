"""Read what a store says about itself: its format, its settings, and which commit it is at."""

from typing import Any

from sqlalchemy import Connection, select

from ngramdb.errors import StoreError, UsageError
from ngramdb.settings import Settings
from ngramdb.store import tables
from ngramdb.store.faults import damaged
from ngramdb.store.sql import AnyConnection, Precompiled, driver_of

# Each commit makes readers open the file again, so all three of these are on a hot path.
_REVISION = Precompiled(select(tables.alembic_version))
_COLUMNS = {
    revision: [column for column in tables.columns_at(revision, tables.settings) if column.name in vars(Settings())]
    for revision in tables.REVISIONS
}
_SETTINGS = {revision: Precompiled(select(*columns)) for revision, columns in _COLUMNS.items()}
_GENERATION = Precompiled(select(tables.settings.c.generation))


def read_revision(connection: Connection) -> str:
    """The store's format. A file that is not a store, or that a newer release wrote, is an error."""
    path = driver_of(connection).path
    if connection.exec_driver_sql("PRAGMA application_id").scalar() != tables.APPLICATION_ID:
        raise StoreError(f"{path}: this SQLite file is not an ngramdb store. Name a store, or a new file")
    revision = ", ".join(str(revision) for (revision,) in _REVISION.rows(connection, {}))
    if not revision:
        raise damaged(path, "its format is not recorded")
    if revision not in tables.REVISIONS:
        raise StoreError(f"{path}: a newer release wrote this store (format {revision}). Upgrade ngramdb")
    return revision


def read_settings(connection: Connection, revision: str) -> Settings:
    names = [column.name for column in _COLUMNS[revision]]
    try:
        (values,) = _SETTINGS[revision].rows(connection, {})
        row: dict[str, Any] = {"rules": 1, "keep_text": 0} | dict(zip(names, values))
        text = str(row["tokenizer"]), bool(row["lowercase"]), row["fingerprint"], row["rules"]
        return Settings(row["order"], *text, bool(row["keep_text"]))
    except (ValueError, TypeError, UsageError):
        raise damaged(driver_of(connection).path, "its settings are gone") from None


def read_generation(connection: AnyConnection) -> int:
    """A number that every commit raises."""
    return _GENERATION.rows(connection, {})[0][0]
