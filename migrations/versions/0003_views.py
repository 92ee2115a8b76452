"""Give `mle` the true totals of counts that are cut off, and write every view so that DuckDB can run it too."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("mle", "phrases", "texts"):
        op.execute(f"DROP VIEW IF EXISTS {name}")
    op.execute("""CREATE VIEW mle AS
        SELECT "order", context, word, count, context_count, 1.0 * count / context_count AS probability
        FROM (
            SELECT ngram.*, coalesce(
                CASE WHEN own.count > total THEN own.count ELSE total END,
                (SELECT CASE WHEN own.count > sum(count) THEN own.count ELSE sum(count) END
                 FROM ngrams WHERE "order" = ngram."order" AND context = ngram.context)
            ) AS context_count
            FROM (
                SELECT *, rtrim(first_words) AS own_context, substr(context, length(first_words) + 1) AS own_word
                FROM (SELECT *, rtrim(context, replace(context, ' ', '')) AS first_words FROM ngrams)
            ) AS ngram
            LEFT JOIN contexts USING (context)
            LEFT JOIN ngrams AS own
                ON own."order" = CASE own_word WHEN '<s>' THEN 1 ELSE ngram."order" - 1 END
                AND own.context = CASE own_word WHEN '<s>' THEN '' ELSE own_context END
                AND own.word = CASE own_word WHEN '<s>' THEN '</s>' ELSE own_word END
        )""")
    op.execute("""CREATE VIEW phrases AS
        SELECT "order" AS n, CASE "order" WHEN 1 THEN word ELSE context || ' ' || word END AS ngram, count
        FROM ngrams""")
    if op.get_bind().exec_driver_sql("SELECT keep_text FROM settings").scalar():
        op.execute("""CREATE VIEW texts AS
        SELECT documents.id, CASE record WHEN 0 THEN path ELSE path || ':' || record END AS name, fields, tokens,
               (SELECT group_concat(text, '\n') FROM sentences WHERE document = documents.id) AS text
        FROM documents JOIN sources ON sources.id = source""")
