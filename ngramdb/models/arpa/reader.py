"""Read the n-grams of an ARPA file. Where tools differ in what they write, this reads as KenLM does."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.errors import InputError
from ngramdb.models.arpa.entries import Block, WordIds
from ngramdb.models.arpa.sort import require_memory, sort_entries
from ngramdb.models.backoff import BackoffModel, Entries
from ngramdb.reading.files import File, named_file
from ngramdb.settings import END, MAX_ORDER, OTHER_UNKNOWN, START, UNKNOWN, AnyPath, log
from ngramdb.support.arrays import Floats, Strings, strings
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map

T = TypeVar("T")

_DATA, _END = "\\data\\", "\\end\\"
_SIZE = re.compile(r"ngram\s+([0-9]{1,4})\s*=\s*([0-9]{1,18})")
_SETTING = re.compile(r"# ngramdb (\w+): (.+)")
_UNLISTED = -100  # the log10 probability that KenLM gives to <unk>, where the file does not list it
_WAY_OUT = "Get a whole copy of the model, or write it again"


class _Piece(NamedTuple):
    """Some whole lines. A *title* is a line that starts with a backslash, and a *section* is the lines after one."""

    title: tuple[str, int]  # of the section, with its line
    line: int  # the first, from 1
    text: str


class ArpaFile(NamedTuple):
    backoff: BackoffModel
    tokenizer: str | None  # as the comments of a file that ngramdb wrote name it
    lowercase: bool


def read_arpa(path: AnyPath, budget: Budget | None = None) -> ArpaFile:
    file = named_file(path)._replace(way_to_decode="Convert it to UTF-8, as with iconv")
    return _Reader(file).read(budget)


def _pieces(file: File) -> Iterator[_Piece]:
    """The file's text in order, but for the titles. Each section has at least one piece, which may be empty."""
    title, line = ("", 1), 1
    for text in map("\n".join, batched(file.line_blocks(), len, Budget.parse_characters)):
        start = searched = 0
        while (backslash := text.find("\\", searched)) >= 0:
            line_start, line_end = text.rfind("\n", 0, backslash) + 1, text.find("\n", backslash)
            searched = len(text) if line_end < 0 else line_end
            if not text[line_start:backslash].strip():
                yield _Piece(title, line, text[start:line_start])
                line += text.count("\n", start, line_start)
                title, start = (text[line_start:searched].strip(), line), searched
        yield _Piece(title, line, text[start:])
        line += text.count("\n", start) + 1


class _Reader:
    _title: str | None  # of the present section
    _title_line: int
    _pieces: Iterator[_Piece]

    def __init__(self, file: File) -> None:
        self._file, self._sections = file, groupby(_pieces(file), lambda piece: piece.title)
        self._last_line, self._too_high = 1, 0
        self._next_section()

    def read(self, budget: Budget | None) -> ArpaFile:
        named = self._comments()
        sizes = self._header()
        if budget:
            require_memory([size for size, _ in sizes], self._file.label, budget)
        words, (ids, log10, backoffs), word_ids = self._unigrams(*sizes[0])
        orders = [[Entries(ids, log10, backoffs if len(sizes) > 1 else None)]]
        for n, size in enumerate(sizes[1:], 2):
            orders.append(self._section(n, *size, partial(self._parse_entries, word_ids, n < len(sizes))))
        self._expect(_END)
        if self._lines() or self._title:
            raise self._error(f"there is more after {_END}. Keep one model in a file", self._last_line, way_out="")
        if self._too_high:
            log.warning("%s: %d probabilities are over 1, and are read as 1", self._file.label, self._too_high)
        return ArpaFile(sort_entries(words, orders), named.get("tokenizer"), named.get("lowercase") == "yes")

    def _comments(self) -> dict[str, str]:
        """Skip all that comes before the header, and return the settings that it names."""
        named = {}
        while self._title != _DATA:
            if self._title is None:
                raise self._file.error(f"it has no line {_DATA}, so it is not an ARPA model. Name one that is")
            for line, text in self._lines():
                if text in ("iARPA", "qARPA") or text.startswith("qARPA "):
                    raise self._file.error("this is IRSTLM's own format. Convert it with `compile-lm --text=yes`", line)
                if setting := _SETTING.fullmatch(text):
                    named[setting[1]] = setting[2]
        return named

    def _header(self) -> list[tuple[int, int]]:
        """For each order, how many n-grams it should have, and the line that says so."""
        sizes: list[tuple[int, int]] = []
        for line, text in self._lines():
            if not (size := _SIZE.fullmatch(text)) or int(size[1]) != len(sizes) + 1:
                raise self._error(f"the header must go on with `ngram {len(sizes) + 1}=` and a number", line)
            if len(sizes) == MAX_ORDER:
                raise self._file.error(f"the order is over the limit of {MAX_ORDER}. Use a model of a lower one", line)
            sizes.append((int(size[2]), line))
        if not sizes or not sizes[0][0]:
            raise self._error("the header lists no words", self._last_line)
        return sizes

    def _unigrams(self, size: int, line: int) -> tuple[Strings, Entries, WordIds]:
        def parse(block: Block) -> tuple[Strings, Floats, Floats]:
            return block.words(), self._log10(block), block.backoffs()

        written, log10, backoffs = zip(*self._section(1, size, line, parse))
        spellings = pa.concat_arrays([strings([START, END, UNKNOWN]), *written])
        read_as = pc.if_else(pc.equal(spellings, OTHER_UNKNOWN), pa.scalar(UNKNOWN, spellings.type), spellings)
        words, (ids,) = unite_sorted([read_as])
        (start, end, unknown), listed = ids[:3], ids[3:]
        all_log10, all_backoffs = np.full(len(words), _UNLISTED, np.float32), np.zeros(len(words), np.float32)
        # Of a word that is listed twice KenLM uses the first entry, but of <unk> the last.
        _, rows = np.unique(listed, return_index=True)
        for row in np.flatnonzero(listed == unknown)[-1:]:
            rows[listed[rows] == unknown] = row
        all_log10[listed[rows]], all_backoffs[listed[rows]] = (
            np.concatenate(log10)[rows],
            np.concatenate(backoffs)[rows],
        )
        for marker, id_ in ((START, start), (END, end)):
            if id_ not in listed:
                log.warning("%s: it lacks %s, which is scored as an unknown word", self._file.label, marker)
                all_log10[id_] = all_log10[unknown]
        keys = np.arange(len(words), dtype=np.int64)[:, None]
        return words, Entries(keys, all_log10, all_backoffs), WordIds(spellings, ids)

    def _parse_entries(self, word_ids: WordIds, has_backoffs: bool, block: Block) -> Entries:
        backoffs = block.backoffs()  # at the top order they mean nothing, but a word in their place is still an error
        return Entries(block.keys(word_ids), self._log10(block), backoffs if has_backoffs else None)

    def _log10(self, block: Block) -> Floats:
        log10 = block.log10()
        self._too_high += int(np.count_nonzero(log10 > 0))  # IRSTLM writes a few, through rounding
        return np.minimum(log10, 0)

    def _section(self, n: int, size: int, size_line: int, parse: Callable[[Block], T]) -> list[T]:
        title = f"\\{n}-grams:"
        if not size and self._title != title:
            return []
        self._expect(title)

        def parse_piece(piece: _Piece) -> tuple[int, T]:
            block = Block(piece.text, n, lambda cause, line: self._error(cause, piece.line + line))
            return len(block), parse(block)

        found, parsed = zip(*parallel_map(parse_piece, self._take_pieces()))
        if self._title is None:
            raise self._error(f"it is cut short, after {sum(found):,} of its {size:,} {n}-grams", self._last_line)
        if sum(found) != size:
            raise self._error(
                f"the header says that there are {size:,} {n}-grams, but there are {sum(found):,}", size_line
            )
        return list(parsed)

    def _expect(self, title: str) -> None:
        if self._title is None:
            raise self._error(f"it is cut short before {title}", self._last_line)
        if self._title != title:
            raise self._error(f"{title} must come here, by the header, and not {self._title[:100]}", self._title_line)

    def _lines(self) -> list[tuple[int, str]]:
        """The first lines of the present section that are not blank, with their numbers. This moves on to the next."""
        lines: list[tuple[int, str]] = []
        for piece in self._take_pieces():
            if len(lines) <= MAX_ORDER:
                numbered = enumerate(piece.text.split("\n"), piece.line)
                lines += [(line, text.strip()) for line, text in numbered if text.strip()]
        return lines

    def _take_pieces(self) -> Iterator[_Piece]:
        for piece in self._pieces:
            yield piece
        self._last_line = piece.line + piece.text.rstrip("\n").count("\n") if self._title is not None else 1
        self._next_section()

    def _next_section(self) -> None:
        """At the end of the file the title is None."""
        (self._title, self._title_line), self._pieces = next(self._sections, ((None, 0), iter(())))

    def _error(self, cause: str, line: int, way_out: str = _WAY_OUT) -> InputError:
        return self._file.error(f"{cause}. {way_out}" if way_out else cause, line)
