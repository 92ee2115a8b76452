"""Tell the format of a file of counts."""

import re
from itertools import islice
from pathlib import Path

from ngramdb.errors import UsageError
from ngramdb.exchange.count_parsers import COUNT_FIRST
from ngramdb.reading.files import File, format_suffix

FORMATS = ("counts", "csv", "parquet", "web1t", "google-books", "uniq")
_LINES_LOOKED_AT = 100
_WEB1T_NAME = re.compile(r"(\dgm-\d{4,5}|vocab|vocab_cs)(\.\w+)?")
_GOOGLE_BOOKS_LINE = re.compile(
    r"""
    [^\t]+                          # the n-gram
    ( \t\d{1,4} (\t\d+){2,3}        # a year and its figures, as in the editions of 2009 and 2012
    | (\t\d{1,4},\d+,\d+)+          # year,count,volumes for each year, as in that of 2020
    ) \s*
    """,
    re.VERBOSE,
)
_UNIQ_COUNT = re.compile(r"( *)\d+( |$)")


def counts_format(file: File, format: str | None) -> str:
    """The format that was asked for, or that the file's name or first lines show."""
    if format not in (None, *FORMATS):
        raise UsageError(f"there is no format {format!r} to import. Choose from {', '.join(FORMATS)}")
    # N-grams that end in numbers would pass for counts, so the wrong order of columns may never cause another error.
    if format == "counts" and _is_from_uniq(_first_lines(file)):
        raise file.error(f"{COUNT_FIRST}. If the count does come last, take the spaces off the start of each line")
    suffix = format_suffix(file.name)[1:]
    if format or suffix == "parquet":
        return format or suffix
    lines = _first_lines(file)
    if lines and _GOOGLE_BOOKS_LINE.fullmatch(lines[0]):  # Google's files come with many suffixes, .csv among them
        return "google-books"
    if _is_from_uniq(lines):
        return "uniq"
    if suffix in ("counts", "csv"):
        return suffix
    if _WEB1T_NAME.fullmatch(Path(file.name).name):
        return "web1t"
    raise file.error(f"its name does not tell its format. Give --format, one of {', '.join(FORMATS)}")


def _first_lines(file: File) -> list[str]:
    """Only their spaces and digits matter. So unless an encoding was named, Latin-1 serves, which accepts any bytes."""
    file = file._replace(encoding="latin-1") if file.encoding == "utf-8" else file
    return list(islice(filter(str.strip, file.lines()), _LINES_LOOKED_AT))


def _is_from_uniq(lines: list[str]) -> bool:
    """`uniq -c` starts each line with a count and a space, and puts spaces before the count to line it up."""
    counts = [count for line in lines if (count := _UNIQ_COUNT.match(line))]
    return len(counts) == len(lines) and any(count[1] for count in counts)
