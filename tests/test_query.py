"""The query layer and the views, on whole counts and on counts that are cut off."""

import duckdb
import pytest
from helpers import SAM, select

TABLES = ("ngrams", "contexts", "sources", "documents", "sentences")


@pytest.mark.parametrize("view", ["mle", "phrases", "texts"])
def test_duckdb_can_run_each_view(store, write, view):
    """Its SQLite extension, which needs a download, hands it a view's SQL. If that fails, every column is text."""
    store(SAM * 40, keep_text=True).ingest(write("a.txt", "Sam\nI am"))
    duck = duckdb.connect()
    for name in TABLES:
        columns = select("test.db", "SELECT name, type FROM pragma_table_info(?)", name)
        duck.execute(
            f"CREATE TABLE {name} ({', '.join(f'{column!r} {kind}' for column, kind in columns)})".replace("'", '"')
        )
        duck.executemany(
            f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", select("test.db", f"SELECT * FROM {name}")
        )
    duck.execute(select("test.db", "SELECT sql FROM sqlite_master WHERE name = ?", view)[0][0])
    assert sorted(duck.execute(f"SELECT * FROM {view}").fetchall()) == sorted(
        select("test.db", f"SELECT * FROM {view}")
    )
