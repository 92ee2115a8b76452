"""Decide how a file of delimited text, such as CSV or TSV, is written, and split it into rows of cells.

Deciding and splitting are separate steps. The decision is a `Dialect`, which can be recorded with a source. Splitting
never guesses, so a row gives the same cells when its file has grown as it did when it was counted.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache
from itertools import islice, tee
from typing import Any, NamedTuple

from ngramdb.reading.fields import MOST_TOP_ROWS, field_column, find_field, locate_fields
from ngramdb.reading.files import MAX_RECORD, File
from ngramdb.settings import RULES

EMPTY_ROW_CHARACTERS = ' \t,;"'  # a spreadsheet writes an empty row as nothing but these

_USUAL_DELIMITERS = {"csv": ",", "tsv": "\t"}  # by format
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a table of one column: `csv` needs a delimiter, and text does not use this control
_ROWS_TO_COMPARE = 5
_MAX_HEADER_CHARACTERS = 100_000
_QUOTED_CELL = re.compile('"[^"]*+(?:""[^"]*+)*+"')  # inside the quotes, a quote is written twice
_QUOTE_LEFT_OPEN = "unexpected end of data"  # the `csv` module has one class of error, so only its message tells


class Quoting(StrEnum):
    """What a double quote means. The values are recorded in stores, so their meanings must not change."""

    NONE = "none"
    """Quotes are text."""

    STRICT = "strict"
    """A cell may be quoted, and may then hold delimiters and line breaks. A badly quoted cell is an error."""

    WITHIN_LINES = "within-lines"
    """Each line is a row. A validly quoted cell loses its quotes, and any other cell is text as it stands."""

    ACROSS_LINES = "across-lines"
    """As `WITHIN_LINES`, but a quoted cell may hold line breaks."""

    WHOLE_ROWS = "whole-rows"
    """Each line is a row, and its cells are trimmed. Quotes are text unless every cell of the row is quoted."""


class Dialect(NamedTuple):
    delimiter: str
    quoting: Quoting
    header_line: int  # counted from 1, or 0 if there is no header; the rows start on the next line
    header_breaks: int = 0  # how many line breaks the header's cells hold; `header_line` is its last line

    def to_json(self) -> str:
        recorded = self._asdict()
        if not self.header_breaks:
            del recorded["header_breaks"]
        return json.dumps(recorded)

    @classmethod
    def from_json(cls, text: str) -> "Dialect":
        recorded = json.loads(text)
        return cls(**recorded | {"quoting": Quoting(recorded["quoting"])})


class Header(NamedTuple):
    width: int  # how many cells it has
    positions: list[int]  # of the fields that were asked for, from 0


Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


class _Candidate(NamedTuple):
    """A row near the top of a file, which may be its header."""

    first_line: int  # counted from 1
    last_line: int
    text: str  # of its first line
    delimiter: str
    names: list[str]


def decide_dialect(file: File, format: str, field: str, rules: int = RULES) -> Dialect | None:
    """The dialect of a "csv" or "tsv" file that should have `field`, or None if it has no header yet.

    It looks at the content from the very beginning up to `file.stop`. Release 0.1.0 recorded no dialects, so `remove`
    relies on edition 1 of the rules giving the cells that it counted. There, the first line is always the whole header.
    """
    lines = ((number, line) for number, line in enumerate(_all_lines(file), 1) if _holds_cells(line))
    if not (first := next(lines, None)):
        return None
    usual, (number, line) = _USUAL_DELIMITERS[format], first
    if rules == 1:
        header = _candidate(number, [line], field, usual, _DELIMITERS.removesuffix("|"))
    elif field_column(field):
        delimiter = "\t" if "\t" in line else _likeliest_delimiter(file, usual)
        header = _Candidate(0, 0, "", delimiter, _names([line], delimiter)[0])
    else:
        header = _find_header(file, number, field, usual)
    is_strict = format == "csv" and header.delimiter != "|"  # lists of speech recordings have bars, and quote nothing
    quoting = Quoting.STRICT if is_strict else _decide_tsv_quoting(file, header, rules)
    return Dialect(header.delimiter, quoting, header.last_line, header.last_line - header.first_line)


def _holds_cells(line: str) -> bool:
    is_excel_hint = line.lower().startswith("sep=")
    return bool(line.strip(EMPTY_ROW_CHARACTERS)) and not is_excel_hint


def _top_lines(file: File, first: int = 1) -> list[str]:
    return [line[:_MAX_HEADER_CHARACTERS] for line in islice(_all_lines(file), first - 1, first + MOST_TOP_ROWS)]


def _likeliest_delimiter(file: File, usual: str) -> str:
    """For a table with no header: bars or semicolons if every row has as many, unless they look like punctuation."""
    lines, widths = list(filter(_holds_cells, _top_lines(file))), set()
    if all(re.match(r'[^|,;"]*\S\||\|', line) for line in lines) and len({line.count("|") for line in lines}) == 1:
        return "|"
    if usual == "\t":  # its text may well hold commas and semicolons
        return usual
    with suppress(csv.Error):
        for cells, _ in _strict_rows(iter(lines), ";"):
            widths.add(len(cells))
    is_punctuation = all("," in line and line.count("; ") == line.count(";") for line in lines)
    return ";" if len(widths) == 1 and widths != {1} and not is_punctuation else ","


def _find_header(file: File, first_line: int, field: str, usual: str) -> _Candidate:
    """The first row that has the field, if only titles and comments are above it.

    A cell of data can spell the field's name too. So if there is no such row, the likeliest header of those that were
    looked at stands in, and reading it lists its fields in an error.
    """
    lines = _top_lines(file, first_line)
    above: list[_Candidate] = []
    for index, line in enumerate(lines):
        if not _holds_cells(line) or (above and first_line + index <= above[-1].last_line):
            continue
        row = _candidate(first_line + index, lines[index:], field, usual)
        if find_field(field, row.names) is not None and not line.startswith("#"):
            is_set_apart = not _holds_cells(lines[index - 1]) and any(map(_holds_cells, lines[index + 1 : index + 2]))
            if not above or _is_header_below(above, row, is_set_apart):
                return row
            break
        above.append(row)

    def rows_like(row: _Candidate) -> int:
        """How many rows from this one down have its cells. A header has at least two, and all below it agree."""
        below = islice((other for other in above if other.first_line >= row.first_line), _ROWS_TO_COMPARE)
        return sum(len(_names([other.text], row.delimiter)[0]) == _filled(row) > 1 for other in below)

    commented = (row for row in above if row.text.startswith("#") and find_field(field, row.names) is not None)
    return next(commented, None) or max(
        above, key=lambda row: (not row.text.startswith("#"), rows_like(row), _filled(row))
    )


def _is_header_below(above: list[_Candidate], row: _Candidate, is_set_apart: bool) -> bool:
    """Whether the rows above are comments, titles with fewer cells, or notes that a blank line sets apart."""
    if any(name.strip().isdecimal() for name in row.names) and any(_filled(title) > 1 for title in above):
        return False
    return is_set_apart or all(
        title.text.startswith("#") or _filled(title) < _filled(row) or (", " in title.text and ", " not in row.text)
        for title in above
    )


def _filled(row: _Candidate) -> int:
    return sum(1 for name in row.names if name.strip())


def _candidate(number: int, lines: list[str], field: str, usual: str, others: str = _DELIMITERS) -> _Candidate:
    """The row at the start of `lines`.

    Prefer a delimiter that gives it the field, then one that gives more cells, then the usual one.
    """
    splits = {delimiter: _names(lines, delimiter) for delimiter in (usual, *others)}
    best = max(splits, key=lambda mark: (find_field(field, splits[mark][0]) is not None, len(splits[mark][0])))
    names, breaks = splits[best]
    return _Candidate(number, number + breaks, lines[0], best if len(names) > 1 else _NO_DELIMITER, names)


def _names(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first row in `lines`, with a space for each line break in them, and how many those are."""
    with suppress(csv.Error):
        cells, lines_used = next(_strict_rows(iter(lines), delimiter))
        if lines_used > 1:
            return [cell.replace("\n", " ") for cell in cells], lines_used - 1
    return next(csv.reader([lines[0][:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)), 0


def _decide_tsv_quoting(file: File, header: _Candidate, rules: int) -> Quoting:
    """Spreadsheets quote TSV cells as in CSV. Most programs do not, and one badly quoted cell gives them away.

    So does a quote that one row opens and a later one closes: both lines then have all the cells of a row.
    """
    width = len(header.names)
    above = 0 if rules == 1 else max(header.first_line - 1, 0)
    lines, lines_ahead = tee(islice(_all_lines(file), above, None))
    quoting = Quoting.WITHIN_LINES
    try:
        for _, lines_used in _strict_rows(lines_ahead, header.delimiter):
            row = list(islice(lines, lines_used))
            if lines_used > 1 and quoting != Quoting.ACROSS_LINES:
                are_rows = width > 1 and all(line.count(header.delimiter) + 1 == width for line in (row[0], row[-1]))
                quoting = Quoting.NONE if are_rows and rules > 1 else Quoting.ACROSS_LINES
    except csv.Error:
        return Quoting.NONE
    return quoting


def read_header(
    file: File, dialect: Dialect, fields: Sequence[str], locate: Callable[..., list[int]] = locate_fields
) -> Header:
    """Find the fields in the header. A missing one is an error. With no header, the first row gives the width."""
    if not dialect.header_line:
        return _numbered_columns(file, dialect, fields)
    lines = list(islice(_all_lines(file), dialect.header_line - dialect.header_breaks - 1, dialect.header_line))
    names, _ = _names(lines or [""], dialect.delimiter)
    return Header(len(names), locate(file, fields, names))


def _numbered_columns(file: File, dialect: Dialect, fields: Sequence[str]) -> Header:
    columns = [field_column(field) or field_column(f"#{field}") or 0 for field in fields]
    if not all(columns):
        raise file.error("it has no header, so its fields have no names. Give a column's number, as in --keep 1")
    rows = islice(read_rows(file._replace(start=0, on_read=None), dialect), MOST_TOP_ROWS)
    widest = 0
    for _, cells in rows:
        if len(cells) >= max(columns) and any(cells):
            return Header(len(cells), [column - 1 for column in columns])
        widest = max(widest, len(cells))
    raise file.error(
        f"there is no column {max(columns)}: split at {dialect.delimiter!r}, its rows have {widest}. "
        "Choose another with --column, or give --format csv or tsv"
    )


def _all_lines(file: File) -> Iterator[str]:
    """The lines before `file.start` too. Looking at them is not reported as progress."""
    return file._replace(start=0, on_read=None).lines()


def read_rows(file: File, dialect: Dialect) -> Iterator[Row]:
    """The rows below the header, in order. Blank lines, and lines before `file.start`, are rows with no text."""
    number = dialect.header_line + 1
    try:
        for cells, lines_used in _split(islice(file.lines(), dialect.header_line, None), dialect):
            yield number, cells
            number += lines_used
    except csv.Error as error:
        if dialect.delimiter == _NO_DELIMITER and str(error) != _QUOTE_LEFT_OPEN:
            cells = _candidate(number, _top_lines(file, number), "", ",").names
            if len(cells) > 1:
                raise file.error(
                    f"this row has {len(cells)} cells and the header 1. Name each column", number
                ) from None
            error = csv.Error("a cell goes on after its closing quote")
        raise file.error(f'broken CSV ({error}). Close each quote, and write " as "" inside one', number) from None


def _split(lines: Iterator[str], dialect: Dialect) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and how many lines the row takes up."""
    delimiter = dialect.delimiter
    match dialect.quoting:
        case Quoting.NONE:
            return ((_plain_cells(line, delimiter), 1) for line in lines)
        case Quoting.STRICT:
            return _strict_rows(lines, delimiter)
        case Quoting.WITHIN_LINES:
            return ((_cells_within_line(line, delimiter), 1) for line in lines)
        case Quoting.ACROSS_LINES:
            return _rows_across_lines(lines, delimiter)
        case Quoting.WHOLE_ROWS:
            return ((_cells_quoted_together(line, delimiter), 1) for line in lines)


def _plain_cells(line: str, delimiter: str) -> list[str]:
    return [cell.lstrip(" ") for cell in line.split(delimiter)]


def _strict_rows(lines: Iterator[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    reader, lines_before = _csv_reader(lines, delimiter), 0
    for cells in reader:
        yield cells, reader.line_num - lines_before
        lines_before = reader.line_num


def _cells_within_line(line: str, delimiter: str) -> list[str]:
    """The `csv` module cannot do this: unless it is strict, it drops the quotes of a cell like `"no" he said`."""
    if '"' not in line:
        return _plain_cells(line, delimiter)
    return [
        _unquote(quoted) if quoted else plain for quoted, plain in _cell_pattern(delimiter).findall(line + delimiter)
    ]


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Matches a cell and the delimiter after it. Group 1 is a validly quoted cell, and group 2 any other."""
    delimiter = re.escape(delimiter)
    return re.compile(f" *+(?:({_QUOTED_CELL.pattern})|([^{delimiter}]*+)){delimiter}")


def _rows_across_lines(lines: Iterator[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Read strictly. Where a row is badly quoted, take its first line as a row, and start again on the next line.

    A quote that is still open at the end is an error. If it were taken as text, a row that is appended later could
    close it, and so change the meaning of rows that have been counted.
    """
    while True:
        lines, lines_ahead = tee(lines)  # `lines` stays at the start of the row that is being read
        try:
            for cells, lines_used in _strict_rows(lines_ahead, delimiter):
                yield cells, lines_used
                for _ in range(lines_used):
                    next(lines)
            return
        except csv.Error as error:
            if str(error) == _QUOTE_LEFT_OPEN:
                raise
        yield _cells_within_line(next(lines), delimiter), 1


def _cells_quoted_together(line: str, delimiter: str) -> list[str]:
    line = line.rstrip().removeprefix("\ufeff")  # files joined by `cat` keep their byte-order marks
    cells = [cell.strip() for cell in line.split(delimiter)]
    return [_unquote(cell) for cell in cells] if all(map(_QUOTED_CELL.fullmatch, cells)) else cells


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"')


def _csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))  # the limit is global, so never lower it
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
