"""The tasks that workers run. Each gives the same result every time, so Dask can run it again when a worker dies."""

import threading
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from cachetools import TTLCache

import ngramdb.version
from ngramdb.cluster.bundles import Bundle, Key, TaskBudget
from ngramdb.cluster.known_ngrams import may_have
from ngramdb.counting.rows import NgramArray
from ngramdb.counting.segments import Segment
from ngramdb.errors import NgramdbError
from ngramdb.ingest import segments_of
from ngramdb.ledger.jobs import Job
from ngramdb.reading.text_digest import TextDigest
from ngramdb.settings import Settings
from ngramdb.support.arrays import Ints, return_memory, strings
from ngramdb.tokens.tokenizers import load_tokenizer

# A long file that cannot be divided takes many tasks. Each leaves its reading here, for the next to go on with.
_unfinished: TTLCache[tuple[str, int], tuple[list[Job], Iterator[Segment]]] = TTLCache(maxsize=1024, ttl=600)
_unfinished_lock = threading.Lock()


class Assignment(NamedTuple):
    id: str
    number: int
    jobs: Sequence[Job]
    settings: Settings
    budget: TaskBudget
    version: str  # of the client's ngramdb


class Report(NamedTuple):
    """All that the client learns of a segment."""

    samples: list[Key]
    digests: list[int] | None  # of each job's text, once the assignment is finished


class Counted(NamedTuple):
    bundle: Bundle
    report: Report


def count_segment(assignment: Assignment, number: int, previous: Counted | None) -> Counted:
    """Stages 2 to 5 of `ingest.py`. `previous` is there only to make Dask run this on the worker that has it."""
    if assignment.version != ngramdb.version.__version__:  # a worker may have joined since the client looked
        raise other_version("a worker", ngramdb.version.__version__)
    with _unfinished_lock:
        reading = _unfinished.pop((assignment.id, number), None)
    jobs, segments = reading or _read_from(assignment, number)
    segment = next(segments, None)
    bundle = Bundle.of(segment) if segment else Bundle(strings([]), {})
    samples = bundle.samples(assignment.budget.rows_a_sample, seed=[assignment.number, number])
    if not (is_last := not segment or segment.is_whole_corpus):
        with _unfinished_lock:
            _unfinished[assignment.id, number + 1] = jobs, segments
    del segment
    return_memory()
    return Counted(bundle, Report(samples, [job.text.value for job in jobs] if is_last else None))


def _read_from(assignment: Assignment, first_segment: int) -> tuple[list[Job], Iterator[Segment]]:
    jobs = [job._replace(text=TextDigest()) for job in assignment.jobs]  # the parts of one file share the client's
    # Dask already runs a task on each core, so this starts no threads.
    segments = segments_of(jobs, load_tokenizer(assignment.settings), assignment.budget, threads=0)
    return jobs, islice(segments, first_segment, None)


def report_of(counted: Counted) -> Report:
    return counted.report


def slice_of(between: tuple[Key, Key], counts: Counted | Bundle) -> Bundle:
    return _bundle_in(counts).between(*between)


def sum_of(parts: Sequence[Counted | Bundle], order: int, min_count: int = 1, known: Ints | None = None) -> Bundle:
    """An n-gram of two or more words stays only if it reaches `min_count`, or if the filter `known` may have it."""

    def staying(n: int, run: NgramArray) -> NgramArray:
        stays = run.values >= (min_count if n > 1 else 1)
        return run.pick(np.flatnonzero(stays if known is None else stays | may_have(known, summed.words, run.keys)))

    summed = Bundle.sum_of(list(map(_bundle_in, parts)), order)
    if min_count > 1:
        summed = summed.with_runs({n: staying(n, run) for n, run in summed.runs.items()})
    return_memory()
    return summed


def _bundle_in(counts: Counted | Bundle) -> Bundle:
    return counts.bundle if isinstance(counts, Counted) else counts


def memory_of_a_thread(dask_worker: Any) -> int:
    """It is 0 if the worker has no limit."""
    return int(dask_worker.memory_manager.memory_limit or 0) // dask_worker.state.nthreads


def other_version(who: str, version: object) -> NgramdbError:
    return NgramdbError(
        f"{who} has ngramdb {version}, and this machine {ngramdb.version.__version__}. "
        "Install the same version everywhere"
    )
