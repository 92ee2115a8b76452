"""Counts, their sources, and the statistics of smoothing. docs/schema.md explains each column."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _columns(kind: type[sa.Integer | sa.Text], names: str) -> list[sa.Column[object]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def upgrade() -> None:
    op.execute("PRAGMA application_id = 0x4E475244")  # "NGRD"
    op.create_table(
        "ngrams",
        *_columns(sa.Integer, "order"),
        *_columns(sa.Text, "context word"),
        *_columns(sa.Integer, "count"),
        sa.PrimaryKeyConstraint("order", "context", "word"),
        sa.CheckConstraint("count > 0"),
        sqlite_with_rowid=False,
    )
    op.execute(
        """CREATE VIEW mle AS
        SELECT "order", context, word, count,
               sum(count) OVER followers AS context_count,
               1.0 * count / sum(count) OVER followers AS probability
        FROM ngrams
        WINDOW followers AS (PARTITION BY "order", context)"""
    )
    # Told that "order" has few values, the planner uses the key for a bare WHERE context = ... too.
    op.execute("ANALYZE ngrams")
    op.execute("INSERT INTO sqlite_stat1 VALUES ('ngrams', 'ngrams', '10000000 3000000 3 1')")

    op.create_table(
        "settings",
        *_columns(sa.Integer, "order"),
        *_columns(sa.Text, "tokenizer"),
        *_columns(sa.Integer, "lowercase"),
        *_columns(sa.Text, "fingerprint"),
        *_columns(sa.Integer, "generation scrub_pending"),
    )
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer, primary_key=True),
        *_columns(sa.Text, "kind path digest"),
        *_columns(sa.Integer, "bytes"),
        *_columns(sa.Text, "format encoding field sentences language counted_at earlier_digests"),
    )
    op.create_table(
        "orders",
        sa.Column("order", sa.Integer, primary_key=True),
        *_columns(sa.Integer, "rows total t1 t2 t3 t4 adjusted_t1 adjusted_t2 adjusted_t3 adjusted_t4"),
        *_columns(sa.Integer, "checksum checksum_below"),
    )
    op.create_table(
        "repeats",
        *_columns(sa.Text, "context word"),
        *_columns(sa.Integer, "repeats"),
        sa.PrimaryKeyConstraint("context", "word"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "contexts",
        sa.Column("context", sa.Text, primary_key=True),
        *_columns(sa.Integer, "total n1 n2 n3plus adjusted_total adjusted_n1 adjusted_n2 adjusted_n3plus"),
        sqlite_with_rowid=False,
    )
