"""Make records of objects that may hold other objects and lists, as those of JSON and Arrow do.

A field is then a *path*, such as `messages.content`. It goes through every item of a list.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from ngramdb.reading.fields import MOST_NAMES_LISTED, Record, find_field, missing_field
from ngramdb.reading.files import File
from ngramdb.settings import log

Numbered = tuple[int, Any]
"""The number of the line or row at which an object starts, and the object."""


def records_of_objects(file: File, field: str, keep: Sequence[str], objects: Iterable[Numbered]) -> Iterator[Record]:
    """An object may lack a field, as long as some object has it."""
    unseen, other_paths, lacking, total = {field, *keep}, dict[str, None](), 0, 0

    def values_of(record: Any, path: str) -> list[Any]:
        values: list[Any] = []
        _collect(record, path, values)
        if values:
            unseen.discard(path)
        elif path in unseen:
            other_paths.update(dict.fromkeys(islice(_paths_in(record), max(MOST_NAMES_LISTED - len(other_paths), 0))))
        return values

    for line, record in objects:
        total += 1
        try:
            if unseen or type(text := record.get(field)) is not str:
                values = values_of(record, field)
                text, lacking = _as_text(values, file, field, line), lacking + (not values)
            yield line, text, tuple(_single(values_of(record, path), record, path) for path in keep) if keep else ()
        except RecursionError:
            raise file.error("it is nested too deeply. Flatten it", line) from None
    if unseen and other_paths and not file.start:  # the lines before `start` may have had the field
        absent = field if field in unseen else min(unseen)
        raise missing_field(file, absent, list(other_paths), "" if absent == field else "Choose among them with --keep")
    if lacking and file.gives_notices:
        log.warning("%s: %s of %s records lack the field %r", file.label, f"{lacking:,}", f"{total:,}", field)


@lru_cache
def splits_of(path: str) -> list[tuple[str, str]]:
    """Each way to cut a path into a key and the rest. Longer keys come first, since a key may hold a dot."""
    parts = path.split(".")
    return [(".".join(parts[:end]), ".".join(parts[end:])) for end in range(len(parts), 0, -1)]


def _collect(value: Any, path: str, values: list[Any]) -> None:
    """Append all that the path reaches. A key in its exact spelling is preferred to one in another letter case."""
    if type(value) is list:
        for item in value:
            _collect(item, path, values)
    elif not path:
        values.append(value)
    elif type(value) is dict:
        for key, rest in splits_of(path):
            if key in value:
                return _collect(value[key], rest, values)
        for key, rest in splits_of(path):
            if (position := find_field(key, list(value))) is not None:
                return _collect(list(value.values())[position], rest, values)


def _single(values: list[Any], record: dict[str, Any], path: str) -> Any:
    """A field to keep. A key's own value stays as it is, and several values that a path reaches are a list."""
    if (position := find_field(path, list(record))) is not None:
        return list(record.values())[position]
    return values[0] if len(values) == 1 else values or None


def _as_text(values: list[Any], file: File, field: str, line: int) -> str:
    """Each value is a line. A chat's message may be a list of typed parts, of which only some have a `text`."""
    try:
        return "\n".join(values)
    except TypeError:
        pass
    lines = []
    for value in values:
        if type(value) is dict and "type" in value:
            value = value.get("text")
        if isinstance(value, dict | list | tuple | bool | bytes):
            inner = ", ".join(repr(f"{field}.{path}") for path in islice(_paths_in(value), MOST_NAMES_LISTED))
            way_out = f"Choose what it holds with --field: {inner}" if inner else "Choose another with --field"
            raise file.error(f"the field {field!r} holds no text. {way_out}", line)
        if value is not None:
            lines.append(str(value))
    return "\n".join(lines)


def _paths_in(value: Any) -> Iterator[str]:
    if isinstance(value, list) and value:
        yield from _paths_in(value[0])
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from [f"{key}.{path}" for path in islice(_paths_in(item), MOST_NAMES_LISTED)] or [key]
