"""Plan the count and the shuffle, and stream the sums back in key order. The package's docstring defines the terms."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from operator import getitem
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from ngramdb.arrays import Ints, strings
from ngramdb.budget import Budget
from ngramdb.changes.jobs import Job
from ngramdb.cluster import worker
from ngramdb.cluster.assignments import assign, digest_ends, sizes
from ngramdb.counting.counter import SortedCounts, memory_for_words
from ngramdb.counting.rows import NgramArray, distinct_rows, rebatch
from ngramdb.counting.vocabulary import Vocabulary, unite
from ngramdb.errors import InputError, NgramdbError, require
from ngramdb.ingest import FileCounter
from ngramdb.settings import Progress
from ngramdb.text.files import STDIN
from ngramdb.text.reading import read_chunks
from ngramdb.text.tokenizers import Tokenizer
from ngramdb.threads import ahead
from ngramdb.version import __version__

_PATIENCE = 10  # seconds, for the scheduler to answer and for a first worker to join
_MAX_PARTS = 128  # in one pass; this bounds the shuffle, which has a task for each key range of each part


@contextmanager
def counting_on(cluster: Any) -> Iterator[FileCounter]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which stays open."""
    distributed = require("distributed", "cluster")
    try:
        client = (
            distributed.Client(cluster, timeout=_PATIENCE, set_as_default=False)
            if isinstance(cluster, str)
            else cluster
        )
    except (OSError, ValueError) as error:
        raise NgramdbError(
            f"cannot reach the Dask scheduler at {cluster} ({error}). "
            "Start `dask scheduler`, and give the address that it prints"
        ) from error
    try:
        _check_versions(client)
        yield partial(_count, client)
    finally:
        if client is not cluster:
            client.close()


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
        if job.file.path == STDIN:
            raise job.file.error("workers cannot read a stream. Save it where they can see it, or leave out --cluster")
    files = sizes(jobs)
    expected = digest_ends(files)
    for address, seen in client.run(digest_ends, files).items():
        for job, theirs, ours in zip(jobs, seen, expected):
            if theirs != ours:
                raise job.file.error(
                    f"the worker at {address} cannot see it at {job.file.path}. "
                    "Put it on storage that all machines share"
                )


class _RemotePart(NamedTuple):
    """What the client knows of a part, whose counts stay on a worker."""

    counted: Any  # a Dask future for the list of parts that one assignment gave
    position: int  # of this part in that list
    ids: Ints  # shape (words of the part,): the position of each among the words that the pass has gathered
    samples: list[Ints]  # for each order n, some of its keys in its own ids, with the shape (samples, n)


def _count(
    client: Any, jobs: Sequence[Job], tokenizer: Tokenizer, budget: Budget, progress: Progress
) -> Iterator[SortedCounts]:
    """Gather parts as their assignments finish, and yield a pass whenever they are too many or have too many words."""
    with _cluster_errors():
        _check_files(client, jobs)
        waiting = assign(jobs, sum(client.nthreads().values()) or 1)
        total, submit = len(waiting), partial(client.submit, pure=False)
        running: list[tuple[list[Job], Any, Any]] = []
        words, parts = strings([]), []
        for done in range(total):
            while waiting and len(running) < _MAX_PARTS:
                counted = submit(worker.count_assignment, waiting[0], tokenizer.settings, budget.memory, __version__)
                running.append((waiting.pop(0), counted, submit(worker.outline, counted, priority=1)))
            assignment, counted, outline = running.pop(0)
            for position, (own_words, samples) in enumerate(_outlines(outline, assignment, jobs, tokenizer)):
                words, (_, ids) = unite([words, own_words])
                parts.append(_RemotePart(counted, position, ids.copy(), samples))
                used = memory_for_words(words) + sum(2 * part.ids.nbytes for part in parts)
                if len(parts) >= _MAX_PARTS or used > budget.vocabulary:
                    yield _Shuffle(submit, words, parts, budget)
                    words, parts = strings([]), []
            progress("Reading", (done + 1) / total)
        if parts:
            yield _Shuffle(submit, words, parts, budget)
    for job in jobs:
        job.confirm_unchanged()


def _outlines(outline: Any, assignment: Sequence[Job], jobs: Sequence[Job], tokenizer: Tokenizer) -> Any:
    """Wait for the outlines of an assignment. If its text has a fault, raise an error that names the right line."""
    try:
        return outline.result()
    except InputError:
        # A worker that starts inside a file cannot number its lines, so find the fault again from the top.
        ranged = {job.file.path for job in assignment if job.file.seeks}
        for job in (job for job in jobs if job.file.path in ranged):
            for _ in read_chunks(job.file, job.reading, tokenizer):
                pass
        raise


class _Shuffle:
    """One pass. Workers cut each part at the same keys and add up each range."""

    def __init__(self, submit: Any, words: Any, parts: Sequence[_RemotePart], budget: Budget) -> None:
        self.vocabulary, (ranks,) = Vocabulary.of([words])
        # For each part, the id in the shared vocabulary of each of its own words.
        new_ids = [ranks[part.ids] for part in parts]
        last_keys = []
        for n, samples in enumerate(zip(*(part.samples for part in parts)), 1):
            keys, positions = distinct_rows(np.concatenate(list(map(np.take, new_ids, samples))), self.vocabulary.bits)
            # A range ends at every `step`-th sample, in key order, so that it fits the memory for one fetch.
            row_bytes = 4 * n + 8  # n ids and a count
            step = max(budget.cluster_range // row_bytes // worker.SAMPLE_EVERY, 1)
            last_keys.append(keys[np.unique(np.sort(positions)[step::step])])
        cuts = [submit(worker.cut, part.counted, part.position, ids, last_keys) for part, ids in zip(parts, new_ids)]
        # For each order, a future for the sum of each key range, in key order.
        self._sums = {
            n: [
                submit(worker.add_up, self.vocabulary.bits, *(submit(getitem, cut, (n, number)) for cut in cuts))
                for number in range(len(edges) + 1)
            ]
            for n, edges in enumerate(last_keys, 1)
        }

    def rows(self, n: int) -> Iterator[NgramArray]:
        """The sorted blocks of order n. Each future is dropped once it is fetched, so that the workers can free it."""
        sums = self._sums.pop(n)
        with _cluster_errors():
            for blocks in ahead(sums.pop(0).result() for _ in range(len(sums))):
                yield from rebatch(blocks)
