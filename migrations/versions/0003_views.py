"""Record the digests of texts, and cuts. Give `mle` true totals, and write every view so that DuckDB can run it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("sources", sa.Column("text_digest", sa.Text, nullable=False, server_default=""))
    op.add_column("settings", sa.Column("is_cut", sa.Integer, nullable=False, server_default="0"))
    op.add_column("settings", sa.Column("max_undercount", sa.Integer))
    for name in ("mle", "phrases", "texts"):
        op.execute(f"DROP VIEW IF EXISTS {name}")
    op.execute("""CREATE VIEW mle AS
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
        )""")
    op.execute("""CREATE VIEW phrases AS
        SELECT "order" AS n, CASE "order" WHEN 1 THEN word ELSE context || ' ' || word END AS ngram, count
        FROM ngrams""")
    if op.get_bind().exec_driver_sql("SELECT keep_text FROM settings").scalar():
        op.execute("""CREATE VIEW texts AS
        SELECT documents.id, CASE record WHEN 0 THEN path ELSE path || ':' || record END AS name, fields, tokens,
               (SELECT group_concat(text, '\n') FROM sentences WHERE document = documents.id) AS text
        FROM documents JOIN sources ON sources.id = source""")
