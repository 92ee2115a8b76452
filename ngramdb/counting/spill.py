"""Keep runs of sorted n-grams in temporary files, so that more rows can be summed than fit in memory."""

import mmap
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ngramdb.counting.rows import NgramArray, merge, sum_rows
from ngramdb.errors import disk_errors
from ngramdb.support.arrays import TEXT, Ints, Strings
from ngramdb.support.budget import Budget
from ngramdb.support.syncing import sync_descriptor
from ngramdb.support.temporary import TemporaryFile

_WORDS = pa.schema([("word", TEXT)])
_LEAST_ROWS_READ = 1024  # from one run at a time, however many runs are merged


def count_layout(n: int, value_shape: tuple[int, ...] = (), kind: Any = np.int64) -> np.dtype[Any]:
    """One row of a run on disk."""
    return np.dtype([("keys", np.int32, (n,)), ("values", kind, value_shape)])


class SpillFile(TemporaryFile):
    """A file of runs. It closes when the last of them is dropped."""

    def write_run(self, blocks: Iterable[NgramArray]) -> "Run":
        """Append the blocks of one run, as records of a fixed size."""
        offset, size, layout = self.size(), 0, np.dtype([])
        for block in blocks:
            layout = count_layout(block.keys.shape[1], block.values.shape[1:], block.values.dtype)
            records = np.empty(block.size, layout)
            records["keys"], records["values"] = block
            self.append(records.data)
            size += block.size
        return Run(self, offset, size, layout)

    def write_words(self, words: Strings) -> "SpilledWords":
        """Append the words in Arrow's own format, at an offset from which a file can be mapped."""
        self.append(bytes(-self.size() % mmap.ALLOCATIONGRANULARITY))
        offset, message = self.size(), pa.record_batch([words], schema=_WORDS).serialize()
        self.append(message)
        return SpilledWords(self, offset, len(words), len(message))

    def size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def checksum(self, start: int, stop: int) -> int:
        """A checksum of those bytes, or of as many of them as the file still has."""
        checksum = 0
        with disk_errors(self._name):
            self.file.seek(start)
            for offset in range(start, stop, Budget.read_bytes):
                checksum = zlib.crc32(self.file.read(min(Budget.read_bytes, stop - offset)), checksum)
        return checksum

    def append(self, data: bytes | memoryview) -> None:
        self.overwrite(self.size(), data)

    def overwrite(self, offset: int, data: bytes | memoryview) -> None:
        with disk_errors(self._name):
            self.file.seek(offset)
            self.file.write(data)
            self.file.flush()

    def read(self, offset: int, rows: int, layout: np.dtype[Any]) -> Any:
        with disk_errors(self._name):
            self.file.seek(offset)
            return np.frombuffer(self.file.read(rows * layout.itemsize), layout)

    def sync(self) -> None:
        with disk_errors(self._name):
            sync_descriptor(self.file.fileno())


class SpilledWords(NamedTuple):
    """Where a list of words lies in a spill file."""

    spill: SpillFile
    offset: int  # in bytes
    size: int  # in words
    length: int  # in bytes

    def read(self) -> Strings:
        """Map the words into memory. Only those that are used take up room, and only while the result is held."""
        mapped = mmap.mmap(self.spill.file.fileno(), self.length, offset=self.offset, access=mmap.ACCESS_READ)
        return pa.ipc.read_record_batch(pa.py_buffer(mapped), _WORDS).column(0)


class Run(NamedTuple):
    """Where a run lies in a spill file."""

    spill: SpillFile
    offset: int  # in bytes
    size: int  # in rows
    layout: np.dtype[Any]  # of one row
    new_ids: Ints | None = None  # by old id, to renumber keys as they are read; it must keep them sorted

    def read(self, start: int, stop: int) -> NgramArray:
        records = self.spill.read(self.offset + start * self.layout.itemsize, stop - start, self.layout)
        keys = records["keys"].copy() if self.new_ids is None else self.new_ids.take(records["keys"])
        return NgramArray(keys, records["values"].copy())

    def key_at(self, row: int) -> list[int]:
        return self.read(row, row + 1).keys[0].tolist()

    def blocks(self, rows: int) -> Iterator[NgramArray]:
        """Read the run back, this many rows at a time."""
        return (self.read(start, min(start + rows, self.size)) for start in range(0, self.size, rows))


def merge_runs(runs: Sequence[Run], bits: int) -> Iterator[NgramArray]:
    """Merge runs on disk into one. They share the memory of about one block between them."""
    series: list[list[Run]] = []  # runs that follow on from each other need no merging
    for run in (run for run in runs if run.size):
        if series and series[-1][-1].key_at(series[-1][-1].size - 1) < run.key_at(0):
            series[-1].append(run)
        else:
            series.append([run])
    rows = max(Budget.block_rows // max(len(series), 1), _LEAST_ROWS_READ)
    return merge([chain.from_iterable([run.blocks(rows) for run in each]) for each in series], bits)


class Tally:
    """Sums values by key, for any number of rows in any order.

    It spills whenever it holds more than `memory` bytes of rows. Sorting them then takes twice as much again.
    """

    def __init__(self, bits: int, memory: int, temp_dir: Path) -> None:
        self._bits, self._memory, self._temp_dir = bits, memory, temp_dir
        self._held: list[NgramArray] = []
        self._held_bytes = 0
        self._runs: list[Run] = []

    def add(self, keys: Ints, values: Ints) -> None:
        if len(keys):
            self._held.append(NgramArray(keys, values))
            self._held_bytes += keys.nbytes + values.nbytes
        if self._held_bytes > self._memory:
            self._spill()

    def _spill(self) -> None:
        spill = self._runs[0].spill if self._runs else SpillFile(self._temp_dir)
        self._runs.append(spill.write_run(sum_rows(self._held, self._bits)))
        self._held, self._held_bytes = [], 0

    def sums(self) -> Iterator[NgramArray]:
        """All that was added, as one run."""
        if not self._runs:
            return sum_rows(self._held, self._bits)
        self._spill()
        return merge_runs(self._runs, self._bits)
