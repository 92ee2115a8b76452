"""Make a store's kept text follow each change to its counts.

A file's text is read a second time for this, record by record. So counting is the same whether text is kept or not, on
a cluster too, and when an ingest resumes.
"""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, groupby
from typing import IO, cast

import numpy as np
from sqlalchemy import Connection, select

from ngramdb.counting.counter import count
from ngramdb.counting.segments import SortedCounts
from ngramdb.errors import MissingFieldError, StoreError, disk_errors
from ngramdb.kept.sentences import KeptSentence, matching, phrase_query, sentences_of
from ngramdb.kept.tables import documents, sentences
from ngramdb.kept.writer import Document, TextKeeper
from ngramdb.ledger.jobs import Job, with_progress
from ngramdb.reading.formats import WITH_FIELDS
from ngramdb.reading.options import as_chunks, read_chunks, records_with_fields
from ngramdb.settings import END, MAX_TOKEN, log
from ngramdb.store.read.sources import Source
from ngramdb.store.sql import listed
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Transaction
from ngramdb.store.write.upsert import upsert
from ngramdb.support.budget import Budget
from ngramdb.tokens.debris import ESCAPE
from ngramdb.tokens.given_sentences import checked_sentences
from ngramdb.tokens.markers import lines_of
from ngramdb.tokens.padding import pad_stream
from ngramdb.tokens.token_ids import encode_stream
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

_NO_FIELDS = "{}"
_CLAUSE = re.compile(r"[^.!?。！？]+")


# Files


def with_fields(session: Session, jobs: Sequence[Job], named: Sequence[str]) -> list[Job]:
    """The jobs, with the fields to keep. If none are named, a file keeps those that it had, or that the latest had."""
    latest = next((source.kept for source in reversed(session.sources()) if source.kept), "")
    given = json.dumps(list(dict.fromkeys(named))) if named else ""
    if named and not any(job.reading.format in WITH_FIELDS for job in jobs):
        raise jobs[0].file.error("it has no fields to keep. Leave out --keep; a trend can go --by file or folder")
    with_names = []
    for job in jobs:
        if job.reading.format in WITH_FIELDS:
            job = job._replace(source=replace(job.source, kept=given or job.source.kept or latest))
            if named:  # a table that lacks one is refused before anything is counted
                next(documents_of(job, session.store.tokenizer, strict=True), None)
        with_names.append(job)
    return with_names


def keep_files(session: Session, transaction: Transaction, jobs: Sequence[Job], strict: bool) -> list[Source]:
    """Keep the text of jobs whose new counts have been added, and return their sources, with ids.

    `strict` makes it an error if a file with fields lacks one of those to keep.
    """
    tokenizer = session.store.tokenizer
    keeper = TextKeeper(transaction, tokenizer)
    if edited := [job.source.id for job in jobs if job.is_edit]:
        upsert(transaction, counts_of(session, edited), session.progress, sign=-1)
    # What was counted of a file that has grown in mid-line has changed too, so all its text is kept afresh.
    drop_sources(session, keeper, [job.source.id for job in jobs if job.is_edit or job.undo])
    jobs = [job._replace(file=replace(job.file, start=0)) if job.undo else job for job in jobs]
    jobs = [job._replace(source=keeper.with_id(job.source)) for job in jobs]
    ends = [keeper.last_document(cast(int, job.source.id)) if job.file.start else (None, 0) for job in jobs]
    each_job = zip(with_progress(jobs, session.progress), ends, strict=True)
    keeper.add(chain.from_iterable(documents_of(job, tokenizer, strict, *end) for job, end in each_job))
    return [job.source for job in jobs]


def documents_of(
    job: Job, tokenizer: Tokenizer, strict: bool, last_id: int | None = None, last_record: int = 0
) -> Iterator[Document]:
    """The sentences are just those that counting reads. The last two arguments say where a grown file had got to."""
    file, reading, source = replace(job.file, encoding=job.reading.encoding), job.reading, job.source.id or 0
    if reading.format not in WITH_FIELDS:
        blocks = file.line_blocks(read_chunks(file, reading, tokenizer))
        yield Document(source, 0, _NO_FIELDS, (line for block in blocks for line in block.split("\n")), last_id)
        return
    names, number = json.loads(job.source.kept or "[]"), last_record
    try:
        for number, (_, text, values) in enumerate(records_with_fields(file, reading, names), last_record + 1):
            lines = [" ".join(lines_of(text))] if reading.sentences == "document" else lines_of(text)
            if reading.sentences == "prose" or ESCAPE in text or len(text) > MAX_TOKEN:
                lines = "".join(as_chunks(["\n".join(lines)], reading, tokenizer, file.label)).split("\n")
            fields = json.dumps(dict(zip(names, values)), ensure_ascii=False, default=str) if names else _NO_FIELDS
            yield Document(source, number, fields.replace("\\u0000", " "), lines)
    except MissingFieldError as error:
        if strict or error.field not in names:
            raise
        log.warning("%s: it lacks the field %r, which is kept of other files", file.label, error.field)
        if number == last_record:  # a table says so before its first row, and JSON after its last
            fewer = replace(job.source, kept=json.dumps([name for name in names if name != error.field]))
            yield from documents_of(job._replace(source=fewer), tokenizer, strict, last_id, last_record)


def has_most_lines(session: Session, job: Job) -> bool:
    """Whether the job's file still has over half of the lines that are kept for its source."""

    def tally(lines: Iterable[Sentence]) -> tuple[np.ndarray, np.ndarray]:
        texts = cast(Iterable[str], lines)
        if job.reading.sentences == "document":  # a line is then a whole text, which any edit would change
            texts = (clause for line in texts for clause in _CLAUSE.findall(line))
        hashes = np.fromiter(map(hash, filter(None, map(str.strip, texts))), np.int64)
        return np.unique(hashes, return_counts=True)

    with session.store.snapshot() as connection:
        old, old_counts = tally(row.text for row in sentences_of(connection, [job.source.id]))
    plain = job._replace(source=replace(job.source, kept=""))
    new, new_counts = tally(
        line for each in documents_of(plain, session.store.tokenizer, False) for line in each.sentences
    )
    _, in_old, in_new = np.intersect1d(old, new, assume_unique=True, return_indices=True)
    return bool(2 * np.minimum(old_counts[in_old], new_counts[in_new]).sum() > old_counts.sum())


def counts_of(session: Session, sources: Sequence[int | None]) -> Iterator[SortedCounts]:
    """Count the kept text of these sources again."""
    tokenizer, budget, order = session.store.tokenizer, session.budget, session.store.settings.order
    with session.store.snapshot() as connection:
        given = (sentence.given for sentence in sentences_of(connection, sources))
        return count(pad_stream(encode_stream(given, tokenizer, budget.batch_characters), order), order, budget)


def drop_sources(session: Session, keeper: TextKeeper, sources: Sequence[int | None]) -> None:
    if sources:
        with session.store.snapshot() as connection:
            keeper.remove(sentences_of(connection, sources))
        keeper.forget_documents(sources)


# Other stores


def copy_text(keeper: TextKeeper, other: Connection, new_ids: dict[int | None, int | None]) -> None:
    """`new_ids` gives, for the id of each of the other store's sources, its id in this one."""
    joined = documents.outerjoin(sentences, sentences.c.document == documents.c.id)
    columns = *documents.c["id", "source", "record", "fields"], sentences.c.ready, sentences.c.text
    rows = select(*columns).select_from(joined)
    by_document = groupby(other.execute(rows.order_by(documents.c.id, sentences.c.id)), lambda row: row[:4])
    keeper.add(
        Document(
            new_ids[source] or 0, record, fields, (KeptSentence(0, 0, row.ready, row.text or "").given for row in group)
        )
        for (_, source, record, fields), group in by_document
    )


# Sentences that a program hands over


class Spool:
    """Holds the given sentences on disk, from when they are counted until they can be kept."""

    def __init__(self, file: IO[str], budget: Budget) -> None:
        self._file, self._folder = file, budget.temp_dir

    def noting(self, given: Iterable[Sentence]) -> Iterator[Sentence]:
        for sentence in checked_sentences(given):
            yield sentence  # first, so that a token which is no text gets its own error
            with disk_errors(self._folder):
                self._file.write(json.dumps(sentence, default=repr) + "\n")

    def texts(self, tokenizer: Tokenizer) -> Iterator[list[Sentence]]:
        """For each string or list of tokens that was given, its sentences."""
        self._file.seek(0)
        for given in map(json.loads, self._file):
            yield [*tokenizer.lines(tokenizer.as_added(given))] if isinstance(given, str) else [given]


@contextmanager
def spooling(budget: Budget) -> Iterator[Spool]:
    with disk_errors(budget.temp_dir):
        file = tempfile.TemporaryFile("w+", encoding="ascii", dir=budget.temp_dir)  # noqa: SIM115
    with file:
        yield Spool(file, budget)


def follow_given(
    session: Session, transaction: Transaction, source: Source, texts: Iterable[list[Sentence]], sign: int
) -> Source:
    """Keep each text as a document of the source, or with a sign of -1 take it out. Return the source, with its id."""
    keeper = TextKeeper(transaction, session.store.tokenizer)
    source = keeper.with_id(source)
    id_ = cast(int, source.id)
    if sign > 0:
        first = keeper.last_document(id_)[1] + 1
        keeper.add(Document(id_, number, _NO_FIELDS, text) for number, text in enumerate(texts, first))
    else:
        _drop_subtracted(session, keeper, texts)
    return source


def _drop_subtracted(session: Session, keeper: TextKeeper, texts: Iterable[list[Sentence]]) -> None:
    """Delete a kept copy of each sentence: with the very same text if there is one, or else with the same tokens."""
    tokenizer = session.store.tokenizer
    sources = [each.id for each in session.sources() if each.kind in ("added", "merged")]
    is_added = select(documents.c.source.in_(listed(sources))).where(documents.c.id == sentences.c.document)
    wanted = Counter(each if isinstance(each, str) else tuple(each) for text in texts for each in text)
    found: dict[int, KeptSentence] = {}
    with session.store.snapshot() as connection:
        for sentence, copies in wanted.items():
            if not (tokens := tokenizer.tokens(sentence)):
                continue
            query = phrase_query([token for token in tokens if token != END])
            with closing(matching(connection, query, is_added.scalar_subquery())) as candidates:  # type: ignore[type-var]
                same = [row for row in candidates if row.id not in found and tokenizer.tokens(row.given) == tokens]
            if len(same) < copies:
                raise StoreError(
                    f"{session.store.path}: the sentence {' '.join(tokens)[:100]!r} was not given to `add` that often. "
                    "Give the text exactly as it was added. Nothing was changed"
                )
            same.sort(key=lambda row: (row.text != sentence, -row.id))
            found |= {row.id: row for row in same[:copies]}
    keeper.remove(sorted(found.values()))
    keeper.forget_documents(sources)
