"""The tasks that workers run. Each is a pure function, so Dask can run it again when a worker dies."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ngramdb.version
from ngramdb.arrays import Ints, Strings
from ngramdb.budget import Budget
from ngramdb.changes.jobs import Job
from ngramdb.counting.counter import count
from ngramdb.counting.rows import NgramArray, concatenate, position_after, sum_rows
from ngramdb.errors import NgramdbError
from ngramdb.settings import Settings
from ngramdb.text.padding import pad_stream
from ngramdb.text.reading import read_chunks
from ngramdb.text.token_ids import encode_chunks
from ngramdb.text.tokenizers import load_tokenizer

SAMPLE_EVERY = 2048  # an outline has one key in this many


class Part(NamedTuple):
    """Sorted counts, by order, in a vocabulary of their own."""

    words: Strings  # by id, in byte order
    rows: list[NgramArray]  # the n-grams of order n are at n - 1


def count_assignment(jobs: Sequence[Job], settings: Settings, memory: int, version: str) -> list[Part]:
    """Stages 2 to 5 of `ingest.py`, for one assignment. Each pass becomes a part."""
    if version != ngramdb.version.__version__:  # a worker may have joined since the client looked
        raise other_version("a worker", ngramdb.version.__version__)
    tokenizer, order = load_tokenizer(settings), settings.order
    chunks = (chunk for job in jobs for chunk in read_chunks(job.file, job.reading, tokenizer))
    tokens = encode_chunks(chunks, tokenizer, threads=0)  # Dask already runs a task on each core
    passes = count(pad_stream(tokens, order), order, Budget(memory, Path(tempfile.gettempdir())))
    return [
        Part(counts.vocabulary.words, [_whole(list(counts.rows(n)), n) for n in range(1, order + 1)])
        for counts in passes
    ]


def other_version(who: str, version: object) -> NgramdbError:
    return NgramdbError(
        f"{who} has ngramdb {version}, and this machine {ngramdb.version.__version__}. "
        "Install the same version everywhere"
    )


def _whole(blocks: list[NgramArray], n: int) -> NgramArray:
    return concatenate(blocks) if blocks else NgramArray(np.zeros((0, n), np.int32), np.zeros(0, np.int64))


def outline(parts: list[Part]) -> list[tuple[Strings, list[Ints]]]:
    """What the client needs to plan the shuffle: each part's words, and a sample of its keys."""
    return [(words, [keys[SAMPLE_EVERY::SAMPLE_EVERY].copy() for keys, _ in rows]) for words, rows in parts]


def cut(parts: list[Part], index: int, new_ids: Ints, last_keys: list[Ints]) -> dict[tuple[int, int], NgramArray]:
    """Renumber one part into the shared vocabulary, and cut it up. The pieces are keyed by (order, number of range).

    `new_ids` has the shape (words of the part,). Both vocabularies are in byte order, so the keys stay sorted.
    For each order n, `last_keys` has an array of shape (ranges - 1, n): the last key of every range but the final one.
    """
    pieces = {}
    for n, ((keys, counts), edges) in enumerate(zip(parts[index].rows, last_keys), 1):
        rows = NgramArray(new_ids.take(keys), counts)
        stops = [position_after(rows.keys, edge) for edge in edges.tolist()]
        for number, span in enumerate(map(slice, [0, *stops], [*stops, None])):
            pieces[n, number] = rows.pick(span)
    return pieces


def add_up(bits: int, *pieces: NgramArray) -> list[NgramArray]:
    """Sum the sorted pieces of one key range into sorted blocks. `bits` is how many bits a word id needs."""
    return list(sum_rows([piece for piece in pieces if piece.size], bits, presorted=True))
