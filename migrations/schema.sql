-- Written by scripts/dump_schema.py. Do not edit.
PRAGMA application_id = 1313296964;
CREATE TABLE alembic_version ( version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num) );
CREATE TABLE ngrams ( "order" INTEGER NOT NULL, context TEXT NOT NULL, word TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY ("order", context, word), CHECK (count > 0) ) WITHOUT ROWID;
CREATE VIEW mle AS SELECT "order", context, word, count, sum(count) OVER followers AS context_count, 1.0 * count / sum(count) OVER followers AS probability FROM ngrams WINDOW followers AS (PARTITION BY "order", context);
CREATE TABLE settings ( "order" INTEGER NOT NULL, tokenizer TEXT NOT NULL, lowercase INTEGER NOT NULL, fingerprint TEXT NOT NULL, generation INTEGER NOT NULL, scrub_pending INTEGER NOT NULL );
CREATE TABLE sources ( id INTEGER NOT NULL, kind TEXT NOT NULL, path TEXT NOT NULL, digest TEXT NOT NULL, bytes INTEGER NOT NULL, format TEXT NOT NULL, encoding TEXT NOT NULL, field TEXT NOT NULL, sentences TEXT NOT NULL, language TEXT NOT NULL, counted_at TEXT NOT NULL, earlier_digests TEXT NOT NULL, PRIMARY KEY (id) );
CREATE TABLE orders ( "order" INTEGER NOT NULL, rows INTEGER NOT NULL, total INTEGER NOT NULL, t1 INTEGER NOT NULL, t2 INTEGER NOT NULL, t3 INTEGER NOT NULL, t4 INTEGER NOT NULL, adjusted_t1 INTEGER NOT NULL, adjusted_t2 INTEGER NOT NULL, adjusted_t3 INTEGER NOT NULL, adjusted_t4 INTEGER NOT NULL, checksum INTEGER NOT NULL, checksum_below INTEGER NOT NULL, PRIMARY KEY ("order") );
CREATE TABLE repeats ( context TEXT NOT NULL, word TEXT NOT NULL, repeats INTEGER NOT NULL, PRIMARY KEY (context, word) ) WITHOUT ROWID;
CREATE TABLE contexts ( context TEXT NOT NULL, total INTEGER NOT NULL, n1 INTEGER NOT NULL, n2 INTEGER NOT NULL, n3plus INTEGER NOT NULL, adjusted_total INTEGER NOT NULL, adjusted_n1 INTEGER NOT NULL, adjusted_n2 INTEGER NOT NULL, adjusted_n3plus INTEGER NOT NULL, PRIMARY KEY (context) ) WITHOUT ROWID;
ANALYZE ngrams;
INSERT INTO "alembic_version" VALUES('0001');
INSERT INTO "sqlite_stat1" VALUES('ngrams','ngrams','10000000 3000000 3 1');
