"""The schema of a store, declared once. docs/schema.md explains each column.

A new store is made from these declarations. An older one reaches the same schema through the revisions in
`migrations/`, and a test checks that the two ways agree.
"""

from typing import Any

from sqlalchemy import (
    CheckConstraint,
    Column,
    Connection,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    insert,
)

APPLICATION_ID = 0x4E475244  # "NGRD", which marks an SQLite file as a store
REVISIONS = ("0001", "0002", "0003")  # every format that this release reads, oldest first
NEWEST = REVISIONS[-1]

HEAVY = 64
"""A context is heavy if the counts after it sum to at least this. Only heavy ones have a row in `contexts`."""

SUMMARY = ("total", "n1", "n2", "n3plus")
"""What smoothing needs to know of a context: the sum of the counts after it, and how many are 1, 2, and 3 or more."""

ADJUSTED_SUMMARY = tuple(f"adjusted_{name}" for name in SUMMARY)
"""The same for Kneser-Ney's adjusted counts. Such a count is the number of distinct words seen before an n-gram."""


def required(kind: type[Integer | Text], *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _added(revision: str, name: str, kind: type[Integer | Text], default: str) -> Column[Any]:
    """A column that stores older than `revision` lack."""
    return Column(name, kind, nullable=False, server_default=default, info={"since": revision})


metadata = MetaData()

ngrams = Table(
    "ngrams",
    metadata,
    Column("order", Integer, nullable=False),
    Column("context", Text, nullable=False),
    Column("word", Text, nullable=False),
    Column("count", Integer, nullable=False),
    PrimaryKeyConstraint("order", "context", "word"),
    CheckConstraint("count > 0"),
    sqlite_with_rowid=False,
)

settings = Table(
    "settings",
    metadata,
    *required(Integer, "order"),
    *required(Text, "tokenizer"),
    *required(Integer, "lowercase"),
    *required(Text, "fingerprint"),
    *required(Integer, "generation", "scrub_pending"),
    _added("0002", "rules", Integer, "1"),
    _added("0002", "keep_text", Integer, "0"),
    _added("0003", "is_cut", Integer, "0"),
    Column("max_undercount", Integer, info={"since": "0003"}),
)

sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    *required(Text, "kind", "path", "digest"),
    *required(Integer, "bytes"),
    *required(Text, "format", "encoding", "field", "sentences", "language", "counted_at", "earlier_digests"),
    *(_added("0002", name, Text, "") for name in ("dialect", "head", "stamp", "twins")),
    _added("0002", "displaced", Integer, "0"),
    _added("0002", "rules", Integer, "1"),
    _added("0002", "kept", Text, ""),
    _added("0003", "text_digest", Text, ""),
)

# The next three tables hold the statistics of smoothing. Each can be worked out again from `ngrams`.

orders = Table(
    "orders",
    metadata,
    Column("order", Integer, primary_key=True),
    *required(Integer, "rows", "total", "t1", "t2", "t3", "t4"),
    *required(Integer, "adjusted_t1", "adjusted_t2", "adjusted_t3", "adjusted_t4", "checksum", "checksum_below"),
)

repeats = Table(
    "repeats",
    metadata,
    *required(Text, "context", "word"),
    *required(Integer, "repeats"),
    PrimaryKeyConstraint("context", "word"),
    sqlite_with_rowid=False,
)

contexts = Table(
    "contexts",
    metadata,
    Column("context", Text, primary_key=True),
    *required(Integer, *SUMMARY, *ADJUSTED_SUMMARY),
    sqlite_with_rowid=False,
)

# Alembic keeps the store's format here. Declaring it lets us read it without importing Alembic, which is slow.
alembic_version = Table(
    "alembic_version",
    metadata,
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)

VIEWS = {
    # A context's count is the larger of its own row's count and its followers' sum, as in read/counts.py. To find that
    # row, `rtrim` takes the context's last word off, by dropping characters from its end until it meets a space.
    # A window over each context would be shorter, but SQLite would then sum every context even for WHERE word = ...
    "mle": """
        SELECT "order", context, word, count, context_count, 1.0 * count / context_count AS probability
        FROM (
            SELECT "order", context, word, count, coalesce(
                CASE WHEN own_count > total THEN own_count ELSE total END,
                (SELECT CASE WHEN own_count > sum(count) THEN own_count ELSE sum(count) END
                 FROM ngrams WHERE "order" = with_own_count."order" AND context = with_own_count.context)
            ) AS context_count
            FROM (
                SELECT ngram.*, coalesce(own.count, (
                    SELECT count FROM ngrams WHERE last_word = '<s>' AND "order" = 1 AND context = '' AND word = '</s>'
                )) AS own_count
                FROM (
                    SELECT *, substr(context, length(first_words) + 1) AS last_word
                    FROM (SELECT *, rtrim(context, replace(context, ' ', '')) AS first_words FROM ngrams)
                ) AS ngram
                LEFT JOIN ngrams AS own
                    ON own."order" = ngram."order" - 1 AND own.context = rtrim(first_words) AND own.word = last_word
            ) AS with_own_count
            LEFT JOIN contexts USING (context)
        )""",
    "phrases": """
        SELECT "order" AS n, CASE "order" WHEN 1 THEN word ELSE context || ' ' || word END AS ngram, count
        FROM ngrams""",
}
"""For people who write their own SQL.

DuckDB runs a view's SQL itself, and takes every column as text if it cannot. So a view uses only what both know, which
leaves out `iif`, `char`, and `max` of two values.
"""

LATER_VIEWS = {"phrases": "0002"}
"""The views that the oldest stores lack, each with the revision that added it."""


def columns_at(revision: str, table: Table) -> list[Column[Any]]:
    """The columns that a table has in a store of that format."""
    return [column for column in table.columns if column.info.get("since", revision) <= revision]


def create_schema(connection: Connection) -> None:
    """Make an empty database into an empty store of the newest format."""
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
    metadata.create_all(connection, checkfirst=False)
    for name, definition in VIEWS.items():
        connection.exec_driver_sql(f"CREATE VIEW {name} AS {definition}")
    # Once SQLite is told that "order" has few values, it uses the key even for a bare WHERE context = ...
    connection.exec_driver_sql("ANALYZE ngrams")
    connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES ('ngrams', 'ngrams', '10000000 3000000 3 1')")
    connection.execute(insert(alembic_version).values(version_num=NEWEST))
