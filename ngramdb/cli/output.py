"""Print rows as a table for people, as JSON Lines or as CSV."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Any

from typer import Option

from ngramdb.cli.app import Shared
from ngramdb.errors import UsageError
from ngramdb.settings import Progress
from ngramdb.support.spreadsheets import as_cell

_ROWS_TO_MEASURE = 1000
_WIDEST_PADDING = 100
# Text must not move the cursor, recolour the terminal or reverse the line.
_UNPRINTABLE = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


@dataclass
class Printer:
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise UsageError("choose --json or --csv, not both")
        self.is_table = not (self.as_json or self.as_csv)

    def __call__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]], to_the_right: Sequence[str] = ()) -> None:
        """`to_the_right` names columns of text that a table aligns as it does numbers."""
        rows = iter(rows)
        rows = chain(list(islice(rows, 1)), rows)  # fail before printing a header
        if self.is_table:
            _table(columns, rows, to_the_right)
        else:
            (_json if self.as_json else _csv)(columns, rows)

    def record(self, record: dict[str, Any]) -> None:
        """One row with many columns, which people read better down the page."""
        if self.is_table:
            _table((), [(name, _cell(value)) for name, value in record.items()])
        else:
            self(list(record), [list(record.values())])


Show = Annotated[Printer, Shared(Printer)]


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list | dict):
        return list(map(_plain, value)) if isinstance(value, list) else {k: _plain(v) for k, v in value.items()}
    return value.hex() if isinstance(value, bytes) else value


def _json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    names: list[str] = []
    for name in columns:  # SQL may give two columns one name
        names.append(f"{name}:{len(names) + 1}" if name in names else name)
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode  # a field of Parquet may be a date or the like
    for row in rows:
        line = encode(dict(zip(names, map(_plain, row))))
        print(_UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", line))


def _csv_cell(value: Any) -> Any:
    value = _plain(value)
    return as_cell(printable(value) if isinstance(value, str) and sys.stdout.isatty() else value)


def _csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, row) for row in chain([columns], rows))


def _cell(value: Any) -> str:
    if value is None:
        return "undefined"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return " ".join(f"({_cell(item)})" if isinstance(item, list | tuple) else _cell(item) for item in value)
    return printable(str(_plain(value))).replace("\n", "\\n")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]], to_the_right: Sequence[str] = ()) -> None:
    rows = iter(rows)
    header = [columns] if columns else []
    first = list(islice(rows, _ROWS_TO_MEASURE))
    widths = [min(max(_width(_cell(value)) for value in column), _WIDEST_PADDING) for column in zip(*header, *first)]
    numeric = [any(type(row[index]) in (int, float) for row in first) for index in range(len(widths))]
    for name in to_the_right:
        numeric[columns.index(name)] = True
    rule = [["-" * width for width in widths]] if columns else []
    for row in chain(header, rule, first, rows):
        cells = [_cell(value) for value in row]
        gaps = [" " * (width - _width(cell)) for cell, width in zip(cells, widths)]
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in zip(cells, gaps, numeric)).rstrip())


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, refresh_per_second=5) as bars:
        task = bars.add_task("Checking", total=None)
        yield lambda stage, share: bars.update(task, description=stage, completed=min(share, 0.999), total=1)
