"""Read the text that a store keeps."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, select

from ngramdb.errors import ModelError
from ngramdb.kept.tables import documents, sentence_index, sentences
from ngramdb.store.sql import CrossJoin, Expression, Precompiled, listed, stream_rows
from ngramdb.store.store import Store
from ngramdb.store.tables import sources
from ngramdb.tokens.tokenizers import Sentence

_NEIGHBOURS = 3  # sentences on each side, which is nearly always enough to fill a line of context


class Document(NamedTuple):
    source: int | None
    record: int  # its number within the source, from 1, or 0 if it is the whole of a plain file
    sentences: Iterable[Sentence]  # each is one line, or ready tokens
    fields: str = "{}"  # a JSON object
    id: int | None = None  # given only to go on with a document that the store has


class KeptSentence(NamedTuple):
    id: int
    document: int
    ready: int  # 1 if it was given as tokens, which must not be split again
    text: str

    @property
    def given(self) -> Sentence:
        return self.text.split(" ") if self.ready else self.text


def require_text(store: Store, what: str) -> None:
    if not store.settings.keep_text:
        raise ModelError(
            f"{store.path}: {what} needs the text, and this store keeps only counts. "
            "Count the corpus into a new store that keeps it: ngramdb ingest NEW.db FILES --keep-text"
        )


def _read(connection: Connection, statement: Select[Any]) -> Generator[KeptSentence, None, None]:
    yield from map(KeptSentence._make, stream_rows(connection, statement))


def sentences_of(connection: Connection, source_ids: Iterable[int | None]) -> Iterator[KeptSentence]:
    return sentences_where(connection, documents.c.source.in_(listed(source_ids)))


def sentences_where(connection: Connection, test_of_document: Expression) -> Iterator[KeptSentence]:
    """A document at a time, each in order."""
    rows = CrossJoin(documents, sentences, sentences.c.document == documents.c.id)
    return _read(connection, select(sentences).select_from(rows).where(test_of_document))


def kept_documents(connection: Connection) -> Iterator[Document]:
    """All of them, in order. Use up each one's sentences before asking for the next."""
    joined = documents.outerjoin(sentences, sentences.c.document == documents.c.id)
    columns = *documents.c["id", "source", "record", "fields"], sentences.c.ready, sentences.c.text
    rows = connection.execute(select(*columns).select_from(joined).order_by(documents.c.id, sentences.c.id))
    for (_, source, record, fields), group in groupby(rows, lambda row: row[:4]):
        yield Document(source, record, (KeptSentence(0, 0, row.ready, row.text or "").given for row in group), fields)


def matching(connection: Connection, query: str, *tests: Expression) -> Generator[KeptSentence, None, None]:
    """The sentences that the index finds for a query in FTS5's language, or for "" all, in the order of their ids."""
    if not query:
        return _read(connection, select(sentences).where(*tests).order_by(sentences.c.id))
    rows = CrossJoin(sentence_index, sentences, sentences.c.id == sentence_index.c.rowid)
    found = select(sentences).select_from(rows).where(sentence_index.c.sentence_index.op("MATCH")(query), *tests)
    return _read(connection, found.order_by(sentence_index.c.rowid))


def phrase_query(tokens: Sequence[str]) -> str:
    """The index ignores the case of ASCII letters, so what it finds must still be compared with the tokens."""
    return '"' + " ".join(tokens).replace('"', '""') + '"'


def _beside(test: Expression, nearest_first: Expression) -> Precompiled:
    in_document = select(sentences.c.text).where(sentences.c.document == bindparam("document"), test)
    return Precompiled(in_document.order_by(nearest_first).limit(_NEIGHBOURS))


_BEFORE = _beside(sentences.c.id < bindparam("id"), sentences.c.id.desc())
_AFTER = _beside(sentences.c.id > bindparam("id"), sentences.c.id.asc())
_PLACE = Precompiled(
    select(sources.c.path, documents.c.record, documents.c.fields)
    .join_from(documents, sources, sources.c.id == documents.c.source)
    .where(documents.c.id == bindparam("document"))
)


def text_before(connection: Connection, sentence: KeptSentence) -> str:
    return " ".join(text for (text,) in reversed(_BEFORE.rows(connection, sentence._asdict())))


def text_after(connection: Connection, sentence: KeptSentence) -> str:
    return " ".join(text for (text,) in _AFTER.rows(connection, sentence._asdict()))


def name_and_fields(connection: Connection, document: int) -> tuple[str, str]:
    """A document's name is the path of its file, and then its number if it is a record. Its fields are JSON."""
    ((path, record, fields),) = _PLACE.rows(connection, {"document": document})
    return f"{path}:{record}" if record else path, fields
