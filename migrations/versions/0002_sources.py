"""Record how sources were read, how to know them again, the edition of the rules, and what is kept. Renew views."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("dialect", "head", "stamp", "twins"):
        op.add_column("sources", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("sources", sa.Column("displaced", sa.Integer, nullable=False, server_default="0"))
    for table in ("settings", "sources"):
        op.add_column(table, sa.Column("rules", sa.Integer, nullable=False, server_default="1"))
    op.add_column("settings", sa.Column("keep_text", sa.Integer, nullable=False, server_default="0"))
    op.add_column("sources", sa.Column("kept", sa.Text, nullable=False, server_default=""))
    op.execute("""CREATE VIEW IF NOT EXISTS phrases AS
        SELECT "order" AS n, iif("order" = 1, word, context || ' ' || word) AS ngram, count FROM ngrams""")
    op.execute("DROP VIEW IF EXISTS mle")
    op.execute("""CREATE VIEW mle AS
        SELECT "order", context, word, count, context_count, 1.0 * count / context_count AS probability
        FROM (
            SELECT ngram.*, coalesce(
                total, (SELECT sum(count) FROM ngrams WHERE "order" = ngram."order" AND context = ngram.context)
            ) AS context_count
            FROM ngrams AS ngram LEFT JOIN contexts USING (context)
        )""")
