"""The main job: stream text into the `ngrams` table.

    stage        what leaves it                                          where the details are
    1. find      the parts of files that the store has not counted       text/finding.py, changes/ledger.py
    2. read      chunks of text, with a sentence on each line            text/reading.py
    3. tokenize  batches of token ids                                    text/token_ids.py
    4. pad       the same, with <s> before each sentence and </s> after  text/padding.py
    5. count     each n-gram once, with its count, sorted by key         counting/counter.py
    6. upsert    statements that add those counts to the store           store/write/upsert.py

Stages 2 to 6 are generators, each pulling from the one before, so memory stays within the budget for any corpus.
docs/architecture.md follows one sentence through them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from uuid import uuid4

from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.changes.jobs import Job, files_to_change, with_progress
from ngramdb.changes.ledger import Ledger, Plan, report
from ngramdb.counting.counter import SortedCounts, count
from ngramdb.errors import NotTextError, StoreError
from ngramdb.settings import Progress, log
from ngramdb.store.read.sources import SourceRow, now
from ngramdb.store.store import Store
from ngramdb.store.write.session import Session, writing
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.text.files import File
from ngramdb.text.padding import pad_stream
from ngramdb.text.reading import Reading, ReadOptions, decide, read_chunks
from ngramdb.text.token_ids import encode_chunks, encode_to_count
from ngramdb.text.tokenizers import Sentence, Tokenizer

GROUP_BYTES = 2**30  # a longer ingest commits as it goes, so that a rerun resumes
_STORE_BYTES_PER_TEXT_BYTE = 3  # at order 3

FileCounter = Callable[[Sequence[Job], Tokenizer, Budget, Progress], Iterable[SortedCounts]]
"""Stages 2 to 5. A cluster has a version of its own, which runs them on its workers."""


def ingest(
    session: Session,
    sources: Sequence[str],
    exclude: Sequence[str],
    options: ReadOptions,
    again: bool,
    counter: FileCounter | None = None,
) -> Change:
    """Count files. Each group of files is one transaction, which also records them as sources."""
    tokenizer, budget, progress = session.store.tokenizer, session.budget, session.progress
    with files_to_change(session, sources, exclude) as files:
        plan = _find_new_text(session, files, set(sources), options, again)  # 1. find
        session.update_sources(plan.updates)
        change = Change(skipped=plan.skipped)
        for group in _groups(plan.jobs, session.store):
            with session.transaction(tokenizer.settings) as transaction:
                counts = (counter or count_files)(group, tokenizer, budget, progress)  # stages 2 to 5
                upsert(transaction, counts, progress)  # 6. upsert
                # If a file has grown in mid-line, that line has just been counted whole. Take back its old start.
                undone = count_files([job.undo for job in group if job.undo], tokenizer, budget, progress)
                upsert(transaction, undone, progress, sign=-1)
                change = change.plus(transaction.finish(save=[job.source for job in group]))
        return change


def count_files(
    jobs: Sequence[Job], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[SortedCounts]:
    order = tokenizer.settings.order
    texts = (read_chunks(job.file, job.reading, tokenizer) for job in with_progress(jobs, progress))  # 2. read
    tokens = encode_chunks(chain.from_iterable(texts), tokenizer, budget.batch_characters)  # 3. tokenize
    padded = pad_stream(tokens, order)  # 4. pad
    return count(padded, order, budget)  # 5. count


def _find_new_text(session: Session, files: list[File], named: set[str], options: ReadOptions, again: bool) -> Plan:
    """Compare the files with what the store has counted. Every file that cannot be read is reported before any work."""
    tokenizer = session.store.tokenizer

    def fits(source: SourceRow, file: File) -> bool:
        """Each field of a table is a source of its own. Plain text has no field, and a renamed file may show none."""
        fields = {source.field.casefold(), source.field and options.field_of(file).casefold()}
        return source.kind == "text" and len(fields - {""}) <= 1

    def read_start(job: Job) -> None:
        next(read_chunks(job.file, job.reading, tokenizer), None)

    ledger = Ledger(session, files, fits)
    plan = ledger.plan_to_add("text", lambda file: reading_if_text(file, options, tokenizer, named), read_start, again)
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


def _groups(jobs: Sequence[Job], store: Store) -> Iterator[list[Job]]:
    """A large commit rewrites most of the store, so each group may double it. The total time then stays linear."""
    waiting = iter(jobs)
    while True:
        limit = max(GROUP_BYTES, 0 if store.is_new else store.path.stat().st_size // _STORE_BYTES_PER_TEXT_BYTE)
        if not (group := next(batched(waiting, lambda job: job.size, limit), None)):
            return
        yield group


def add_sentences(
    store: Store, sentences: Iterable[Sentence], budget: Budget, progress: Progress, sign: int = 1, scrub: bool = False
) -> Change:
    """Count sentences that a program hands over, from stage 3 on. A sign of -1 takes them back."""
    tokenizer = store.tokenizer
    order = tokenizer.settings.order
    tokens = encode_to_count(sentences, tokenizer, budget.batch_characters)  # 3. tokenize
    counts = count(pad_stream(tokens, order), order, budget)  # 4. pad, and 5. count
    # The code that makes the sentences may be slow, or use the store. So the first pass, which is nearly always the
    # only one, is counted before the lock is taken.
    counts = chain(iter(list(islice(counts, 1))), counts)
    with writing(store, budget, progress) as session, session.transaction(tokenizer.settings, scrub) as transaction:
        if sign < 0 and not session.sources("added") and not session.sources("merged"):
            raise StoreError(f"{store.path}: nothing was ever given to `add`. Take a file's text out with `remove`")
        upsert(transaction, counts, progress, sign)  # 6. upsert
        # One source stands for all such text. Its digest is only a version, so that a merge can tell what it has.
        (source,) = session.sources("added") or [SourceRow(None, "added", f"api:{uuid4()}", "", 0)]
        return transaction.finish(save=[replace(source, digest=uuid4().hex, counted_at=now())])
