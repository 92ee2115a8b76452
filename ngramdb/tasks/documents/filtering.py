"""Write out the records of a file that a model likes.

1. Score each record, and note on disk where it starts, how it ranks, and whether it is within the limits.
2. Find the rank that parts the best share from the rest.
3. Read the file again, and copy the chosen records.
"""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ngramdb.errors import UsageError
from ngramdb.exchange.output import output_file
from ngramdb.models.model import Model
from ngramdb.reading.deciding import open_text
from ngramdb.reading.fields import Record
from ngramdb.reading.files import STDIN, named_file
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import AnyPath
from ngramdb.support.arrays import Floats, Ints, Mask
from ngramdb.support.budget import Budget
from ngramdb.support.stamps import stamp_of
from ngramdb.support.temporary import TemporaryFile
from ngramdb.support.threads import parallel_map
from ngramdb.tasks.documents.copying import copy_records, refuse_other_format
from ngramdb.tasks.documents.scoring import record_batches, score_records
from ngramdb.tokens.sentences import split_records

_NOTE = np.dtype([("line", np.int64), ("rank", np.uint64), ("allowed", bool)])
_LAST_RANK = 2**64 - 1  # that of an empty record
_DIGIT_BITS = 16


class Filtered(NamedTuple):
    records: int
    chosen: int


@dataclass(frozen=True)
class Criteria:
    """A record must meet all that are given."""

    best: float | None = None
    max_perplexity: float | None = None
    max_seen: float | None = None
    against: Model | None = None

    def __post_init__(self) -> None:
        if self.best is None and self.against:
            raise UsageError("--against only ranks the records. Say how many to take, as in --best 0.3")
        if (self.best, self.max_perplexity, self.max_seen) == (None, None, None):
            raise UsageError("say which records to keep, with --best, --max-perplexity or --max-seen")
        for name, share in (("best", self.best), ("max-seen", self.max_seen)):
            if share is not None and not 0 <= share <= 1:
                raise UsageError(f"--{name} is a share from 0 to 1, such as 0.3, and not {share}")
        if self.max_perplexity is not None and not self.max_perplexity > 0:
            raise UsageError(f"--max-perplexity must be more than 0, not {self.max_perplexity}")


def filter_file(
    model: Model, path: AnyPath, out: AnyPath, options: ReadOptions, criteria: Criteria, temp_dir: Path
) -> Filtered:
    named = named_file(path, options.encoding)
    models = [model, criteria.against] if criteria.against else [model]
    origins = [origin for each in models for origin in each.origins]
    inputs = [] if named.path == STDIN else [Path(named.path)]
    with (
        open_text(path, options, twice=True, temp_dir=temp_dir) as (file, reading),
        closing(TemporaryFile(temp_dir)) as notes,
    ):
        stamp = stamp_of(file.path, thorough=True)
        refuse_other_format(file, reading, out)
        with output_file(out, inputs, also_spare=origins) as stream:
            records = 0
            batches = record_batches(split_records(file, reading, model.tokenizer), models, file.label)
            for noted in parallel_map(lambda batch: _notes_on(batch, model, criteria), batches):
                notes.write(noted.tobytes())
                records += len(noted)
            cutoff = _last_wanted(notes, records if criteria.best is None else round(criteria.best * records))
            copy_records(file, reading, _choices(notes, *cutoff), stream)
            if stamp_of(file.path, thorough=True) != stamp:
                raise file.error("it changed while it was being read. Filter a copy, or wait until it is finished")
        return Filtered(records, sum(int(chosen.sum()) for _, chosen in _choices(notes, *cutoff)))


def _notes_on(records: list[Record], model: Model, criteria: Criteria) -> Any:
    scores = score_records(model, records, with_seen=criteria.max_seen is not None)
    badness = scores.entropy
    if criteria.against:  # the difference in cross-entropy, as by Moore and Lewis 2010
        with np.errstate(invalid="ignore"):
            badness = badness - score_records(criteria.against, records, with_seen=False).entropy
    notes = np.empty(len(records), _NOTE)
    notes["line"], notes["allowed"] = [line for line, _, _ in records], scores.tokens > 0
    notes["rank"] = np.where(scores.tokens > 0, _sortable(badness), np.uint64(_LAST_RANK))
    if criteria.max_perplexity is not None:
        with np.errstate(over="ignore"):
            notes["allowed"] &= 10**scores.entropy <= criteria.max_perplexity
    if criteria.max_seen is not None:
        notes["allowed"] &= ~(scores.seen > criteria.max_seen)  # a record that is too short to have a share passes
    return notes


def _sortable(numbers: Floats) -> Ints:
    """Whole numbers in the same order as the floats. The bits of a positive float are so already."""
    bits = np.where(np.isnan(numbers), math.inf, numbers).view(np.uint64)
    return np.where(np.signbit(bits.view(float)), ~bits, bits | np.uint64(2**63))


def _read(notes: TemporaryFile) -> Iterator[Any]:
    stream = notes.from_start()
    while data := stream.read(Budget.block_rows * _NOTE.itemsize):
        yield np.frombuffer(data, _NOTE)


def _last_wanted(notes: TemporaryFile, wanted: int) -> tuple[int, int]:
    """The rank of the `wanted`-th best record, and how many of those that have this very rank are wanted.

    The ranks may not fit in memory. So each pass over them finds one more digit of the answer, from the highest.
    """
    found, digits = 0, 2**_DIGIT_BITS
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        counts = np.zeros(digits, np.int64)
        for block in _read(notes):
            starts = block["rank"] >> np.uint64(shift)
            starts = starts[starts // np.uint64(digits) == np.uint64(found)]
            counts += np.bincount((starts % np.uint64(digits)).astype(np.int64), minlength=digits)
        digit = int(counts.cumsum(dtype=np.int64).searchsorted(wanted))
        found, wanted = found * digits + digit, wanted - int(counts[:digit].sum())
    return found, wanted


def _choices(notes: TemporaryFile, last: int, ties_wanted: int) -> Iterator[tuple[Ints, Mask]]:
    """For each block of records: the lines on which they start, and which are chosen. Ties go to the earlier."""
    for block in _read(notes):
        chosen, ties = block["rank"] < np.uint64(last), np.flatnonzero(block["rank"] == np.uint64(last))[:ties_wanted]
        chosen[ties], ties_wanted = True, ties_wanted - len(ties)
        yield block["line"], chosen & block["allowed"]
