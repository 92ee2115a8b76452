"""Take the text out of SRT and WebVTT subtitles. A *cue* is a line of times and the text that is shown meanwhile."""

import html
import re
from collections.abc import Iterator

from ngramdb.reading.files import File

_LONGEST_CUE = 1_000_000  # characters
TIMES = re.compile(r"\s*-?\d+:\d+[\d:,.]*\s*--?>\s*-?\d+:\d")
_MARKUP = re.compile(
    r"""
      <rt\b[^<>]*>[^<]*      # the pronunciation that is printed above a word
    | </?[a-zA-Z][^<>]*>     # a tag for a style or a speaker
    | &\#\d{99,};?           # the number of no character, which may be too long for Python to read
    | <\d+:[\d:.]+>          # the time of a word
    | \{\\[^{}]*\}           # a position or a style, as in {\an8}
    """,
    re.VERBOSE,
)
_SPACE = re.compile(r"\\[Nh]|<br\s*/?>")  # other ways to write a line break or a space


def subtitle_text(file: File, format: str) -> Iterator[str]:
    for lines in _cues(file, format):
        text = html.unescape(_MARKUP.sub("", _SPACE.sub(" ", " ".join(lines))))
        yield " ".join(text.split()) + "\n\n"


def _cues(file: File, format: str) -> Iterator[list[str]]:
    """The lines of each cue's text."""
    for number, lines in _between_times(file):
        if format == "vtt":
            # A blank line ends the text. Notes, styles and the next cue's name may follow, and the header comes first.
            if number:
                yield lines[: next((end for end, line in enumerate(lines) if _ends_text(line, end)), None)]
            elif (header := "".join(lines).strip()) and not header.startswith("WEBVTT"):
                raise file.error("this is not WebVTT, which starts with the line WEBVTT. Give its --format")
        elif number:
            yield lines
        elif "".join(lines).strip():
            raise file.error("this is not SRT, which starts with a number and a line of times. Give its --format")


def _ends_text(line: str, position: int) -> bool:
    """Automatic captions put a line with one space above their text."""
    return not line or (line.isspace() and position > 0)


def _between_times(file: File) -> Iterator[tuple[int, list[str]]]:
    """The number of each line of times, and the lines after it but for the next cue's number.

    What is above the first cue comes first, with the number 0.
    """
    start, length = 0, 0
    lines: list[str] = []
    for number, line in enumerate(file.lines(), 1):
        if TIMES.match(line):
            last = max((position for position, text in enumerate(lines) if text.strip()), default=None)
            if last is not None and _numbers_next_cue(lines, last, is_first=not start):
                del lines[last:]
            yield start, lines
            start, length, lines = number, 0, []
        else:
            lines.append(line)
            length += len(line) + 1
            if length > _LONGEST_CUE:
                raise file.error(f"there are no times in {_LONGEST_CUE:,} characters. Give its --format", start)
    yield start, lines


def _numbers_next_cue(lines: list[str], last: int, is_first: bool) -> bool:
    """A cue's text can end with a number too. That has no blank line above it, and has one below."""
    is_apart_from_text = is_first or last == len(lines) - 1 or (last > 0 and not lines[last - 1].strip())
    return is_apart_from_text and lines[last].strip().lstrip("\ufeff").isdecimal()
