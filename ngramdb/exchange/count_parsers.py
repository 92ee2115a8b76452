"""Parse files of counts into columns: SRILM, Web 1T, Google Books, and tables in CSV or Parquet."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import TEXT, Ints, Mask, Strings, as_mask, join, replace_where, strings, text_bytes
from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.settings import MAX_COUNT
from ngramdb.spreadsheets import GUARDED, UNGUARD
from ngramdb.text.files import File
from ngramdb.text.records import Header, parquet_batches, read_header

_COLUMNS = ("order", "context", "word", "count")


class Place(NamedTuple):
    """Where each row of a batch came from, for error messages."""

    file: File
    lines: Ints

    def refuse(self, bad: Mask | np.bool_, cause: str, values: Strings) -> None:
        """Fail at the first bad row. `{}` in `cause` stands for its value."""
        if bad.any():
            row = int(bad.argmax())
            raise self.file.error(cause.format(repr(values[row].as_py())[:80]), int(self.lines[row]))


class Parsed(NamedTuple):
    place: Place
    tokens: Strings  # of all the rows
    ends: Ints  # where each row's tokens end
    lengths: Ints
    counts: Ints


def parsers(file: File, format: str) -> Iterator[Callable[[], Parsed]]:
    """The work of parsing each batch of the file, which threads can share."""
    if format == "parquet":
        row = 1
        for batch in parquet_batches(file, _COLUMNS):
            yield partial(_parquet, Place(file, np.arange(row, row + len(batch))), batch)
            row += len(batch)
        return
    header = read_header(file, format, _COLUMNS) if format == "csv" else None
    line = 1
    for blocks in batched(file.line_blocks(), len, Budget.parse_characters):
        text = "\n".join(blocks)
        yield partial(_parse_lines, file, format, header, text, line)
        line += text.count("\n") + 1


def _parse_lines(file: File, format: str, header: Header | None, text: str, first_line: int) -> Parsed:
    lines = pc.split_pattern(strings([text]), "\n").values
    numbers = np.arange(first_line, first_line + len(lines))
    wanted = as_mask(pc.not_equal(pc.ascii_ltrim(lines, ' \t,;"' if format == "csv" else " \t"), ""))
    wanted &= numbers > (header.line if header else 0)
    place, lines = Place(file, numbers[wanted]), lines.filter(wanted)
    if not len(lines):
        return Parsed(place, lines, *[np.zeros(0, np.int64)] * 3)
    if header:
        return _csv(place, lines, header)
    return _google_books(place, lines) if format == "google-books" else _srilm(place, lines)


def _split_words(ngrams: Strings) -> tuple[Strings, Ints, Ints]:
    by_row = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(ngrams))
    offsets = by_row.offsets.to_numpy()
    return by_row.values, offsets[1:], np.diff(offsets)


def _srilm(place: Place, lines: Strings) -> Parsed:
    tokens, ends, lengths = _split_words(lines)
    place.refuse(lengths < 2, "{} is not an n-gram, a tab and a count", lines)
    return Parsed(place, tokens, ends - 1, lengths - 1, _integers(place, tokens.take(ends - 1)))


def _google_books(place: Place, lines: Strings) -> Parsed:
    """Each line is an n-gram, then either a year and its counts (2009, 2012) or `year,count,volumes` cells (2020)."""
    cells = pc.split_pattern(pc.ascii_rtrim_whitespace(lines), "\t")
    widths = pc.list_value_length(cells).to_numpy()
    expected = "{} is not an n-gram and its counts by year"
    place.refuse(widths < 2, expected, lines)
    if "," in cells[0][1].as_py():
        years = pc.split_pattern(pc.list_slice(cells, 1).flatten(), ",")
        by_year = Place(place.file, place.lines.repeat(widths - 1))
        by_year.refuse(pc.list_value_length(years).to_numpy() != 3, expected, years)
        counts = np.add.reduceat(_integers(by_year, pc.list_element(years, 1)), np.cumsum(widths - 1) - (widths - 1))
    else:
        place.refuse(widths < 4, expected, lines)
        counts = _integers(place, pc.list_element(cells, 2))
    return Parsed(place, *_split_words(pc.list_element(cells, 0)), counts)


def _csv(place: Place, lines: Strings, header: Header) -> Parsed:
    from pyarrow import csv

    names = [str(position) for position in range(header.width)]
    broken = np.zeros(len(lines), bool)

    def note(row: Any) -> str:
        broken[row.number - 1] = True
        return "skip"

    text = text_bytes(join(lines, "\n"))
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter=header.delimiter, invalid_row_handler=note),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    )
    broken[len(table) :] |= not broken.any()  # an open quote swallows the lines after it
    place.refuse(broken, f"{{}} does not have the header's {header.width} cells. Check its quotes", lines)
    order, context, word, count = (table.column(position).combine_chunks() for position in header.positions)
    context, word = (replace_where(column, "'", GUARDED, UNGUARD) for column in (context, word))
    return _table(place, order, context, word, count)


def _parquet(place: Place, batch: pa.RecordBatch) -> Parsed:
    for name, column in zip(_COLUMNS, batch.columns):
        if pa.types.is_nested(column.type):
            raise place.file.error(f"the column {name!r} holds {column.type}. It must hold text or whole numbers")
    return _table(place, *(column.cast(TEXT).fill_null("") for column in batch.columns))


def _table(place: Place, order: Strings, context: Strings, word: Strings, count: Strings) -> Parsed:
    ngrams = join(context, " ", word)
    tokens, ends, lengths = _split_words(ngrams)
    wrong = (_integers(place, order, "order") != lengths) | as_mask(pc.equal(word, ""))
    place.refuse(wrong, "the number of words in {} is not the row's order. Correct one of them", ngrams)
    return Parsed(place, tokens, ends, lengths, _integers(place, count))


def _integers(place: Place, texts: Strings, name: str = "count") -> Ints:
    texts = pc.ascii_trim_whitespace(texts)
    if pc.any(pc.ends_with(texts, ".0")).as_py():  # as a column of floats is saved
        texts = pc.replace_substring_regex(texts, r"\.0$", "")
    digits = pc.binary_length(texts).to_numpy()
    bad = ~as_mask(pc.ascii_is_decimal(texts)) | (digits > len(str(MAX_COUNT)))
    if not bad.any():
        numbers = texts.cast(pa.uint64()).to_numpy()
        bad = numbers > MAX_COUNT
    place.refuse(bad, f"the {name} {{}} is not a whole number from 0 to {MAX_COUNT:,}. Write it in plain digits", texts)
    return numbers.view(np.int64)
