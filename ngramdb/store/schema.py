"""The schema as it stands after the last revision.

Importing Alembic takes longer than a small ingest, so a new store is made from `migrations/schema.sql`, which
scripts/dump_schema.py writes from the revisions. A test keeps the two the same.
"""

import sqlite3
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel has the folder inside the package; a checkout has it beside.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
SNAPSHOT = MIGRATIONS / "schema.sql"


def create_schema(connection: sqlite3.Connection) -> None:
    connection.executescript(SNAPSHOT.read_text(encoding="utf-8"))


def definitions(connection: sqlite3.Connection) -> dict[str, str]:
    """The statement that made each table and view, with its white space evened out."""
    rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid")
    return {name: " ".join(sql.split()) for name, sql in rows}


def columns(connection: sqlite3.Connection, name: str) -> list[tuple[str, str, int]]:
    """Each column's name, type and place in the primary key."""
    return connection.execute("SELECT name, type, pk FROM pragma_table_info(?)", [name]).fetchall()
