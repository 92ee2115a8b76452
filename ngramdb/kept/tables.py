"""The tables that only a store which keeps its text has. docs/schema.md explains each column."""

import string

from sqlalchemy import Column, Connection, Index, Integer, MetaData, Table, Text, column, inspect, select, table

from ngramdb.store.tables import required

metadata = MetaData()

documents = Table(
    "documents",
    metadata,
    Column("id", Integer, primary_key=True),
    *required(Integer, "source", "record", "tokens"),
    *required(Text, "fields"),
    Index("documents_by_source", "source"),
)

sentences = Table(
    "sentences",
    metadata,
    Column("id", Integer, primary_key=True),
    *required(Integer, "document", "ready"),
    *required(Text, "text"),
    Index("sentences_by_document", "document"),
)

# SQLite's full-text index, FTS5. It is given each sentence as the store's own tokens, and keeps no copy of them.
# It takes commands, and queries, through a hidden column that has the table's name.
sentence_index = table("sentence_index", column("rowid", Integer), column("tokens", Text), column("sentence_index"))
indexed_words = table("indexed_words", column("cnt", Integer))

_PART_OF_TOKEN = string.punctuation.replace("'", "''").replace('"', '""')
_DEFINITIONS = [
    f"""CREATE VIRTUAL TABLE sentence_index USING fts5(
        tokens, content='', columnsize=0, tokenize="ascii tokenchars '{_PART_OF_TOKEN}'")""",
    # Larger parts, merged less often, make the index quicker to build and hardly slower to search.
    "INSERT INTO sentence_index (sentence_index, rank) VALUES ('hashsize', 16000000), ('automerge', 16)",
    "CREATE VIRTUAL TABLE indexed_words USING fts5vocab(sentence_index, row)",
    # DuckDB must be able to run this too: see `VIEWS` in store/tables.py.
    """CREATE VIEW texts AS
        SELECT documents.id, CASE record WHEN 0 THEN path ELSE path || ':' || record END AS name, fields, tokens,
               (SELECT group_concat(text, '\n') FROM sentences WHERE document = documents.id) AS text
        FROM documents JOIN sources ON sources.id = source""",
]


def create_text_tables(connection: Connection) -> None:
    metadata.create_all(connection, checkfirst=False)
    for definition in _DEFINITIONS:
        connection.exec_driver_sql(definition)


def refresh_index(connection: Connection) -> None:
    """Call this before `PRAGMA integrity_check`, in the same transaction.

    A connection remembers which parts the index had at its last search. That check trusts the list, however old it is,
    and reports the parts that have since been merged as damage. Any search renews the list.
    """
    if inspect(connection).has_table(sentence_index.name):
        connection.execute(select(sentence_index.c.rowid).where(sentence_index.c.sentence_index.match('""'))).all()
