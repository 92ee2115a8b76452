"""Find a field by its name, among a table's columns or a JSON object's keys."""

from collections.abc import Sequence

from ngramdb.text.files import File

MOST_NAMES_LISTED = 30  # in the error about a missing field


def find_field(field: str, names: Sequence[str]) -> int | None:
    """The field's position. Its exact spelling is preferred to one in another letter case, or with spaces round it."""
    if field in names:
        return names.index(field)
    folded = [name.strip().casefold() for name in names]
    return folded.index(field.casefold()) if field.casefold() in folded else None


def locate_fields(file: File, fields: Sequence[str], names: Sequence[str]) -> list[int]:
    """Each field's position. If one is missing, the error lists those that the file has."""
    positions = []
    for field in fields:
        if (position := find_field(field, names)) is None:
            listed = ", ".join(repr(name[:40]) for name in names[:MOST_NAMES_LISTED]) or "none"
            way_out = "Choose one with --field" if len(fields) == 1 else f"It needs {', '.join(fields)}"
            raise file.error(f"there is no field {field!r}. Its fields are: {listed}. {way_out}")
        positions.append(position)
    return positions
