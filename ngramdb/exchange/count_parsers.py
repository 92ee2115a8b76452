"""Parse files of counts into columns: SRILM, Web 1T, Google Books, `uniq -c`, and tables in CSV or Parquet."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.errors import InputError
from ngramdb.reading.delimited import EMPTY_ROW_CHARACTERS, Dialect, Header, decide_dialect, read_header
from ngramdb.reading.files import File
from ngramdb.reading.formats.arrow import as_text, parquet_batches
from ngramdb.settings import MAX_COUNT
from ngramdb.support.arrays import (
    TEXT,
    Ints,
    Mask,
    Strings,
    as_mask,
    exact_sum,
    join,
    replace_where,
    strings,
    text_bytes,
)
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.support.spreadsheets import GUARDED, UNGUARD

_COLUMNS = ("order", "context", "word", "count")
COUNT_FIRST = "the columns are in the wrong order: the count comes first, as from `uniq -c`. Give --format uniq"


class Place(NamedTuple):
    """Where each row of a batch came from, for error messages."""

    file: File
    lines: Ints  # the line number of each row

    def refuse(self, bad: Mask | np.bool_, cause: str, values: Strings) -> None:
        """Raise an error for the first row that is `bad`, if any. Its entry in `values` fills the `{}` in `cause`."""
        if bad.any():
            row = int(bad.argmax())
            raise self.file.error(cause.format(repr(values[row].as_py())[:80]), int(self.lines[row]))


class Parsed(NamedTuple):
    """A batch of rows in the file's order. Row i has the words `tokens[ends[i] - lengths[i] : ends[i]]`."""

    place: Place
    tokens: Strings  # of all the rows, end to end; there may be other text between two rows' words
    ends: Ints  # this and the next two have shape (rows,)
    lengths: Ints
    counts: Ints


_LineParser = Callable[[Place, Strings], Parsed]


def parsers(file: File, format: str) -> Iterator[Callable[[], Parsed]]:
    """Read the file in order, and yield for each batch a function that parses it. Any thread may call those."""
    if format == "parquet":
        row = 1
        for batch in parquet_batches(file, _COLUMNS):
            yield partial(_parquet, Place(file, np.arange(row, row + len(batch), dtype=np.int64)), batch)
            row += len(batch)
    elif format != "csv":
        yield from _line_parsers(file, {"google-books": _google_books, "uniq": _uniq}.get(format, _srilm))
    elif dialect := decide_dialect(file, format, _COLUMNS[0]):
        parse = partial(_csv, dialect=dialect, header=read_header(file, dialect, _COLUMNS))
        yield from _line_parsers(file, parse, EMPTY_ROW_CHARACTERS, dialect.header_line)


def _line_parsers(
    file: File, parse: _LineParser, blank: str = " \t", header_line: int = 0
) -> Iterator[Callable[[], Parsed]]:
    """For a format with a row on each line. Lines up to the header, and those made only of `blank`, are skipped."""

    def parse_batch(text: str, first_line: int) -> Parsed:
        lines = pc.split_pattern(strings([text]), "\n").values
        numbers = np.arange(first_line, first_line + len(lines), dtype=np.int64)
        is_row = as_mask(pc.not_equal(pc.ascii_ltrim(lines, blank), "")) & (numbers > header_line)
        place, lines = Place(file, numbers[is_row]), lines.filter(is_row)
        if not len(lines):
            nothing = np.zeros(0, np.int64)
            return Parsed(place, lines, ends=nothing, lengths=nothing, counts=nothing)
        return parse(place, lines)

    line = 1
    for blocks in batched(file.line_blocks(), len, Budget.parse_characters):
        text = "\n".join(blocks)
        yield partial(parse_batch, text, line)
        line += text.count("\n") + 1


def _split_words(ngrams: Strings) -> tuple[Strings, Ints, Ints]:
    """Split each row at white space, into the `tokens`, `ends` and `lengths` of a `Parsed`."""
    by_row = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(ngrams))
    offsets = by_row.offsets.to_numpy()
    return by_row.values, offsets[1:], np.diff(offsets)


def _srilm(place: Place, lines: Strings) -> Parsed:
    """Each line is the words of an n-gram, and then its count. Web 1T is written the same way."""
    tokens, ends, lengths = _split_words(lines)
    place.refuse(lengths < 2, "{} is not an n-gram, a tab and a count", lines)
    try:
        return Parsed(place, tokens, ends - 1, lengths - 1, _integers(place, tokens.take(ends - 1)))
    except InputError:
        if _are_digits(tokens.take(ends - lengths)).all():
            place.refuse(~_are_digits(tokens.take(ends - 1)), f"in {{}}, {COUNT_FIRST}", lines)
        raise


def _are_digits(texts: Strings) -> Mask:
    return as_mask(pc.ascii_is_decimal(texts))


def _uniq(place: Place, lines: Strings) -> Parsed:
    """Each line is a count, and then the words of an n-gram. A count alone is that of empty lines, and is dropped."""
    tokens, ends, lengths = _split_words(lines)
    counts = _integers(place, tokens.take(ends - lengths))
    rows = lengths > 1
    return Parsed(Place(place.file, place.lines[rows]), tokens, ends[rows], lengths[rows] - 1, counts[rows])


def _google_books(place: Place, lines: Strings) -> Parsed:
    """Each line starts with an n-gram, and has tabs between its cells.

    In the editions of 2009 and 2012, one year follows, then its count, then other figures.
    In that of 2020, a cell `year,count,volumes` follows for each year, and their counts are summed here.
    """
    cells = pc.split_pattern(pc.ascii_rtrim_whitespace(lines), "\t")
    widths = pc.list_value_length(cells).to_numpy()
    expected = "{} is not an n-gram and its counts by year"
    place.refuse(widths < 2, expected, lines)
    if "," in cells[0][1].as_py():
        years = pc.split_pattern(pc.list_slice(cells, 1).flatten(), ",")
        years_in_row = widths - 1
        by_year = Place(place.file, place.lines.repeat(years_in_row))
        by_year.refuse(pc.list_value_length(years).to_numpy() != 3, expected, years)
        first_year_of_row = np.cumsum(years_in_row, dtype=np.int64) - years_in_row
        year_counts = _integers(by_year, pc.list_element(years, 1))
        if exact_sum(year_counts) > MAX_COUNT:  # a row's sum may wrap round, so check with Python's integers
            too_large = np.add.reduceat(year_counts.astype(object), first_year_of_row) > MAX_COUNT
            place.refuse(too_large, f"the counts in {{}} sum to over {MAX_COUNT:,}. Correct or delete the line", lines)
        counts = np.add.reduceat(year_counts, first_year_of_row)
    else:
        place.refuse(widths < 4, expected, lines)
        counts = _integers(place, pc.list_element(cells, 2))
    return Parsed(place, *_split_words(pc.list_element(cells, 0)), counts)


def _csv(place: Place, lines: Strings, dialect: Dialect, header: Header) -> Parsed:
    """Arrow splits the rows, since it is much faster than `delimited.read_rows`. No cell may hold a line break."""
    from pyarrow import csv

    names = [str(position) for position in range(header.width)]
    broken = np.zeros(len(lines), bool)

    def note_broken(row: Any) -> str:
        broken[row.number - 1] = True
        return "skip"

    text = text_bytes(join(lines, "\n"))
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter=dialect.delimiter, invalid_row_handler=note_broken),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    )
    if not broken.any():  # rows can still be missing, since an open quote swallows the lines after it
        broken[len(table) :] = True
    place.refuse(broken, f"{{}} does not have the header's {header.width} cells. Check its quotes", lines)
    order, context, word, count = (table.column(position).combine_chunks() for position in header.positions)
    context, word = (replace_where(column, "'", GUARDED, UNGUARD) for column in (context, word))
    return _table(place, order, context, word, count)


def _parquet(place: Place, batch: pa.RecordBatch) -> Parsed:
    for name, column in zip(_COLUMNS, batch.columns):
        if pa.types.is_nested(column.type):
            raise place.file.error(f"the column {name!r} holds {column.type}. It must hold text or whole numbers")
    return _table(place, *(as_text(place.file, column) for column in batch.columns))


def _table(place: Place, order: Strings, context: Strings, word: Strings, count: Strings) -> Parsed:
    """The four columns of a store's table, all as text."""
    ngrams = join(context, " ", word)
    tokens, ends, lengths = _split_words(ngrams)
    wrong = (_integers(place, order, "order") != lengths) | as_mask(pc.equal(word, ""))
    place.refuse(wrong, "the number of words in {} is not the row's order. Correct one of them", ngrams)
    return Parsed(place, tokens, ends, lengths, _integers(place, count))


def _integers(place: Place, texts: Strings, name: str = "count") -> Ints:
    """Parse whole numbers from 0 to `MAX_COUNT`. `name` says what they are, for the error."""
    texts = pc.ascii_trim_whitespace(texts)
    if pc.any(pc.ends_with(texts, ".0")).as_py():  # a program that holds counts as floats writes 3 as 3.0
        texts = pc.replace_substring_regex(texts, r"\.0$", "")
    digits = pc.binary_length(texts).to_numpy()
    bad = ~_are_digits(texts) | (digits > len(str(MAX_COUNT)))
    if not bad.any():
        numbers = texts.cast(pa.uint64()).to_numpy()
        bad = numbers > MAX_COUNT
    place.refuse(bad, f"the {name} {{}} is not a whole number from 0 to {MAX_COUNT:,}. Write it in plain digits", texts)
    return numbers.view(np.int64)
