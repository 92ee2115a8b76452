"""The main job: stream text into the `ngrams` table.

    stage        what leaves it                                          where the details are
    1. find      the parts of files that the store has not counted       reading/finding.py, ledger/
    2. read      chunks of text, with a sentence on each line            reading/records.py, tokens/sentences.py
    3. tokenize  batches of token ids                                    tokens/token_ids.py
    4. pad       the same, with <s> before each sentence and </s> after  tokens/padding.py
    5. count     each n-gram once, with its count, sorted by key         counting/counter.py
    6. upsert    statements that add those counts to the store           store/write/upsert.py

Each stage pulls from the one before, and stage 5 spills to disk, so memory stays within the budget for any corpus.
docs/architecture.md follows one sentence through them. A store that keeps its text gets that last: see kept/keeper.py.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from uuid import uuid4

from ngramdb.counting.counter import add_up, count_sentences
from ngramdb.counting.merging import merge_segments
from ngramdb.counting.segments import Segment, SortedCounts, form_segments
from ngramdb.errors import Faults, StoreError
from ngramdb.kept.keeper import Keeper, keeper_of
from ngramdb.ledger.digests import Prefix, digest_files
from ngramdb.ledger.jobs import Job, budget_beside_documents, new_part, report_other_readings, whole_file, with_progress
from ngramdb.ledger.verdicts import Ledger, Status, Verdict
from ngramdb.reading.deciding import decide_if_text
from ngramdb.reading.files import File
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import Progress, log
from ngramdb.store.read.cuts import Cut, require_cuttable
from ngramdb.store.read.sources import FROM_API, Source, now
from ngramdb.store.store import Store
from ngramdb.store.write.checkpoints import Checkpoints
from ngramdb.store.write.session import Session, writing
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import cannot_subtract, upsert
from ngramdb.support.arrays import frugal_memory
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.tokens.padding import pad_stream
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.token_ids import encode_chunks
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

FileCounter = Callable[[Session, list[Job], int], Iterator[SortedCounts]]
"""Stages 2 to 5. A cluster has a version of its own, which may leave out what the last argument, `min_count`, will."""


def ingest(
    session: Session,
    sources: Sequence[str],
    exclude: Sequence[str],
    options: ReadOptions,
    again: bool,
    counter: FileCounter | None = None,
    keep: Sequence[str] = (),
    tables: Sequence[File] = (),
    min_count: int = 1,
) -> Change:
    """Count files, and record them as sources, in one transaction. `keep` names fields to keep with the text."""
    require_cuttable(session.store, min_count)
    with session.files(sources, exclude) as files:
        files += tables
        tokenizer, progress = session.store.tokenizer, session.progress
        keeper = keeper_of(session.store, session.budget, progress, keep)
        jobs, updates = find_new_text(  # 1. find
            files, set(sources), options, tokenizer, session.budget, session.sources("text"), again, keeper
        )
        skipped = len(files) - len(jobs)
        files.clear()  # there may be a great many, and the jobs have all that is needed of them
        if not jobs:
            session.update_sources(updates)
            return Change(skipped=skipped)
        jobs = keeper.with_fields(jobs)
        session.budget = budget_beside_documents(session.budget, jobs)
        counts = counter(session, jobs, min_count) if counter else _count_resumably(session, jobs)  # stages 2 to 5
        with session.transaction(tokenizer.settings, scrub=any(job.is_edit for job in jobs)) as transaction:
            transaction.cut = transaction.cut.plus(Cut.at(min_count))
            upsert(transaction, counts, progress, min_count=min_count)  # 6. upsert
            # If a file has grown in mid-line, that line has just been counted whole. Take back its old start.
            undone = count_again([job.undo for job in jobs if job.undo], tokenizer, session.budget, progress)
            upsert(transaction, undone, progress, -1, min_count, stops_at_zero=transaction.cut.is_cut)
            for place, job in enumerate(jobs):  # one at a time, since a second list of them may not fit in memory
                jobs[place] = job.with_digest()
            change = transaction.finish(save=[*updates, *keeper.keep_files(transaction, jobs)])
        return change._replace(sources=len(jobs), skipped=skipped)


def find_new_text(
    files: list[File],
    named: set[str],
    options: ReadOptions,
    tokenizer: Tokenizer,
    budget: Budget,
    sources: Sequence[Source],
    again: bool,
    keeper: Keeper,
) -> tuple[list[Job], list[Source]]:
    """Stage 1: the jobs, and the other sources whose rows change. Every unreadable file is reported before any work."""
    faults = Faults()
    ledger = Ledger(digest_files(files, sources, options, budget.small_files, faults), sources, options, again)

    def job_for(verdict: Verdict) -> Job | None:
        match verdict:
            case Verdict(Status.NEW, found, once_empty):
                reading = decide_if_text(found.as_digested(), options, tokenizer.settings, found.file.name in named)
                return whole_file(found, "text", reading, once_empty) if reading else None
            case Verdict(Status.GROWN, found, Source() as source, Prefix() as counted):
                return keeper.grown(job) if (job := new_part(found, source, counted)) else None
            case Verdict(Status.EDITED | Status.EARLIER):
                return keeper.new_version(verdict)
        return None

    def read_start(job: Job) -> None:
        """HTML is spared this. Its parser refuses nothing, and would have to read the whole page."""
        next(read_chunks(job.file, job.reading, tokenizer), None)

    jobs = faults.each(job_for, ledger.verdicts())
    faults.each(read_start, (job for job in jobs if not job.file.start and job.source.format != "html"))
    faults.raise_any()
    counting = [job.source for job in jobs]
    options.refuse_unused({source.format for source in chain(counting, ledger.known())}, files[0] if files else None)
    ledger.report_skipped(counting)
    report_other_readings(ledger.verdicts(), options, keeper.fields)
    return jobs, ledger.updates(counting)


def segments_of(jobs: Iterable[Job], tokenizer: Tokenizer, budget: Budget, threads: int) -> Iterator[Segment]:
    order = tokenizer.settings.order
    chunks = chain.from_iterable(read_chunks(job.to_count(), job.reading, tokenizer) for job in jobs)  # 2. read
    tokens = encode_chunks(chunks, tokenizer, budget.batch_characters, threads)  # 3. tokenize
    padded = pad_stream(tokens, order)  # 4. pad
    return form_segments(padded, order, budget)  # 5. count, as much at a time as fits in memory


def count_again(
    jobs: Sequence[Job], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[SortedCounts]:
    """Count text that the store has, in order to subtract it."""
    segments = segments_of(with_progress(jobs, progress), tokenizer, budget, budget.threads)
    counts = add_up(segments, tokenizer.settings.order, budget)
    for job in (job for job in jobs if not job.file.start):
        job.confirm_same_text()
    return counts


def _count_resumably(session: Session, jobs: list[Job]) -> Iterator[SortedCounts]:
    """A long ingest counts its files in groups, and keeps each group's counts on disk, for a rerun to start from."""
    tokenizer, budget, settings = session.store.tokenizer, session.budget, session.store.settings

    def segments(group: list[Job], groups_before: int = 0, groups: int = 1) -> Iterator[Segment]:
        return segments_of(
            with_progress(group, session.progress, groups_before, groups), tokenizer, budget, budget.threads
        )

    if len(jobs) == 1 or sum(job.size for job in jobs) <= budget.group_bytes:
        return add_up(segments(jobs), settings.order, budget)

    checkpoints = session.resources.enter_context(closing(Checkpoints(session.store.path, budget)))
    finished, spilled = checkpoints.resume(job.key(settings) for job in jobs)
    for position, digest in finished.items():
        jobs[position].text.value = digest
    if finished:
        log.warning("Resuming, since an earlier run has counted %s of the files", f"{len(finished):,}")
    waiting = (job for position, job in enumerate(jobs) if position not in finished)
    groups = list(batched(waiting, lambda job: job.size, budget.group_bytes))
    for done, group in enumerate(groups):
        of_group = segments(group, done, len(groups))
        spilled += checkpoints.save([(job.key(settings), job.text) for job in group], of_group, settings.order)
    return merge_segments(spilled, settings.order, budget)


def add_sentences(
    store: Store, sentences: Iterable[Sentence], budget: Budget, progress: Progress, sign: int = 1, scrub: bool = False
) -> Change:
    """Count sentences that a program hands over, from stage 3 on. A sign of -1 takes them back."""
    tokenizer, keeper = store.tokenizer, keeper_of(store, budget, progress)
    with frugal_memory(), keeper.noting(sentences) as given:
        # The code that makes the sentences may be slow, or use the store, so they are counted before the lock is taken.
        counts = count_sentences(given, tokenizer, tokenizer.settings.order, budget)  # stages 3 to 5
        with writing(store, budget, progress) as session, session.transaction(tokenizer.settings, scrub) as transaction:
            from_api = session.sources(*FROM_API)
            if sign < 0 and not from_api:
                raise StoreError(f"{store.path}: nothing was ever given to `add`. Take a file's text out with `remove`")
            if sign < 0 and transaction.cut.is_cut:
                raise cannot_subtract(store.path)
            upsert(transaction, counts, progress, sign)  # 6. upsert
            # One source stands for all such text. Its digest is only a version, so that a merge can tell what it has.
            new = Source(None, "added", f"api:{uuid4()}", "", 0)
            source = next((source for source in from_api if source.kind == "added"), new)
            source = source._replace(digest=uuid4().hex, counted_at=now(), rules=tokenizer.settings.rules)
            return transaction.finish(save=[keeper.follow_noted(transaction, source, sign)])
