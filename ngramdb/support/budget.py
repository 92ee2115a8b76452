"""How the memory that a user allows is shared out, and how much data each stage handles at a time."""

import math
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from ngramdb.errors import ModelError, UsageError
from ngramdb.settings import MEGABYTE, AnyPath, log
from ngramdb.support.threads import cores

MIN_MEMORY = 300 * MEGABYTE
_LIBRARIES = 160 * MEGABYTE  # with Python itself, and with pandas, which PyArrow imports if it can
_ALWAYS_IN_USE = 230 * MEGABYTE  # by those, and by the batches of the first two threads
_LEAST_THREADS = 2
_COLUMN_SHARES = 3
_LEAST_TO_COUNT = _ALWAYS_IN_USE + 10 * MEGABYTE
_A_FILE = 1500  # for its names, its digests and its row of `sources`
_A_THREAD = 40 * MEGABYTE  # to tokenize one batch


@dataclass(frozen=True)
class Budget:
    """What one command may spend. Each share is in bytes, unless its name says otherwise."""

    memory: int  # for the whole process
    temp_dir: Path  # where to put what does not fit
    # The same folder, if the user chose it. A question never writes beside its store.
    named_temp_dir: Path | None = field(default=None, kw_only=True)

    # These sizes are small at any budget. They were chosen for speed, mostly so that the work stays in the CPU's cache.
    read_bytes: ClassVar[int] = 2**18  # read from a file at a time
    most_batch_characters: ClassVar[int] = 2**21  # tokenized at a time
    parse_characters: ClassVar[int] = 2**20  # parsed at a time, from a file of counts
    block_rows: ClassVar[int] = 2**16  # n-grams in one block of a sorted stream
    statement_rows: ClassVar[int] = 2**13  # n-grams in one SQL statement
    page_bytes: ClassVar[int] = 2**21  # of text in one page of a scan through the store

    @property
    def batch_characters(self) -> int:
        """How much text to tokenize at a time. Words that are all different take a hundred times their size."""
        return min((self.memory - _LIBRARIES) // 400, self.most_batch_characters)

    @property
    def threads(self) -> int:
        """How many threads tokenize: one for each core, as long as their batches take at most a fifth of the memory."""
        return max(min(cores(), self.memory // (5 * _A_THREAD)), _LEAST_THREADS)

    @property
    def counting(self) -> int:
        """For the tokens that wait to be sorted, and their words. Above the cap, positions would not fit 32 bits."""
        further_threads = (self.threads - _LEAST_THREADS) * _A_THREAD
        return min(int(0.8 * (self.memory - _ALWAYS_IN_USE - further_threads)), 2**35)

    @property
    def vocabulary(self) -> int:
        """For all the words of a corpus, while its spilled counts are merged and written."""
        return self.counting * 2 // 3

    @property
    def write_queue(self) -> int:
        """For statements that wait for SQLite."""
        return min(self.memory // 10, (self.memory - _ALWAYS_IN_USE) // 3)

    @property
    def text_statements(self) -> int:
        """For the kept text that goes to SQLite at a time."""
        return self.write_queue // 6

    @property
    def statistics(self) -> int:
        """For the pending changes to one table of statistics. There are two such tables."""
        return self.memory // 33

    @property
    def new_ngrams(self) -> int:
        """For remembering which n-grams the store lacked, which saves look-ups at the next order."""
        return self.memory // 64

    @property
    def small_files(self) -> int:
        """For keeping small files after their first reading, since opening one costs more than reading it."""
        return max(self.memory - MIN_MEMORY, 0) // 12

    @property
    def group_bytes(self) -> int:
        """How much text a long ingest counts between two checkpoints. It fills two or three segments."""
        return self.counting // 2

    @property
    def columns(self) -> int:
        """For the long arrays of a model that is being estimated or frozen. The rest of them go to disk."""
        return (self.memory - _ALWAYS_IN_USE) // _COLUMN_SHARES

    @property
    def run_rows(self) -> int:
        """How many rows of those arrays a thread sorts at a time. More would not stay in the CPU's cache."""
        return min((self.memory - _ALWAYS_IN_USE) // 700, 2**20)

    @property
    def document(self) -> int:
        """The most for one document that its parser holds whole, such as a page of HTML."""
        return (self.memory - _LIBRARIES) * 7 // 10

    def beside(self, files: int = 0, document: int = 0) -> "Budget":
        """What is left while a command holds its list of this many files, and a document of this many bytes."""
        return replace(self, memory=max(self.memory - files * _A_FILE - document, _LEAST_TO_COUNT))

    def beside_columns(self) -> "Budget":
        """What is left to count with, if the counts go straight to the estimator."""
        return self.beside(document=self.columns)

    def require_for_model(self, needed: int, name: object, beside_columns: bool = False) -> None:
        """A model that is read or edited is held whole. One that is estimated holds its words, beside columns."""
        free_share = 1 - 1 / _COLUMN_SHARES if beside_columns else 1
        total = _ALWAYS_IN_USE + needed / free_share
        if total > self.memory:
            raise ModelError(
                f"{name}: this model needs more memory than the {self.memory // MEGABYTE}M that is allowed. "
                f"Give --memory {50 * math.ceil(total / MEGABYTE / 50)}M"
            )


def parse_memory(size: int | str) -> int:
    """Return a number of bytes, given such a number or text like 400M or 1.5G."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?", str(size).upper())
    if not match:
        raise UsageError(f"cannot read the memory size {size!r}. Write it like 400M or 2G")
    memory = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
    if memory < MIN_MEMORY:
        log.warning("Python and its libraries need more than %s, so the budget is %dM", size, MIN_MEMORY // MEGABYTE)
    return max(memory, MIN_MEMORY)


def budget_for(memory: int | str, temp_dir: AnyPath | None, file: Path) -> Budget:
    """Temporary files go beside `file`, unless the user has named a folder for them."""
    if temp_dir is not None and not os.path.isdir(temp_dir):
        raise UsageError(f"{temp_dir}: there is no such folder for temporary files")
    is_special = file.exists() and not file.is_file()  # such as /dev/null
    folder = Path(temp_dir or (os.curdir if is_special else file.parent)).absolute()
    return Budget(parse_memory(memory), folder, named_temp_dir=folder if temp_dir else None)
