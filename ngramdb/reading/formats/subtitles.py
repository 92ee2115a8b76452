"""Take the text out of SRT and WebVTT subtitles. A *cue* is a line of times and the text that is shown meanwhile."""

import html
import math
import re
from collections.abc import Iterator

from ngramdb.reading.files import File

_LONGEST_CUE = 1_000_000  # characters
TIMES = re.compile(r"\s*-?\d+:\d+[\d:,.]*\s*--?>\s*-?\d+:\d")
_TIME = re.compile(r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,9}))?")
_MOMENT = 0.05  # seconds; too short to read a cue in
_WORD_TIME = re.compile(r"<\d+:[\d:.]+>")
_MOST_ROLLING = 4  # lines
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
    """Captions that *roll* show the end of one cue again at the start of the next. Such lines count once."""
    shown, shown_until, was_timed = list[str](), -1.0, False
    for (start, end), raw_lines in _cues(file, format):
        lines = list(filter(None, map(_plain, raw_lines)))
        most = min(len(lines), len(shown)) if start <= shown_until + _MOMENT else 0
        repeated = next(
            (count for count in range(min(most, _MOST_ROLLING), 0, -1) if lines[:count] == shown[-count:]), 0
        )
        is_timed = any(map(_WORD_TIME.search, raw_lines))  # such a line is shown word by word, and then again whole
        is_said_again = lines == shown and end - start > _MOMENT and (is_timed or not was_timed)
        yield " ".join(lines if is_said_again else lines[repeated:]) + "\n\n"
        shown, shown_until, was_timed = lines, end, is_timed


def _plain(line: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", _SPACE.sub(" ", line))).split())


def _seconds(times: str) -> tuple[float, float]:
    """When a cue starts and ends."""
    found = [
        3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        for hours, minutes, seconds, fraction in _TIME.findall(times)
    ]
    return (found[0], found[1]) if len(found) > 1 else (math.inf, -math.inf)


def _cues(file: File, format: str) -> Iterator[tuple[tuple[float, float], list[str]]]:
    """The times of each cue, and the lines of its text."""
    for times, lines in _between_times(file._replace(has_single_breaks=True)):
        if times and format == "vtt":  # a blank line ends the text. Notes, styles and the next cue's name may follow
            lines = lines[: next((end for end, line in enumerate(lines) if _ends_text(line, end)), None)]
        if times:
            yield _seconds(times), lines
        elif format == "srt" and "".join(lines).strip():
            raise file.error("this is not SRT, which starts with a number and a line of times. Give its --format")
        elif (header := "".join(lines).strip()) and not header.startswith("WEBVTT"):
            raise file.error("this is not WebVTT, which starts with the line WEBVTT. Give its --format")


def _ends_text(line: str, position: int) -> bool:
    """Automatic captions put a line with one space above their text."""
    return not line or (line.isspace() and position > 0)


def _between_times(file: File) -> Iterator[tuple[str, list[str]]]:
    """Each line of times, and the lines after it but for the next cue's number.

    What is above the first cue comes first, with no times.
    """
    times, start, length = "", 0, 0
    lines: list[str] = []
    for number, line in enumerate(file.lines(), 1):
        if TIMES.match(line):
            last = max((position for position, text in enumerate(lines) if text.strip()), default=None)
            if last is not None and _numbers_next_cue(lines, last, is_first=not start):
                del lines[last:]
            yield times, lines
            times, start, length, lines = line, number, 0, []
        else:
            lines.append(line)
            length += len(line) + 1
            if length > _LONGEST_CUE:
                raise file.error(f"there are no times in {_LONGEST_CUE:,} characters. Give its --format", start)
    yield times, lines


def _numbers_next_cue(lines: list[str], last: int, is_first: bool) -> bool:
    """A cue's text can end with a number too. That has no blank line above it, and has one below."""
    is_apart_from_text = is_first or last == len(lines) - 1 or (last > 0 and not lines[last - 1].strip())
    return is_apart_from_text and lines[last].strip().lstrip("\ufeff").isdecimal()
