"""Hand out the tasks, and fetch the counts in order. The package's docstring defines the terms."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

import numpy as np

from ngramdb.cluster import worker
from ngramdb.cluster.assignments import assign, digest_ends, sizes
from ngramdb.cluster.bundles import Bundle, TaskBudget
from ngramdb.cluster.known_ngrams import filter_of
from ngramdb.cluster.summing import Remote, final_groups, submit_sum
from ngramdb.counting.columns import spans
from ngramdb.counting.counter import add_up
from ngramdb.counting.segments import SortedCounts
from ngramdb.errors import InputError, NgramdbError, require
from ngramdb.ingest import FileCounter
from ngramdb.ledger.jobs import Job
from ngramdb.reading.files import STDIN
from ngramdb.settings import MEGABYTE, Progress
from ngramdb.store.write.session import Session
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.tokenizers import Tokenizer
from ngramdb.version import __version__

_PATIENCE = 10  # seconds, for the scheduler to answer and for a first worker to join
_AHEAD = 3  # final sums for each of the cluster's threads, which run or wait to be fetched
_MESSAGE_BYTES = 8 * MEGABYTE  # Dask warns of a task with much more in its arguments


@contextmanager
def counting_on(cluster: Any) -> Iterator[FileCounter]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which stays open."""
    distributed = require("distributed", "cluster")
    with ExitStack() as stack:
        if isinstance(cluster, str):
            try:
                cluster = distributed.Client(cluster, timeout=_PATIENCE, set_as_default=False)
            except (OSError, ValueError) as error:
                raise NgramdbError(
                    f"cannot reach the Dask scheduler at {cluster} ({error}). "
                    "Start `dask scheduler`, and give the address that it prints"
                ) from error
            stack.callback(cluster.close)
        _check_versions(cluster)
        yield partial(_count, cluster)


@contextmanager
def _cluster_errors() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (KilledWorker, CancelledError, OSError) as error:
        raise NgramdbError(
            f"the cluster failed ({error}). Check its logs and its workers' memory, then run the command again"
        ) from error


def _check_versions(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise NgramdbError("the cluster has no workers. Start some with `dask worker ADDRESS`") from None
    with _cluster_errors():
        versions = client.run(resolve_name, "ngramdb:__version__", on_error="return")
    for address, version in versions.items():
        if version != __version__:
            raise worker.other_version(f"the worker at {address}", version if isinstance(version, str) else "missing")


def _check_files(client: Any, jobs: Sequence[Job]) -> None:
    """Make sure that every worker sees the same files as the client, at the same paths."""
    for job in jobs:
        if job.file.path == STDIN or job.file.table is not None:
            raise job.file.error(
                "workers cannot read a stream or a table. Save it where they can see it, or leave out --cluster"
            )
    files = sizes(jobs)
    expected = digest_ends(files)
    for address, seen in client.run(digest_ends, files).items():
        for job, theirs, ours in zip(jobs, seen, expected):
            if theirs != ours:
                raise job.file.error(
                    f"the worker at {address} cannot see it at {job.file.path}. "
                    "Put it on storage that all machines share"
                )


def _count(client: Any, session: Session, jobs: list[Job], min_count: int) -> Iterator[SortedCounts]:
    order = session.store.settings.order
    with _cluster_errors():
        _check_files(client, jobs)
        threads = sum(client.nthreads().values()) or 1
        # Half of a worker's memory is left for Python, and for the bundles that it holds.
        limits = (memory // 2 for memory in client.run(worker.memory_of_a_thread).values() if memory)
        budget = TaskBudget(min([session.budget.memory, *limits]), session.budget.temp_dir, order)
        bundles = _count_assignments(client, jobs, session, budget, threads)
        known = _send_known_ngrams(client, session, budget) if min_count > 1 and not session.store.is_new else None
    counts = add_up(
        _fetch(client, bundles, order, (min_count, known), threads, session.progress), order, session.budget
    )
    for job in jobs:  # only now, since a lost worker's text is read again
        job.confirm_unchanged()
    return counts


def _count_assignments(
    client: Any, jobs: list[Job], session: Session, budget: TaskBudget, threads: int
) -> list[Remote]:
    """No more tasks run than the cluster has threads, so a worker that began a long file is free to go on with it."""
    tokenizer, parts = session.store.tokenizer, assign(jobs, threads, budget.assignment_bytes)
    waiting = (
        worker.Assignment(uuid4().hex, number, part, tokenizer.settings, budget, __version__)
        for number, part in enumerate(parts)
    )
    reports, tasks, bundles, done = require("distributed", "cluster").as_completed(loop=client.loop), {}, [], 0

    def start(assignment: worker.Assignment, number: int = 0, previous: Any = None) -> None:
        counted = client.submit(partial(worker.count_segment, assignment, number), previous, key=f"count-{uuid4().hex}")
        reports.add(report := client.submit(worker.report_of, counted, pure=False))
        tasks[report] = assignment, number, counted

    for assignment in islice(waiting, threads):
        start(assignment)
    for report in reports:
        assignment, number, counted = tasks.pop(report)
        samples, digests = _result(report, assignment.jobs, jobs, tokenizer)
        bundles.append(Remote(counted, samples))
        if digests is None:
            start(assignment, number + 1, counted)
            continue
        for job, digest in zip(assignment.jobs, digests):
            job.text.value += digest
        session.progress("Reading", (done := done + 1) / len(parts))
        for assignment in islice(waiting, 1):
            start(assignment)
    return bundles


def _send_known_ngrams(client: Any, session: Session, budget: TaskBudget) -> Any:
    """As a task's result, and not as scattered data, which would be lost with its worker."""
    with session.store.snapshot() as connection:
        bits = filter_of(connection, budget.order, budget.memory // 16)
    parts = [client.submit(np.copy, bits[span], pure=False) for span in spans(len(bits), _MESSAGE_BYTES)]
    return client.submit(np.concatenate, parts, pure=False)


def _fetch(
    client: Any, bundles: list[Remote], order: int, cut: tuple[int, Any], threads: int, progress: Progress
) -> Iterator[Bundle]:
    """The bundle of each final range. The workers keep a few ranges ahead of the client."""
    total, done = sum(len(each.samples) for each in bundles), 0
    groups = final_groups(client, bundles, order)
    sums = ((submit_sum(client, group, order, *cut), sum(len(each.samples) for each in group)) for group in groups)
    running: deque[tuple[Any, int]] = deque()
    yield Bundle.sum_of([], order)  # for the markers, which every vocabulary must have
    while True:
        with _cluster_errors():
            running.extend(islice(sums, _AHEAD * threads - len(running)))
            if not running:
                return
            future, size = running.popleft()
            bundle = future.result()
        progress("Summing", (done := done + size) / max(total, 1))
        if bundle.runs:
            yield bundle


def _result(future: Any, assignment: Sequence[Job], jobs: Sequence[Job], tokenizer: Tokenizer) -> Any:
    """Wait for an assignment. If its text has a fault, raise an error that names the right line."""
    try:
        return future.result()
    except InputError:
        # A worker that starts inside a file cannot number its lines, so find the fault again from the top.
        ranged = {job.file.path for job in assignment if job.file.seeks}
        for job in (job for job in jobs if job.file.path in ranged):
            for _ in read_chunks(job.file, job.reading, tokenizer):
                pass
        raise
