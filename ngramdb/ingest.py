"""The main job: stream text into the `ngrams` table.

    stage        what leaves it                                          where the details are
    1. find      the parts of files that the store has not counted       reading/finding.py, ledger/verdicts.py
    2. read      chunks of text, with a sentence on each line            reading/options.py
    3. tokenize  batches of token ids                                    tokens/token_ids.py
    4. pad       the same, with <s> before each sentence and </s> after  tokens/padding.py
    5. count     each n-gram once, with its count, sorted by key         counting/counter.py
    6. upsert    statements that add those counts to the store           store/write/upsert.py

Each stage pulls from the one before, and stage 5 spills to disk, so memory stays within the budget for any corpus.
docs/architecture.md follows one sentence through them. A store that keeps its text gets that last: see kept/keeping.py.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from uuid import uuid4

from ngramdb.counting.counter import add_up, count
from ngramdb.counting.merging import merge_segments
from ngramdb.counting.segments import Segment, SortedCounts, Spillable, form_segments
from ngramdb.errors import NotTextError, StoreError, UsageError
from ngramdb.kept import keeping as kept
from ngramdb.ledger.jobs import Job, files_to_change, with_progress
from ngramdb.ledger.verdicts import Ledger, Plan, report
from ngramdb.reading.files import File
from ngramdb.reading.options import Reading, ReadOptions, decide, read_chunks
from ngramdb.settings import Progress, log
from ngramdb.store.read.sources import Source, now
from ngramdb.store.store import Store
from ngramdb.store.write.checkpoints import Checkpoints
from ngramdb.store.write.session import Session, writing
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.support.arrays import frugal_memory
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.tokens.padding import pad_stream
from ngramdb.tokens.token_ids import encode_chunks, encode_to_count
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

FileCounter = Callable[[Sequence[list[Job]], Tokenizer, Budget, Progress], Iterable[Iterable[Spillable]]]
"""Gives the segments of each group of jobs in turn. A cluster has a version of its own, which runs on its workers."""


def ingest(
    session: Session,
    sources: Sequence[str],
    exclude: Sequence[str],
    options: ReadOptions,
    again: bool,
    counter: FileCounter | None = None,
    keep: Sequence[str] = (),
) -> Change:
    """Count files, and record them as sources, in one transaction. `keep` names fields to keep with the text."""
    tokenizer, budget, progress = session.store.tokenizer, session.budget, session.progress
    if keep and not tokenizer.settings.keep_text:
        raise UsageError(
            "--keep names a field to keep with the text, so it needs a store that was made with --keep-text"
        )
    with files_to_change(session, sources, exclude) as files:
        jobs, updates, _, skipped = _find_new_text(session, files, set(sources), options, again)  # 1. find
        if not jobs:
            session.update_sources(updates)
            return Change(skipped=skipped)
        if tokenizer.settings.keep_text:
            jobs = kept.with_fields(session, jobs, keep)
        counts = _count_resumably(session, jobs, counter or _count_here)  # stages 2 to 5
        with session.transaction(tokenizer.settings) as transaction:
            upsert(transaction, counts, progress)  # 6. upsert
            # If a file has grown in mid-line, that line has just been counted whole. Take back its old start.
            undone = count_files([job.undo for job in jobs if job.undo], tokenizer, budget, progress)
            upsert(transaction, undone, progress, sign=-1)
            counted = [job.source for job in jobs]
            if tokenizer.settings.keep_text:
                counted = kept.keep_files(session, transaction, jobs, strict=bool(keep))
            change = transaction.finish(save=[*updates, *counted])
        return change._replace(sources=len(jobs), skipped=skipped)


def segments_of(jobs: Iterable[Job], tokenizer: Tokenizer, budget: Budget, threads: int) -> Iterator[Segment]:
    order = tokenizer.settings.order
    chunks = chain.from_iterable(read_chunks(job.file, job.reading, tokenizer) for job in jobs)  # 2. read
    tokens = encode_chunks(chunks, tokenizer, budget.batch_characters, threads)  # 3. tokenize
    padded = pad_stream(tokens, order)  # 4. pad
    return form_segments(padded, order, budget)  # 5. count, as much at a time as fits in memory


def count_files(
    jobs: Sequence[Job], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[SortedCounts]:
    segments = segments_of(with_progress(jobs, progress), tokenizer, budget, budget.threads)
    return add_up(segments, tokenizer.settings.order, budget)


def _count_here(
    groups: Sequence[list[Job]], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[Iterator[Segment]]:
    for done, group in enumerate(groups):
        jobs = with_progress(group, progress, done, len(groups))
        yield segments_of(jobs, tokenizer, budget, budget.threads)


def _count_resumably(session: Session, jobs: list[Job], counter: FileCounter) -> Iterator[SortedCounts]:
    """A long ingest counts its files in groups, and keeps each group's counts on disk, for a rerun to start from."""
    tokenizer, budget, settings = session.store.tokenizer, session.budget, session.store.settings
    if len(jobs) == 1 or sum(job.size for job in jobs) <= budget.group_bytes:
        segments = chain.from_iterable(counter([jobs], tokenizer, budget, session.progress))
        return add_up(segments, settings.order, budget)

    checkpoints = Checkpoints(session.store.path, budget)
    finished, spilled = checkpoints.resume([job.key(settings) for job in jobs])
    if finished:
        log.warning("Resuming, since an earlier run has counted %s of the files", f"{len(finished):,}")
    waiting = (job for position, job in enumerate(jobs) if position not in finished)
    groups = list(batched(waiting, lambda job: job.size, budget.group_bytes))
    for group, of_group in zip(groups, counter(groups, tokenizer, budget, session.progress)):
        shelved = checkpoints.shelf.put_all(of_group, settings.order)
        checkpoints.save([job.key(settings) for job in group], shelved)
        spilled += shelved
    return merge_segments(spilled, settings.order, budget)


def _find_new_text(session: Session, files: list[File], named: set[str], options: ReadOptions, again: bool) -> Plan:
    """Compare the files with what the store has counted. Every file that cannot be read is reported before any work."""
    tokenizer = session.store.tokenizer

    def fits(source: Source, file: File) -> bool:
        """Each field of a table is a source of its own. Plain text has no field, and a renamed file may show none."""
        fields = {source.field.casefold(), source.field and options.field_of(file).casefold()}
        return source.kind == "text" and len(fields - {""}) <= 1

    def read_start(job: Job) -> None:
        next(read_chunks(job.file, job.reading, tokenizer), None)

    ledger = Ledger(session, files, fits)
    is_edit = partial(kept.has_most_lines, session) if tokenizer.settings.keep_text else None
    plan = ledger.plan_to_add(
        "text", lambda file: reading_if_text(file, options, tokenizer, named), read_start, again, is_edit
    )
    report(
        [file.name for file, old in plan.known if old.format == "text" and options.format_of(file) != "text"],
        "it was counted as plain text, and still is. To count it by its format, `remove` it and ingest it again",
    )
    return plan


def reading_if_text(file: File, options: ReadOptions, tokenizer: Tokenizer, named: set[str]) -> Reading | None:
    """How to read a new file. An export is left out if it only lies in a folder, and is an error if it is `named`."""
    try:
        return decide(replace(file, encoding=options.encoding), options, tokenizer)
    except NotTextError as error:
        if file.name in named:
            raise
        log.warning("%s: left out, since it is %s and not text", file.name, error.kind)
        return None


def add_sentences(
    store: Store, sentences: Iterable[Sentence], budget: Budget, progress: Progress, sign: int = 1, scrub: bool = False
) -> Change:
    """Count sentences that a program hands over, from stage 3 on. A sign of -1 takes them back."""
    tokenizer = store.tokenizer
    order = tokenizer.settings.order
    with frugal_memory(), kept.spooling(budget) if tokenizer.settings.keep_text else nullcontext() as spool:
        given = spool.noting(sentences) if spool else sentences
        tokens = encode_to_count(given, tokenizer, budget.batch_characters)  # 3. tokenize
        # The code that makes the sentences may be slow, or use the store, so they are counted before the lock is taken.
        counts = count(pad_stream(tokens, order), order, budget)  # 4. pad, and 5. count
        with writing(store, budget, progress) as session, session.transaction(tokenizer.settings, scrub) as transaction:
            if sign < 0 and not session.sources("added") and not session.sources("merged"):
                raise StoreError(f"{store.path}: nothing was ever given to `add`. Take a file's text out with `remove`")
            upsert(transaction, counts, progress, sign)  # 6. upsert
            # One source stands for all such text. Its digest is only a version, so that a merge can tell what it has.
            (source,) = session.sources("added") or [Source(None, "added", f"api:{uuid4()}", "", 0)]
            if spool:
                source = kept.follow_given(session, transaction, source, spool.texts(tokenizer), sign)
            return transaction.finish(save=[replace(source, digest=uuid4().hex, counted_at=now())])
