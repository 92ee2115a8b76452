"""Find a field by its name, among a table's columns or a JSON object's keys."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ngramdb.errors import MissingFieldError

if TYPE_CHECKING:  # `--where` needs this module, and a query should not wait for the readers
    from ngramdb.reading.files import File

MOST_NAMES_LISTED = 30  # in the error about a missing field
MOST_TOP_ROWS = 200  # a table's header, and all that is above it, must be within so many rows

Record = tuple[int, str, tuple[Any, ...]]
"""The line on which a record starts, or its row in Parquet; its text, which may be empty; and its other fields that
were asked for. It is a plain tuple, since a named one would slow the reading of short records."""


def column_field(column: int) -> str:
    """The field that stands for a column of a table with no header. Columns are counted from 1."""
    return f"#{column}"


def field_column(field: str) -> int | None:
    """The column that such a field stands for, or None for an ordinary name."""
    return int(field[1:]) if re.fullmatch("#[1-9][0-9]*", field) else None


def find_field(field: str, names: Sequence[str]) -> int | None:
    """The field's position. Its exact spelling is preferred to one in another letter case, or with spaces round it."""
    if field in names:
        return names.index(field)
    folded = [name.strip().casefold() for name in names]
    return folded.index(field.casefold()) if field.casefold() in folded else None


def locate_kept(file: File, keep: Sequence[str], names: Sequence[str]) -> list[int]:
    return locate_fields(file, keep, names, "Choose among them with --keep")


def locate_fields(file: File, fields: Sequence[str], names: Sequence[str], way_out: str = "") -> list[int]:
    """Each field's position. If one is missing, the error lists those that the file has."""
    positions = []
    for field in fields:
        if (position := find_field(field, names)) is None:
            raise missing_field(file, field, names, way_out or f"It needs {', '.join(fields)}" * (len(fields) > 1))
        positions.append(position)
    return positions


def missing_field(file: File, field: str, names: Sequence[str], way_out: str = "") -> MissingFieldError:
    listed = ", ".join(repr(name[:40]) for name in names[:MOST_NAMES_LISTED]) or "none"
    way_out = way_out or "Choose one with --field, or in a table with no header, with --column"
    return MissingFieldError(f"{file.label}: there is no field {field!r}. Its fields are: {listed}. {way_out}", field)
