"""Read files as the documents that a store keeps.

This is a second reading, record by record. So counting is the same whether text is kept or not, on a cluster too, and
when an ingest resumes.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ngramdb.errors import MissingFieldError
from ngramdb.kept.sentences import Document
from ngramdb.ledger.jobs import Job
from ngramdb.settings import log
from ngramdb.support.arrays import Ints
from ngramdb.tokens.sentences import read_chunks, split_records
from ngramdb.tokens.tokenizers import Tokenizer

_CLAUSE = re.compile(r"[^.!?。！？]+")


def documents_of(job: Job, tokenizer: Tokenizer, strict: bool, last: Document | None = None) -> Iterator[Document]:
    """The sentences are just those that counting reads. `last` is the store's last document of a file that has grown.

    `strict` makes it an error if the file lacks one of the fields to keep.
    """
    file, reading, source = job.file, job.reading, job.source
    if not reading.has_fields:
        blocks = file.line_blocks(read_chunks(file, reading, tokenizer))
        yield Document(source.id, 0, (line for block in blocks for line in block.split("\n")), id=last and last.id)
        return
    names = json.loads(source.kept or "[]")
    number = before = last.record if last else 0
    try:
        for number, (_, text, values) in enumerate(split_records(file, reading, tokenizer, names), before + 1):
            yield Document(source.id, number, text.split("\n"), _as_json(names, values))
    except MissingFieldError as error:
        if strict or error.field not in names:
            raise
        log.warning("%s: it lacks the field %r, which is kept of other files", file.label, error.field)
        if number == before:  # a table raises this before its first row, so read it again without that field
            fewer = source._replace(kept=json.dumps([name for name in names if name != error.field]))
            yield from documents_of(job._replace(source=fewer), tokenizer, strict, last)


def _as_json(names: Sequence[str], values: Sequence[Any]) -> str:
    return json.dumps(_for_sqlite(dict(zip(names, values))), ensure_ascii=False, default=str) if names else "{}"


def _for_sqlite(value: Any) -> Any:
    """SQLite's JSON has no NaN or infinity, and its strings end at a NUL."""
    if isinstance(value, str):
        return value.replace("\0", " ")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {_for_sqlite(name): _for_sqlite(item) for name, item in value.items()}
    return list(map(_for_sqlite, value)) if isinstance(value, list | tuple) else value


def share_still_there(old_lines: Iterable[str], job: Job, tokenizer: Tokenizer) -> float:
    """The share of these lines that the job's file has."""

    def tally(lines: Iterable[str]) -> tuple[Ints, Ints]:
        if job.reading.sentences == "document":  # a line is then a whole text, which any edit would change
            lines = (clause for line in lines for clause in _CLAUSE.findall(line))
        return np.unique(np.fromiter(map(hash, filter(None, map(str.strip, lines))), np.int64), return_counts=True)

    blocks = job.file.line_blocks(read_chunks(job.file, job.reading, tokenizer))
    old, old_counts = tally(old_lines)
    new, new_counts = tally(line for block in blocks for line in block.split("\n"))
    _, in_old, in_new = np.intersect1d(old, new, assume_unique=True, return_indices=True)
    return int(np.minimum(old_counts[in_old], new_counts[in_new]).sum()) / (int(old_counts.sum()) or 1)
