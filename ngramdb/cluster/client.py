"""Hand out the assignments, and fetch their segments in order. The package's docstring defines the terms."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from ngramdb.cluster import worker
from ngramdb.cluster.assignments import assign, digest_ends, sizes
from ngramdb.errors import InputError, NgramdbError, require
from ngramdb.ingest import FileCounter
from ngramdb.ledger.jobs import Job
from ngramdb.reading.files import STDIN
from ngramdb.settings import Progress
from ngramdb.support.budget import Budget
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.tokenizers import Tokenizer
from ngramdb.version import __version__

_PATIENCE = 10  # seconds, for the scheduler to answer and for a first worker to join
_AHEAD = 3  # assignments for each of the cluster's threads, which run or wait to be fetched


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


def _count(
    client: Any, groups: Sequence[list[Job]], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[Iterator[worker.CountedSegment]]:
    """The workers do not stop at the end of a group, but keep a few assignments ahead of the client."""
    with _cluster_errors():
        _check_files(client, [job for group in groups for job in group])
        threads = sum(client.nthreads().values()) or 1
    by_group = [assign(group, threads, budget) for group in groups]
    total, done = sum(map(len, by_group)), 0
    submitted = (
        client.submit(worker.count_assignment, assignment, tokenizer.settings, budget.memory, __version__, pure=False)
        for assignments in by_group
        for assignment in assignments
    )
    running: deque[Any] = deque()

    def segments(group: list[Job], assignments: list[list[Job]]) -> Iterator[worker.CountedSegment]:
        nonlocal done
        for assignment in assignments:
            with _cluster_errors():
                running.extend(islice(submitted, _AHEAD * threads - len(running)))
                counted, digests = _result(running.popleft(), assignment, group, tokenizer)
            for job, digest in zip(assignment, digests):
                job.text.value += digest
            done += 1
            progress("Reading", done / total)
            yield from counted
            del counted  # before the next is fetched
        for job in group:
            job.confirm_unchanged()

    return map(segments, groups, by_group)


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
