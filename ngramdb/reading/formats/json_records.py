"""Read JSON: an object on each line, or objects and arrays of them in any layout."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ngramdb.reading.fields import Record
from ngramdb.reading.files import MAX_RECORD, File
from ngramdb.reading.formats.objects import Numbered, records_of_objects


class _Number(str):
    """A number counts as the text that spells it."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=lambda name: None, strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")  # files joined by `cat` keep their byte-order marks
_START_OF_RECORDS = re.compile(r'\s*(\[\s*"|(\[\s*)?\{\s*"[^"\n]*"\s*:)')
_LONGEST_WORD = len("-Infinity")  # the decoder reports a word or escape that is cut short at its start
_LONGEST_NUMBER = 100  # characters; Python refuses to read much longer ones
_DEEPEST_KEPT = 100
_WRAPPED = "If it holds the records, take them out first, as with jq"


def json_lines_records(file: File, field: str, keep: Sequence[str] = ()) -> Iterator[Record]:
    return _with_fields(file, field, keep, _records_by_line(file))


def json_records(file: File, field: str, keep: Sequence[str] = ()) -> Iterator[Record]:
    """A string in an array is its own text."""
    records = ((line, each if type(each) is dict else {field: each}) for line, each in _Stream(file).records())
    return _with_fields(file, field, keep, records)


def json_as_written(file: File) -> tuple[bool, Iterator[str]]:
    """Whether the records are in an array, and the JSON of each."""
    stream = _Stream(file)
    return stream.next_character() == "[", (stream.last_as_written() for _ in stream.records())


def _with_fields(file: File, field: str, keep: Sequence[str], objects: Iterable[Numbered]) -> Iterator[Record]:
    records = records_of_objects(file, field, keep, objects)
    return ((line, text, tuple(_as_kept(list(kept), file, line))) for line, text, kept in records) if keep else records


def _as_kept(value: Any, file: File, line: int, depth: int = 0) -> Any:
    """The value with real numbers in it."""
    if depth > _DEEPEST_KEPT:
        raise file.error(f"a field to keep is nested over {_DEEPEST_KEPT} deep. Flatten it, or do not keep it", line)
    if isinstance(value, dict):
        return {name: _as_kept(item, file, line, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_kept(item, file, line, depth + 1) for item in value]
    if isinstance(value, _Number):
        return json.loads(value) if len(value) < _LONGEST_NUMBER else str(value)
    return value


def _records_by_line(file: File) -> Iterator[Numbered]:
    for number, line in enumerate(file.lines(), 1):
        if not line or line.isspace():
            continue
        try:
            record = _DECODER.decode(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            way_out = "Each line must hold one whole object. For other JSON, give --format json"
            raise file.error(f"broken JSON ({_cause(error)}). {way_out}", number) from None
        if not isinstance(record, dict):
            way_out = 'Each line must hold one, like {"text": "..."}. For an array, give --format json'
            raise file.error(f"this is not a JSON object. {way_out}", number)
        yield number, record


class _Stream:
    """Steps through a file's outer arrays itself, and decodes a record at a time, so that it holds little."""

    def __init__(self, file: File) -> None:
        self._file, self._blocks = file, file.text()
        self._text, self._position = "", 0  # what has been read, and how far it is used up
        self._last_start = 0  # where in `_text` the latest record begins
        self._line, self._counted = 1, 0  # the line that `_text[_counted]` is on

    def records(self) -> Iterator[Numbered]:
        while character := self.next_character():
            if character == "[":
                yield from self._array()
            else:
                yield self._record(dict)

    def _array(self) -> Iterator[Numbered]:
        self._position += 1
        while self.next_character() != "]":
            yield self._record((dict, str, type(None)))
            if (character := self.next_character()) == ",":
                self._position += 1
            elif character != "]":
                cause = "a comma is missing" if character else "it ends inside an array"
                raise self._file.error(f"broken JSON ({cause}). Mend it, or get a whole copy", self._line_at_position())
        self._position += 1

    def _record(self, allowed: type | tuple[type, ...]) -> Numbered:
        line = self._line_at_position()
        while True:
            try:
                record, end = _DECODER.raw_decode(self._text, self._position)
                break
            except (ValueError, RecursionError) as error:
                if _ran_out(error) and len(self._text) - self._position > MAX_RECORD:
                    cause = f"a record is over the limit of {MAX_RECORD:,} characters. {_WRAPPED}"
                    raise self._file.error(cause, line) from None
                if not (_ran_out(error) and self._read_more()):
                    line += self._text.count("\n", self._position, getattr(error, "pos", 0))
                    raise self._file.error(
                        f"broken JSON ({_cause(error)}). Mend it, or get a whole copy", line
                    ) from None
        if isinstance(record, _Number) or not isinstance(record, allowed):
            raise self._file.error('this is not a JSON object. Each record must be one, like {"text": "..."}', line)
        self._last_start, self._position = self._position, end
        return line, record

    def last_as_written(self) -> str:
        return self._text[self._last_start : self._position]

    def next_character(self) -> str:
        """Move past white space. At the end of the file there is no character."""
        while (position := _after_space(self._text, self._position)) == len(self._text):
            self._position = position
            if not self._read_more():
                return ""
        self._position = position
        return self._text[position]

    def _read_more(self) -> bool:
        """At least double what is waiting, so that a long record is decoded only a few times."""
        self._line_at_position()
        waiting = self._text[self._position :]
        blocks, length = [], 0
        for block in self._blocks:
            blocks.append(block)
            length += len(block)
            if length > min(len(waiting), MAX_RECORD - len(waiting)):
                break
        self._text, self._position, self._counted = "".join([waiting, *blocks]), 0, 0
        return length > 0

    def _line_at_position(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line


def starts_as_json(start: str) -> bool:
    """Whether text, which may be cut short anywhere, begins with a JSON record or array and goes on as JSON does."""
    if not _START_OF_RECORDS.match(start):
        return False
    try:
        _, end = _DECODER.raw_decode(start, _after_space(start, 0))
    except (ValueError, RecursionError) as error:
        return _ran_out(error)
    return start[_after_space(start, end) :][:1] in ("", "{", "[")


def has_object_on_each_line(start: str) -> bool:
    """Whether the start of a JSON file is JSON Lines. Its last line may be unfinished."""
    *finished, last = start.lstrip().split("\n")
    for line in [line for line in finished if line.strip()] or [last]:
        try:
            if not isinstance(_DECODER.decode(line.removeprefix("\ufeff")), dict):
                return False
        except (ValueError, RecursionError) as error:
            return not finished and line.startswith('{"') and _ran_out(error)
    return True


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _ran_out(error: Exception) -> bool:
    """Whether more text could have avoided the error."""
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated")
        or (
            len(error.doc) - error.pos <= _LONGEST_WORD
            and "\n" not in error.doc[error.pos :]
            and error.msg != "Extra data"
        )
    )


def _cause(error: Exception) -> str:
    return getattr(error, "msg", "nested too deeply")
