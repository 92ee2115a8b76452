"""A file becomes chunks of text with a sentence on each line.

A *chunk* is a stretch of that text that no token crosses, so it can be tokenized without its neighbours. It usually
holds many whole lines, but a huge line is spread over several chunks.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import regex

from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.errors import InputError, UsageError
from ngramdb.text.delimited import USUAL_DELIMITERS, Dialect, decide_dialect
from ngramdb.text.files import STDIN, File, check_encoding
from ngramdb.text.markers import SEPARATORS, WORD
from ngramdb.text.records import FORMATS, delimited_cells, json_lines_cells, parquet_cells, text_format
from ngramdb.text.tokenizers import MAX_TOKEN, Tokenizer

_MAX_PARAGRAPH = 2**16  # characters; a longer paragraph is split into sentences a part at a time
_HELD_BACK = 64  # characters of an endless sentence that wait for the next chunk, which may show that it ends there
_LONG_GAP = re.compile(f"[{SEPARATORS}](?<!\n)[{SEPARATORS}]+")  # two or more separators, the first not a newline
_BLANK_LINE = re.compile(r"\n\s*\n")
_UNSPACED = r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"  # Chinese and Japanese wrap lines inside words
_WRAP_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")


@dataclass(frozen=True)
class Reading:
    """How one source is read. It is recorded with the source, so that growth and removal read it the same way."""

    format: str = "text"
    encoding: str = "utf-8"
    field: str = "text"
    sentences: str = "line"
    language: str = "en"
    dialect: str = ""  # of a CSV or TSV file, as JSON; empty until `with_dialect` has decided it

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.sentences not in ("line", "prose"):
            raise UsageError(f"sentences must be 'line' or 'prose', not {self.sentences!r}")

    def of(self, file: File, format: str | None = None) -> "Reading":
        """This reading for one file: in the format given, or else in the format that the file's name shows."""
        if format not in (None, "text", *FORMATS.values()):
            raise UsageError(f"there is no format {format!r}. Choose text, jsonl, csv, tsv or parquet")
        if file.path == STDIN and not format and self.field != "text":
            raise file.error(
                "a stream is read as plain text, which has no --field. Name the file, or give ingest a --format"
            )
        return _in_format(self, format or text_format(file.name))


@lru_cache
def _in_format(reading: Reading, format: str) -> Reading:
    """Plain text has no field. The result is cached, since a folder can hold a great many small files."""
    return replace(reading, format=format, field="" if format == "text" else reading.field)


def with_dialect(file: File, reading: Reading) -> Reading:
    """The reading with the dialect of a CSV or TSV file filled in, from all its content up to `file.stop`.

    It comes back unchanged for other formats, if it has a dialect already, or if the file has no header yet.
    """
    if reading.dialect or reading.format not in USUAL_DELIMITERS:
        return reading
    dialect = decide_dialect(file, reading.format, reading.field)
    return replace(reading, dialect=dialect.to_json()) if dialect else reading


def read_chunks(file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    """The file's text from `start` to `stop` as chunks, in order. Some lines may be blank."""
    text = file.text() if reading.format == "text" else _records(file, reading)
    chunks = whole_tokens(text, tokenizer, file.label)
    if reading.sentences == "prose":
        return whole_tokens(_prose(chunks, reading.language), tokenizer, file.label)
    return chunks


def read_sentences(file: File, reading: Reading) -> Iterator[str]:
    """Each sentence that is not blank, as it is written."""
    blocks = (block + "\n" for block in file.line_blocks()) if reading.format == "text" else _records(file, reading)
    if reading.sentences == "prose":
        blocks = _prose(("\n" + block for block in blocks), reading.language)
    return (line for block in blocks for line in block.split("\n") if WORD.search(line))


def _records(file: File, reading: Reading) -> Iterator[str]:
    """The text of many records at a time. A blank line follows each, which keeps them apart in prose too."""
    for cells in batched(_cells(file, reading), len, Budget.read_bytes):
        yield "\n\n".join([*cells, ""]).replace("\r\n", "\n").replace("\r", "\n")


def _cells(file: File, reading: Reading) -> Iterable[str]:
    """The text of each record, from the reader for the file's format."""
    match reading.format:
        case "jsonl":
            return json_lines_cells(file, reading.field)
        case "parquet":
            return parquet_cells(file, reading.field)
        case _:
            dialect = with_dialect(file, reading).dialect
            return delimited_cells(file, reading.field, Dialect.from_json(dialect)) if dialect else ()


def whole_tokens(text: Iterable[str], tokenizer: Tokenizer, name: str) -> Iterator[str]:
    """Turn text that is cut at arbitrary places into chunks. `name` says where it is from, for errors.

    A chunk ends at a line end if it can, and otherwise between two tokens. The newline at a cut goes into both
    chunks, so that each of them shows where its lines start and end. That only adds an empty sentence.
    """
    rest = "\n"
    for block in text:
        for start in range(0, len(block), Budget.read_bytes):
            rest += block[start : start + Budget.read_bytes]
            if len(rest) > MAX_TOKEN:
                _refuse_huge_token(rest, tokenizer, name)
            if (end := rest.rfind("\n")) > 0:
                yield rest[: end + 1]
                rest = rest[end:]
            elif len(rest) > Budget.read_bytes:
                rest = _LONG_GAP.sub(" ", rest)  # or endless white space would fill the memory
                last_cut = _cuts(tokenizer.safe_cut, regex.REVERSE).search(rest)
                if last_cut and last_cut.start() > 1:
                    yield rest[: last_cut.start()]
                    rest = rest[last_cut.start() :]
    yield rest + "\n"


@cache
def _cuts(safe_cut: str, direction: int) -> regex.Pattern[str]:
    """Matches where a line may be cut: before a lone separator between two words, or where the tokenizer allows."""
    gap = f"(?<![{SEPARATORS}])(?=[{SEPARATORS}][^{SEPARATORS}])"
    return regex.compile(f"{gap}|{safe_cut}" if safe_cut else gap, direction)


def _refuse_huge_token(text: str, tokenizer: Tokenizer, name: str) -> None:
    for word in WORD.findall(text):
        if len(word) > MAX_TOKEN and not _cuts(tokenizer.safe_cut, 0).search(word, 1):
            raise InputError(
                f"{name}: a token that starts {word[:20]!r} is over the limit of {MAX_TOKEN:,} characters "
                "without white space. Remove or split it, or leave the file out"
            )


def _prose(chunks: Iterable[str], language: str) -> Iterator[str]:
    """Chunks of wrapped paragraphs become text with a sentence on each line, cut at arbitrary places."""
    import sentencex

    def split(paragraph: str) -> list[str]:
        return sentencex.segment(language, re.sub(r"\s+", " ", _WRAP_IN_UNSPACED.sub("", paragraph)))

    rest = ""  # the paragraph whose end has not come yet
    for chunk in chunks:
        *paragraphs, rest = _BLANK_LINE.split(rest + chunk.removeprefix("\n"))
        sentences = [sentence for paragraph in paragraphs for sentence in split(paragraph)]
        if len(rest) > _MAX_PARAGRAPH:
            *finished, last = split(rest) or [""]
            sentences += finished
            # The last sentence may go on. Keep the white space after it, which may be the start of a blank line.
            rest = last.rstrip() + rest[len(rest.rstrip()) :][-2:]
        yield "".join(sentence + "\n" for sentence in sentences)
        if len(rest) > _MAX_PARAGRAPH:  # no sentence end in sight, so pass on what there is
            yield rest[:-_HELD_BACK].replace("\n", " ")
            rest = rest[-_HELD_BACK:]
    yield "\n".join(split(rest))
