"""Make a store's kept text follow each change to its counts, in the same transaction.

A command gets a keeper from `keeper_of`, and calls it at each step without asking whether the store keeps text.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain

from sqlalchemy import Connection, select

from ngramdb.counting.counter import count_sentences
from ngramdb.errors import StoreError, UsageError
from ngramdb.kept.documents import documents_of, share_still_there
from ngramdb.kept.sentences import Document, kept_documents, matching, phrase_query, sentences_of
from ngramdb.kept.tables import documents, sentences
from ngramdb.kept.writer import TextWriter
from ngramdb.ledger.jobs import Job, reading_of, whole_file, with_progress
from ngramdb.ledger.verdicts import Status, Verdict
from ngramdb.reading.records import with_dialect
from ngramdb.settings import END, Progress, Settings, log
from ngramdb.store.read.sources import FROM_API, Source, latest_kept_fields
from ngramdb.store.sql import listed
from ngramdb.store.store import Store
from ngramdb.store.tables import sources as all_sources
from ngramdb.store.write.transaction import Transaction
from ngramdb.store.write.upsert import upsert
from ngramdb.support.budget import Budget
from ngramdb.support.temporary import TemporaryFile
from ngramdb.tokens.given_sentences import checked_sentences
from ngramdb.tokens.tokenizers import Sentence

_OtherStore = tuple[Connection, Sequence[Source]]


def keeper_of(
    store: Store, budget: Budget, progress: Progress, fields: Sequence[str] = (), settings: Settings | None = None
) -> "Keeper":
    """`fields` are those to keep with each record. `settings` are for a store that a merge is about to create."""
    if (settings or store.settings).keep_text:
        return TextKeeper(store, budget, progress, fields)
    if fields:
        raise UsageError(
            "--keep names a field to keep with the text, so it needs a store that was made with --keep-text"
        )
    return Keeper()


class Keeper:
    """That of a store which keeps only counts. It has nothing to do, so this class just lists the steps."""

    fields: Sequence[str] = ()  # to keep with each record

    def new_version(self, verdict: Verdict) -> Job | None:
        """The job that puts a file in place of the source at its path, of which it is an edited or earlier version."""
        if verdict.status is Status.EDITED:
            raise verdict.other_content()
        return None

    def grown(self, job: Job) -> Job:
        """The job for a file that has grown."""
        return job

    def with_fields(self, jobs: list[Job]) -> list[Job]:
        """The jobs, with the names of the fields to keep in their sources."""
        return jobs

    def keep_files(self, transaction: Transaction, jobs: list[Job]) -> list[Source]:
        """Keep the text of jobs whose counts have been added. Return their sources, to be saved."""
        return [job.source for job in jobs]

    def keep_merged(self, transaction: Transaction, others: Iterable[_OtherStore]) -> list[Source]:
        """Copy the text of other stores' sources. Return those sources, with this store's ids, to be saved."""
        return [source._replace(id=None) for _, theirs in others for source in theirs]

    @contextmanager
    def noting(self, given: Iterable[Sentence]) -> Iterator[Iterable[Sentence]]:
        """The same sentences. Those that are taken from the result are noted for `follow_noted`."""
        yield given

    def follow_noted(self, transaction: Transaction, source: Source, sign: int) -> Source:
        """Keep what was noted as the source's, or with a sign of -1 take it out. Return the source, to be saved."""
        return source

    def reindex(self, transaction: Transaction) -> None:
        """Build the index of the text afresh."""


class TextKeeper(Keeper):
    def __init__(self, store: Store, budget: Budget, progress: Progress, fields: Sequence[str] = ()) -> None:
        self._store, self._budget, self._progress, self.fields = store, budget, progress, fields

    # Files

    def new_version(self, verdict: Verdict) -> Job | None:
        """A file that has few of the source's lines may be the next of some logs, whose text must not be lost."""
        status, found, old, _ = verdict
        if status is Status.EARLIER and old and old.path != found.path:
            return None
        if old:
            file = found.as_digested()._replace(encoding=old.encoding)
            job = whole_file(found, "text", with_dialect(file, replace(reading_of(old), dialect="")), old)
            with self._store.snapshot() as connection:
                lines = (row.text for row in sentences_of(connection, [old.id]))
                share = share_still_there(lines, job, self._store.tokenizer) if job else 0
            if job and share > (0 if status is Status.EARLIER else 0.5):
                log.warning("%s: it was edited, so it replaces its old version", found.file.name)
                return job._replace(source=job.source._replace(kept=old.kept), replaces_text=True, is_edit=True)
        raise verdict.other_content("first `remove` it")

    def grown(self, job: Job) -> Job:
        """Where all the old text must be taken back, the kept copy is surer than a new reading."""
        return job._replace(undo=None, replaces_text=True) if job.undo and not job.file.start else job

    def with_fields(self, jobs: list[Job]) -> list[Job]:
        """If no fields are named, a file keeps those that it had, or else those that the latest file had."""
        named = json.dumps(list(dict.fromkeys(self.fields))) if self.fields else ""
        if named and not any(job.reading.has_fields for job in jobs):
            raise jobs[0].file.error("it has no fields to keep. Leave out --keep; a trend can go --by file or folder")
        latest = ""
        if not self._store.is_new:
            with self._store.snapshot() as connection:
                latest = latest_kept_fields(connection)

        def with_names(job: Job) -> Job:
            job = job._replace(source=job.source._replace(kept=named or job.source.kept or latest))
            if named:  # a table that lacks one is refused before anything is counted
                next(documents_of(job, self._store.tokenizer, strict=True), None)
            return job

        return [with_names(job) if job.reading.has_fields else job for job in jobs]

    def keep_files(self, transaction: Transaction, jobs: list[Job]) -> list[Source]:
        self._subtract(transaction, [job.source for job in jobs if job.replaces_text])
        # If a file has grown in mid-line, its old text has changed too, so all of its text is kept afresh.
        self._drop(transaction, [job.source for job in jobs if job.replaces_text or job.undo])
        writer = TextWriter(transaction)
        last = {job.source.id: writer.last_document(job.source.id) for job in jobs if job.file.start and not job.undo}
        for place, job in enumerate(jobs):  # in place, to save memory
            jobs[place] = job._replace(source=writer.with_id(job.source))

        def documents_in(job: Job) -> Iterator[Document]:
            job = job._replace(file=job.file._replace(start=0)) if job.undo else job
            return documents_of(job, writer.tokenizer, bool(self.fields), last.get(job.source.id))

        writer.add(chain.from_iterable(map(documents_in, with_progress(jobs, self._progress))))
        return super().keep_files(transaction, jobs)

    def take_out(self, transaction: Transaction, sources: Sequence[Source]) -> None:
        """Subtract the counts of the sources' kept text, and delete that text."""
        self._subtract(transaction, sources)
        self._drop(transaction, sources)

    def _subtract(self, transaction: Transaction, sources: Sequence[Source]) -> None:
        if not sources:
            return
        with self._store.snapshot() as connection:
            given = (row.given for row in sentences_of(connection, [source.id for source in sources]))
            counts = count_sentences(given, self._store.tokenizer, transaction.settings.order, self._budget)
        upsert(transaction, counts, self._progress, sign=-1)

    def _drop(self, transaction: Transaction, sources: Sequence[Source]) -> None:
        """Call this once in a transaction, since scrubbing indexes all the other text of the last commit."""
        if not (ids := [source.id for source in sources]):
            return
        of_sources = select(documents.c.id).where(documents.c.source.in_(listed(ids)))
        with self._store.snapshot() as connection:
            TextWriter(transaction).remove(connection, sentences.c.document.in_(of_sources), ids)

    def reindex(self, transaction: Transaction) -> None:
        with self._store.snapshot() as connection:
            TextWriter(transaction).reindex(matching(connection, ""))

    # Other stores

    def keep_merged(self, transaction: Transaction, others: Iterable[_OtherStore]) -> list[Source]:
        writer, saved = TextWriter(transaction), list[Source]()
        for connection, theirs in others:
            ours = {source.id: writer.with_id(source._replace(id=None)) for source in theirs}
            writer.add(each._replace(source=ours[each.source].id) for each in kept_documents(connection))
            saved += ours.values()
        return saved

    # Sentences that a program hands over

    @contextmanager
    def noting(self, given: Iterable[Sentence]) -> Iterator[Iterable[Sentence]]:
        """They wait on disk, since they are counted before the writer's lock is taken."""

        def noted() -> Iterator[Sentence]:
            for sentence in checked_sentences(given):
                yield sentence  # first, so that a token which is not text gets its own error
                self._noted.write(json.dumps(sentence, default=repr).encode() + b"\n")

        with closing(TemporaryFile(self._budget.temp_dir)) as self._noted:
            yield noted()

    def follow_noted(self, transaction: Transaction, source: Source, sign: int) -> Source:
        """Each string, or list of tokens, is a document."""
        writer = TextWriter(transaction)
        source, noted = writer.with_id(source), map(json.loads, self._noted.from_start())
        texts = (writer.tokenizer.lines(given) if isinstance(given, str) else [given] for given in noted)
        if sign > 0:
            first = last.record + 1 if (last := writer.last_document(source.id)) else 1
            writer.add(Document(source.id, number, text) for number, text in enumerate(texts, first))
            return source
        with self._store.snapshot() as connection:
            added = connection.scalars(select(all_sources.c.id).where(all_sources.c.kind.in_(FROM_API))).all()
            copies = self._copies_of(connection, chain.from_iterable(texts), added)
            writer.remove(connection, sentences.c.id.in_(listed(copies)), added)
        return source

    def _copies_of(self, connection: Connection, given: Iterable[Sentence], sources: Sequence[int]) -> set[int]:
        """The id of a kept copy of each sentence: with the very same text if there is one, or else the same tokens."""
        tokenizer = self._store.tokenizer
        in_sources = select(documents.c.source.in_(listed(sources))).where(documents.c.id == sentences.c.document)
        found: set[int] = set()
        for sentence, copies in Counter(each if isinstance(each, str) else tuple(each) for each in given).items():
            if not (tokens := tokenizer.tokens(sentence)):
                continue
            query = phrase_query([token for token in tokens if token != END])
            with closing(matching(connection, query, in_sources.scalar_subquery())) as candidates:
                same = [row for row in candidates if row.id not in found and tokenizer.tokens(row.given) == tokens]
            if len(same) < copies:
                raise StoreError(
                    f"{self._store.path}: the sentence {' '.join(tokens)[:100]!r} was not given to `add` that often. "
                    "Give the text exactly as it was added. Nothing was changed"
                )
            same.sort(key=lambda row: (row.text != sentence, -row.id))
            found.update(row.id for row in same[:copies])
        return found
