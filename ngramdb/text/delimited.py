"""Decide how a file of delimited text, such as CSV or TSV, is written, and split it into rows of cells.

Deciding and splitting are separate steps. The decision is a `Dialect`, which can be recorded with a source. Splitting
never guesses, so a row gives the same cells when its file has grown as it did when it was counted.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache
from itertools import islice, tee
from typing import Any, NamedTuple

from ngramdb.text.fields import find_field, locate_fields
from ngramdb.text.files import MAX_RECORD, File

USUAL_DELIMITERS = {"csv": ",", "tsv": "\t"}  # by format
EMPTY_ROW_CHARACTERS = ' \t,;"'  # a spreadsheet writes an empty row as nothing but these

_DELIMITERS = ",;\t"
_NO_DELIMITER = "\x1f"  # for a table of one column: `csv` needs a delimiter, and text does not use this control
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

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> "Dialect":
        recorded = json.loads(text)
        return cls(recorded["delimiter"], Quoting(recorded["quoting"]), recorded["header_line"])


class Header(NamedTuple):
    width: int  # how many cells it has
    positions: list[int]  # of the fields that were asked for, from 0


Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


def decide_dialect(file: File, format: str, field: str) -> Dialect | None:
    """The dialect of a "csv" or "tsv" file that should have `field`, or None if it has no header yet.

    It looks at the content from the very beginning up to `file.stop`. Release 0.1.0 recorded no dialects, so `remove`
    relies on these rules giving the cells that it counted.
    """
    for number, line in enumerate(_all_lines(file), 1):
        is_excel_hint = line.lower().startswith("sep=")
        if line.strip(EMPTY_ROW_CHARACTERS) and not is_excel_hint:
            delimiter = _decide_delimiter(line, field, USUAL_DELIMITERS[format])
            quoting = Quoting.STRICT if format == "csv" else _decide_tsv_quoting(file, delimiter)
            return Dialect(delimiter, quoting, header_line=number)
    return None


def _decide_delimiter(header: str, field: str, usual: str) -> str:
    """Prefer a delimiter that gives the header the field, then one that gives more cells, then the usual one."""
    names = {delimiter: _header_names(header, delimiter) for delimiter in (usual, *_DELIMITERS)}
    best = max(names, key=lambda delimiter: (find_field(field, names[delimiter]) is not None, len(names[delimiter])))
    return best if len(names[best]) > 1 else _NO_DELIMITER


def _decide_tsv_quoting(file: File, delimiter: str) -> Quoting:
    """Spreadsheets quote TSV cells as in CSV. Most programs do not, and one badly quoted cell gives them away."""
    reader = _csv_reader(_all_lines(file), delimiter)
    try:
        rows = sum(1 for _ in reader)
    except csv.Error:
        return Quoting.NONE
    return Quoting.ACROSS_LINES if reader.line_num > rows else Quoting.WITHIN_LINES


def read_header(file: File, dialect: Dialect, fields: Sequence[str]) -> Header:
    """Find the fields in the header. A missing one is an error."""
    line = next(islice(_all_lines(file), dialect.header_line - 1, None), "")
    names = _header_names(line, dialect.delimiter)
    return Header(len(names), locate_fields(file, fields, names))


def _header_names(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True))


def _all_lines(file: File) -> Iterator[str]:
    """The lines before `file.start` too. Looking at them is not reported as progress."""
    return replace(file, start=0, on_read=None).lines()


def read_rows(file: File, dialect: Dialect) -> Iterator[Row]:
    """The rows below the header, in order. Blank lines, and lines before `file.start`, are rows with no text."""
    number = dialect.header_line + 1
    try:
        for cells, lines_used in _split(islice(file.lines(), dialect.header_line, None), dialect):
            yield number, cells
            number += lines_used
    except csv.Error as error:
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
