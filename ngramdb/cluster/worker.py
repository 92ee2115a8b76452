"""The tasks that workers run. Each is a pure function, so Dask can run it again when a worker dies."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import ngramdb.version
from ngramdb.counting.rows import NgramArray
from ngramdb.errors import NgramdbError
from ngramdb.ingest import segments_of
from ngramdb.ledger.jobs import Job
from ngramdb.reading.text_digest import TextDigest
from ngramdb.settings import Settings
from ngramdb.support.arrays import Strings
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import load_tokenizer


class CountedSegment(NamedTuple):
    """A segment whose n-grams a worker has sorted and counted."""

    words: Strings  # by id, sorted
    blocks: list[list[NgramArray]]  # the run of order n is at n - 1

    def rows(self, n: int, part: slice) -> list[NgramArray]:
        return self.blocks[n - 1][part]


def count_assignment(
    jobs: Sequence[Job], settings: Settings, memory: int, version: str
) -> tuple[list[CountedSegment], list[int]]:
    """Stages 2 to 5 of `ingest.py`, for one assignment. The result also has the digest of each job's text."""
    if version != ngramdb.version.__version__:  # a worker may have joined since the client looked
        raise other_version("a worker", ngramdb.version.__version__)
    budget = Budget(memory, Path(tempfile.gettempdir()))
    jobs = [job._replace(text=TextDigest()) for job in jobs]  # the parts of one file share the client's
    segments = segments_of(jobs, load_tokenizer(settings), budget, threads=0)  # Dask already runs a task on each core
    orders = range(1, settings.order + 1)
    counted = [CountedSegment(segment.words, [list(segment.rows(n)) for n in orders]) for segment in segments]
    return counted, [job.text.value for job in jobs]


def other_version(who: str, version: object) -> NgramdbError:
    return NgramdbError(
        f"{who} has ngramdb {version}, and this machine {ngramdb.version.__version__}. "
        "Install the same version everywhere"
    )
