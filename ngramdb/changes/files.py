"""Ingest, import and remove files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

from ngramdb.batching import batched
from ngramdb.budget import Resources
from ngramdb.changes.commit import Change, commit, known_sources
from ngramdb.changes.ledger import Job, Ledger, Surveyor, each_or_list_faults
from ngramdb.counting.counter import CountedNgrams, SortedCounts, count
from ngramdb.errors import UsageError
from ngramdb.exchange.count_reader import CountReader, counts_format
from ngramdb.settings import MAX_ORDER, AnyPath, Settings
from ngramdb.store.session import writing
from ngramdb.store.sources import Source
from ngramdb.store.store import Store
from ngramdb.store.transaction import Transaction
from ngramdb.text.files import File
from ngramdb.text.finding import find_files
from ngramdb.text.padding import pad_stream
from ngramdb.text.sentences import Reading, read_chunks
from ngramdb.text.token_ids import encode_chunks
from ngramdb.text.tokenizers import Tokenizer

GROUP_BYTES = 2**30  # a longer ingest commits as it goes, so that a rerun resumes
_STORE_BYTES_PER_GROUP_BYTE = 3  # about what text takes at order 3, so each group doubles the store

TextCounter = Callable[[Sequence[Job], Tokenizer, Resources], Iterable[SortedCounts]]


@contextmanager
def _files_to_write(
    store: Store, sources: Iterable[AnyPath], exclude: Sequence[str], resources: Resources
) -> Iterator[list[File]]:
    with writing(store.path), ExitStack() as stack:
        yield find_files(sources, exclude=exclude, store=store.path, temp_dir=resources.temp_dir, stack=stack)


def _watched(jobs: Sequence[Job], resources: Resources) -> Iterator[Job]:
    """Each job in turn, with a report of its progress, and a check when it has been read."""
    total, done = sum(job.source.bytes for job in jobs) or 1, 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        resources.progress("Reading", done / total)

    for job in jobs:
        yield job._replace(file=replace(job.file, on_read=on_read))
        job.confirm_unchanged()


def count_text(jobs: Sequence[Job], tokenizer: Tokenizer, resources: Resources) -> Iterator[SortedCounts]:
    chunks = (chunk for job in _watched(jobs, resources) for chunk in read_chunks(job.file, job.reading, tokenizer))
    order = tokenizer.settings.order
    tokens = encode_chunks(chunks, tokenizer, resources.batch_characters)
    return count(pad_stream(tokens, order), order, resources)


def ingest(
    store: Store,
    sources: Iterable[AnyPath],
    reading: Reading,
    format: str | None,
    exclude: Sequence[str],
    again: bool,
    resources: Resources,
    counter: TextCounter = count_text,
) -> Change:
    with _files_to_write(store, sources, exclude, resources) as files:
        tokenizer = store.tokenizer_to_write(Settings())
        ledger, surveyor = Ledger(known_sources(store)), Surveyor(resources.memory // 16)

        def look_at(file: File) -> Job:
            job = surveyor.survey(file, "text", reading.of(file, format))
            if again or not ledger.knows(job):
                list(islice(read_chunks(job.file, job.reading, tokenizer), 1))
            return job

        jobs, moved = ledger.to_add(each_or_list_faults(look_at, files), again)
        change = Change(skipped=len(files) - len(jobs))
        _note_moves(store, moved, resources)
        for group in _groups(jobs, store):
            transaction = Transaction(store.path, tokenizer.settings, resources)
            passes = counter(group, tokenizer, resources)
            change = change.plus(commit(transaction, passes, save=[job.source for job in group]))
        return change


def _groups(jobs: Sequence[Job], store: Store) -> Iterator[list[Job]]:
    """A large commit rewrites most of the store, so groups grow with it. The total time then stays linear."""
    waiting = iter(jobs)
    while True:
        limit = max(GROUP_BYTES, store.path.stat().st_size // _STORE_BYTES_PER_GROUP_BYTE if store.exists else 0)
        if not (group := next(batched(waiting, lambda job: job.size, limit), None)):
            return
        yield group


def _note_moves(store: Store, moved: Sequence[Source], resources: Resources) -> None:
    if moved:
        commit(Transaction(store.path, store.settings, resources), [], save=moved)


def _count_imports(jobs: Sequence[Job], reader: CountReader, transaction: Transaction) -> Iterator[SortedCounts]:
    def batches() -> Iterator[CountedNgrams]:
        yield from reader.read((job.file, job.source.format) for job in _watched(jobs, transaction.resources))
        transaction.settings = replace(transaction.settings, order=reader.order)

    return count(batches(), transaction.settings.order, transaction.resources)


def import_counts(
    store: Store,
    sources: Iterable[AnyPath],
    format: str | None,
    encoding: str,
    exclude: Sequence[str],
    again: bool,
    resources: Resources,
) -> Change:
    with _files_to_write(store, sources, exclude, resources) as files:
        # Counted text is already tokenized. A new store's order is known once the files have been read.
        tokenizer = store.tokenizer_to_write(Settings(MAX_ORDER, "whitespace"))
        order = tokenizer.settings.order if store.exists or "order" in store.wanted else None
        ledger = Ledger(known_sources(store))

        def look_at(file: File) -> Job:
            job = Surveyor(0).survey(file, "counts", Reading(counts_format(file, format), encoding, field=""))
            if again or not ledger.knows(job):
                CountReader(tokenizer, order, resources.temp_dir).look_at(job.file, job.source.format)
            return job

        jobs, moved = ledger.to_add(each_or_list_faults(look_at, files), again)
        change = Change(skipped=len(files) - len(jobs))
        _note_moves(store, moved, resources)
        if not jobs:
            return change
        transaction = Transaction(store.path, tokenizer.settings, resources)
        passes = _count_imports(jobs, CountReader(tokenizer, order, resources.temp_dir), transaction)
        return change.plus(commit(transaction, passes, save=[job.source for job in jobs]))


def remove(
    store: Store,
    sources: Iterable[AnyPath],
    field: str | None,
    exclude: Sequence[str],
    scrub: bool,
    resources: Resources,
) -> Change:
    tokenizer = store.tokenizer
    with _files_to_write(store, sources, exclude, resources) as files:
        if not files:
            raise UsageError("name at least one file to remove")
        surveyed = each_or_list_faults(partial(Surveyor(0).survey, kind="", reading=Reading()), files)
        jobs = Ledger(known_sources(store)).to_remove(surveyed, field)
        transaction = Transaction(store.path, store.settings, resources)

        def passes() -> Iterator[SortedCounts]:
            yield from count_text([job for job in jobs if job.source.kind == "text"], tokenizer, resources)
            reader = CountReader(tokenizer, store.settings.order, resources.temp_dir)
            yield from _count_imports([job for job in jobs if job.source.kind == "counts"], reader, transaction)

        return commit(transaction, passes(), delete=[job.source for job in jobs], sign=-1, scrub=scrub)
