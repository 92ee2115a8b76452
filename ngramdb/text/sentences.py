"""A source becomes chunks of text, a sentence a line, that can be tokenized apart."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import regex

from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.errors import InputError, UsageError
from ngramdb.text.files import STDIN, File, check_encoding
from ngramdb.text.markers import SEPARATORS, WORD
from ngramdb.text.records import FORMATS, read_field, text_format
from ngramdb.text.tokenizers import MAX_TOKEN, Tokenizer

_MAX_PARAGRAPH = 2**16  # a longer one is split into sentences a part at a time
_BLANK_LINE = re.compile(r"\n\s*\n")
_UNSPACED = r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"  # Chinese and Japanese wrap lines inside words
_WRAP_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")


@dataclass(frozen=True)
class Reading:
    """How one source is read."""

    format: str = "text"
    encoding: str = "utf-8"
    field: str = "text"
    sentences: str = "line"
    language: str = "en"

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.sentences not in ("line", "prose"):
            raise UsageError(f"sentences must be 'line' or 'prose', not {self.sentences!r}")

    def of(self, file: File, format: str | None = None) -> "Reading":
        """In the format given, or that the file's name shows. Plain text has no field."""
        if format not in (None, "text", *FORMATS.values()):
            raise UsageError(f"there is no format {format!r}. Choose text, jsonl, csv, tsv or parquet")
        if file.path == STDIN and not format and self.field != "text":
            raise file.error(
                "a stream is read as plain text, which has no --field. Name the file, or give ingest a --format"
            )
        return _in_format(self, format or text_format(file.name))


@lru_cache
def _in_format(reading: Reading, format: str) -> Reading:
    return replace(reading, format=format, field="" if format == "text" else reading.field)


def read_chunks(file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    text = file.text() if reading.format == "text" else _records(file, reading)
    chunks = whole_tokens(text, tokenizer, file.label)
    return (
        whole_tokens(_prose(chunks, reading.language), tokenizer, file.label)
        if reading.sentences == "prose"
        else chunks
    )


def read_sentences(file: File, reading: Reading) -> Iterator[str]:
    """Each sentence that is not blank, as it is written."""
    blocks = (block + "\n" for block in file.line_blocks()) if reading.format == "text" else _records(file, reading)
    if reading.sentences == "prose":
        blocks = _prose(("\n" + block for block in blocks), reading.language)
    return (line for block in blocks for line in block.split("\n") if WORD.search(line))


def _records(file: File, reading: Reading) -> Iterator[str]:
    for cells in batched(read_field(file, reading.format, reading.field), len, Budget.read_bytes):
        # A blank line keeps records apart in prose too.
        yield "\n\n".join([*cells, ""]).replace("\r\n", "\n").replace("\r", "\n")


def whole_tokens(text: Iterable[str], tokenizer: Tokenizer, name: str) -> Iterator[str]:
    """Cut text at line ends, and inside a huge line between tokens.

    Whole lines have a newline on both sides, so that each chunk shows its own line edges.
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
                rest = _LONG_GAP.sub(" ", rest)
                cut = _cuts(tokenizer.safe_cut, regex.REVERSE).search(rest)
                if cut and cut.start() > 1:
                    yield rest[: cut.start()]
                    rest = rest[cut.start() :]
    yield rest + "\n"


_LONG_GAP = re.compile(f"[{SEPARATORS}](?<!\n)[{SEPARATORS}]+")


@cache
def _cuts(safe_cut: str, direction: int) -> regex.Pattern[str]:
    gap = f"(?<![{SEPARATORS}])(?=[{SEPARATORS}][^{SEPARATORS}])"
    return regex.compile(f"{gap}|{safe_cut}" if safe_cut else gap, direction)


def _refuse_huge_token(text: str, tokenizer: Tokenizer, name: str) -> None:
    for run in WORD.finditer(text):
        if len(run[0]) > MAX_TOKEN and not _cuts(tokenizer.safe_cut, 0).search(run[0], 1):
            raise InputError(
                f"{name}: a token that starts {run[0][:20]!r} is over the limit of {MAX_TOKEN:,} characters "
                "without white space. Remove or split it, or leave the file out"
            )


def _prose(chunks: Iterable[str], language: str) -> Iterator[str]:
    import sentencex

    def split(paragraph: str) -> list[str]:
        return sentencex.segment(language, re.sub(r"\s+", " ", _WRAP_IN_UNSPACED.sub("", paragraph)))

    rest = ""
    for chunk in chunks:
        *paragraphs, rest = _BLANK_LINE.split(rest + chunk.removeprefix("\n"))
        sentences = [sentence for paragraph in paragraphs for sentence in split(paragraph)]
        if len(rest) > _MAX_PARAGRAPH:
            *finished, last = split(rest) or [""]
            sentences += finished
            rest = last.rstrip() + rest[len(rest.rstrip()) :][-2:]
        yield "".join(sentence + "\n" for sentence in sentences)
        if len(rest) > _MAX_PARAGRAPH:  # no sentence end in sight, so pass on what there is
            yield rest[:-64].replace("\n", " ")
            rest = rest[-64:]
    yield "\n".join(split(rest))
