"""Write migrations/schema.sql from the Alembic revisions. Run it after adding one."""

import sqlite3
from contextlib import closing

from ngramdb.store.migrate import upgrade
from ngramdb.store.schema import SNAPSHOT, definitions


def dump() -> str:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        upgrade(connection)
        (application_id,) = connection.execute("PRAGMA application_id").fetchone()
        statements = [f"PRAGMA application_id = {application_id}", *definitions(connection).values(), "ANALYZE ngrams"]
        statements += [line.rstrip(";") for line in connection.iterdump() if line.startswith("INSERT")]
    return "-- Written by scripts/dump_schema.py. Do not edit.\n" + "".join(f"{line};\n" for line in statements)


if __name__ == "__main__":
    SNAPSHOT.write_text(dump(), encoding="utf-8")
