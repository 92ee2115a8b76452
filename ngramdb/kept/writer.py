"""Add kept text to a store and take it out, with its index, in the transaction that changes the counts."""

import json
from collections.abc import Iterable, Iterator, Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import (
    Connection,
    Integer,
    bindparam,
    cast,
    delete,
    exists,
    func,
    literal,
    literal_column,
    select,
    update,
)
from sqlalchemy.dialects.sqlite import insert

from ngramdb.kept.sentences import Document, KeptSentence, matching
from ngramdb.kept.tables import documents, sentence_index, sentences
from ngramdb.store import tables
from ngramdb.store.json_keys import KEYS
from ngramdb.store.read.sources import Source
from ngramdb.store.sql import Expression, Precompiled, listed
from ngramdb.store.write.statements import Statement
from ngramdb.store.write.transaction import Transaction
from ngramdb.support.arrays import TEXT, Ints, escaped_for_json, join, text_bytes
from ngramdb.support.batching import batched
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.cleaning import clean_utf8
from ngramdb.tokens.token_ids import LINE_END_ID, encode_sentences, ends_sentence

_ROW_COST = 20  # characters; what a sentence adds to a batch, however short it is


# Each statement takes its rows as one JSON parameter, for the reason that json_keys.py gives.
_key, _value = cast(KEYS.c.key, Integer), KEYS.c.value
_new_documents = insert(documents).from_select(
    documents.c.keys(),
    select(*(func.json_extract(_value, f"$[{place}]") for place in range(5))).where(literal_column("true")),
)
_ADD_DOCUMENTS = Precompiled(
    _new_documents.on_conflict_do_update(
        index_elements=["id"], set_={"tokens": documents.c.tokens + _new_documents.excluded.tokens}
    )
)
# A sentence's key holds two numbers: twice its document, plus 1 if it is ready tokens.
_sentence_rows = select(bindparam("first", type_=Integer) + KEYS.c.rowid, _key // 2, _key % 2, _value)
_ADD_SENTENCES = Precompiled(insert(sentences).from_select(sentences.c.keys(), _sentence_rows))
_INDEX = Precompiled(insert(sentence_index).from_select(["rowid", "tokens"], select(_key, _value)))
_UNINDEX = Precompiled(
    insert(sentence_index).from_select(["sentence_index", "rowid", "tokens"], select(literal("delete"), _key, _value))
)
_ADD_TOKENS = Precompiled(
    update(documents).where(documents.c.id == _key).values(tokens=documents.c.tokens + cast(_value, Integer))
)


class _NewRows(NamedTuple):
    """What one batch adds to each table, as JSON."""

    documents: bytes
    sentences: bytes
    tokens: bytes  # for the index
    first_sentence: int  # its id, or 0 if there is none

    def size(self) -> int:
        return len(self.documents) + len(self.sentences) + len(self.tokens)


def _adding(group: Sequence[_NewRows]) -> list[Statement]:
    new_documents, new_sentences, tokens, firsts = zip(*group)
    return [
        Statement(_ADD_DOCUMENTS, {"keys": _joined(new_documents)}),
        Statement(_ADD_SENTENCES, {"keys": _joined(new_sentences), "first": next(filter(None, firsts), 0)}),
        Statement(_INDEX, {"keys": _joined(tokens)}),
    ]


def _joined(parts: Sequence[bytes]) -> bytes:
    """Several JSON arrays, or several objects, as one."""
    return b"%b%b%b" % (parts[0][:1], b",".join(filter(None, (part[1:-1] for part in parts))), parts[0][-1:])


class TextWriter:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self.tokenizer = transaction, transaction.tokenizer
        self._last_source, self._last_document, self._last_sentence = (
            transaction.connection().execute(select(func.coalesce(func.max(table.c.id), 0))).scalar_one()
            for table in (tables.sources, documents, sentences)
        )

    def with_id(self, source: Source) -> Source:
        """Documents refer to their source, so a new one needs its id before it is saved."""
        if source.id is not None:
            return source
        self._last_source += 1
        return source._replace(id=self._last_source)

    def last_document(self, source: int | None) -> Document | None:
        """The source's last document, without its text."""
        of_source = select(documents.c.id, documents.c.record).where(documents.c.source == source)
        row = self._transaction.connection().execute(of_source.order_by(documents.c.id.desc()).limit(1)).first()
        return Document(source, row.record, (), id=row.id) if row else None

    def add(self, new: Iterable[Document]) -> None:
        batches = batched(self._numbered(new), lambda row: len(row[1].text) + _ROW_COST, self._batch_size)
        prepared = parallel_map(self._prepared, batches)
        # The index is written out after each statement, and few large parts are quicker to write than many small ones.
        for group in batched(prepared, _NewRows.size, self._transaction.budget.text_statements):
            self._transaction.submit(_adding(group))

    @property
    def _batch_size(self) -> int:
        return self.tokenizer.batch_characters(self._transaction.budget.batch_characters)

    def _numbered(self, new: Iterable[Document]) -> Iterator[tuple[Document, KeptSentence]]:
        """Each sentence that is not blank, with its document.

        A document starts with an empty sentence that has the id 0, so that it gets its row even if it has no text.
        """
        for document in new:
            self._last_document += document.id is None
            id_ = document.id or self._last_document
            yield document, KeptSentence(0, id_, 0, "")
            for sentence in document.sentences:
                ready = not isinstance(sentence, str)
                text = sentence.replace("\0", " ") if isinstance(sentence, str) else " ".join(sentence)
                if text and not text.isspace():
                    self._last_sentence += 1
                    yield document, KeptSentence(self._last_sentence, id_, ready, text)

    def _prepared(self, batch: list[tuple[Document, KeptSentence]]) -> _NewRows:
        rows = [sentence for _, sentence in batch if sentence.id]
        spaced, tokens = self._tokenize(rows)
        by_id = {sentence.document: document for document, sentence in batch}
        described = [(id_, each.source, each.record, tokens.get(id_, 0), each.fields) for id_, each in by_id.items()]
        texts = _as_object((2 * row.document + row.ready for row in rows), (row.text for row in rows))
        return _NewRows(clean_utf8(json.dumps(described, ensure_ascii=False)), texts, spaced, rows[0].id if rows else 0)

    def remove(self, last_commit: Connection, is_removed: Expression, sources: Iterable[int | None]) -> None:
        """Delete the sentences that pass this test, and the documents of these sources that are then empty.

        The index holds on to deleted words, even after FTS5's `optimize`. So to scrub it is to build it afresh.
        """
        if self._transaction.scrubs:
            self._transaction.connection().execute(delete(sentences).where(is_removed))
            self.reindex(matching(last_commit, "", ~is_removed))
        else:  # the index keeps no text, so it must be told the tokens of each sentence again
            removed = self._batches(matching(last_commit, "", is_removed))
            for spaced, tokens in parallel_map(self._tokenize, removed, threads=1):
                fewer = Statement(_ADD_TOKENS, {"keys": json.dumps({id_: -size for id_, size in tokens.items()})})
                self._transaction.submit([Statement(_UNINDEX, {"keys": spaced}), fewer])
            self._transaction.connection().execute(delete(sentences).where(is_removed))
        is_empty = ~exists().where(sentences.c.document == documents.c.id)
        self._transaction.connection().execute(
            delete(documents).where(documents.c.source.in_(listed(sources)), is_empty)
        )

    def reindex(self, every: Iterable[KeptSentence]) -> None:
        """Work out the index, and each document's number of tokens, afresh."""
        self._transaction.connection().execute(insert(sentence_index).values(sentence_index="delete-all"))
        self._transaction.connection().execute(update(documents).values(tokens=0))
        for spaced, tokens in parallel_map(self._tokenize, self._batches(every)):
            added = Statement(_ADD_TOKENS, {"keys": json.dumps(tokens)})
            self._transaction.submit([Statement(_INDEX, {"keys": spaced}), added])

    def _batches(self, rows: Iterable[KeptSentence]) -> Iterator[list[KeptSentence]]:
        return batched(rows, lambda row: len(row.text) + _ROW_COST, self._batch_size)

    def _tokenize(self, rows: Sequence[KeptSentence]) -> tuple[bytes, dict[int, int]]:
        """A JSON object of each sentence's id and its spaced tokens, and how many tokens each document has here."""
        if not rows:
            return b"{}", {}
        words, ids = encode_sentences([row.given for row in rows], self.tokenizer)
        is_token = ~ends_sentence(ids)
        # Shape (sentences + 1,): how many tokens come before each sentence, and how many there are in all.
        offsets: Ints = np.append(0, np.cumsum(is_token, dtype=np.int64)[ids == LINE_END_ID])
        by_sentence = pa.LargeListArray.from_arrays(offsets, escaped_for_json(words).take(ids[is_token]))
        spaced = pc.binary_join(by_sentence, pa.scalar(" ", TEXT))
        pairs = join('"', pa.array([row.id for row in rows]).cast(TEXT), '":"', spaced, '",')
        tokens = dict.fromkeys((row.document for row in rows), 0)
        for row, number in zip(rows, np.diff(offsets).tolist()):
            tokens[row.document] += number
        return b"{" + text_bytes(pairs)[:-1] + b"}", tokens


def _as_object(keys: Iterable[int], texts: Iterable[str]) -> bytes:
    """A key may stand many times. SQLite's `json_each` still gives every pair."""
    return clean_utf8("{" + ",".join([f'"{key}":{encode_basestring(text)}' for key, text in zip(keys, texts)]) + "}")
