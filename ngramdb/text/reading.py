"""Decide how a file is to be read, and read it as text with a sentence on each line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.errors import UsageError
from ngramdb.settings import RULES
from ngramdb.text.chunks import whole_tokens
from ngramdb.text.delimited import USUAL_DELIMITERS, Dialect, decide_dialect
from ngramdb.text.files import STDIN, File, check_encoding
from ngramdb.text.markers import WORD
from ngramdb.text.prose import check_language, split_prose
from ngramdb.text.records import FORMATS, delimited_cells, json_lines_cells, parquet_cells, text_format
from ngramdb.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked for. None leaves the choice to `decide`."""

    format: str | None = None
    encoding: str = "utf-8"
    field: str = "text"
    column: int | None = None
    sentences: str | None = None
    language: str = "en"

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_language(self.language)
        if self.format not in (None, "text", *FORMATS.values()):
            raise UsageError(f"there is no format {self.format!r}. Choose text, jsonl, csv, tsv or parquet")
        if self.sentences not in (None, "line", "prose"):
            raise UsageError(f"sentences must be 'line' or 'prose', not {self.sentences!r}")

    def format_of(self, file: File) -> str:
        return self.format or text_format(file.name)

    def field_of(self, file: File) -> str:
        """The field that would be recorded for the file, judged by its name alone. It is "" if the file has none."""
        if self.column:
            return f"#{self.column}"
        return "" if (self.format or text_format(file.name)) == "text" else self.field


@dataclass(frozen=True)
class Reading:
    """How one source is read. It is recorded with the source, so that growth and removal read it the same way."""

    format: str = "text"
    encoding: str = "utf-8"
    field: str = "text"
    sentences: str = "line"
    language: str = "en"
    dialect: str = ""  # of a CSV or TSV file, as JSON; empty until `with_dialect` has decided it
    rules: int = RULES

    @property
    def grows_by_lines(self) -> bool:
        """Whether lines that are added to the file can be read alone, and leave the earlier ones as they were."""
        return self.format in ("jsonl", "csv", "tsv") or (self.format, self.sentences) == ("text", "line")


def decide(file: File, options: ReadOptions, tokenizer: Tokenizer | None = None) -> Reading:
    """How to read the file's content up to `file.stop`. Commands that count or take a perplexity give a tokenizer."""
    if file.path == STDIN and not options.format and options.field != "text":
        raise file.error("a stream is read as plain text, which has no --field. Name the file, or give a --format")
    format, language = options.format or text_format(file.name), check_language(options.language)
    reading = Reading(format, options.encoding, options.field_of(file), options.sentences or "line", language)
    return with_dialect(file, reading)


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
        return whole_tokens(split_prose(chunks, reading.language, reading.rules), tokenizer, file.label)
    return chunks


def read_sentences(file: File, reading: Reading) -> Iterator[str]:
    """Each sentence that is not blank, as it is written."""
    blocks = (block + "\n" for block in file.line_blocks()) if reading.format == "text" else _records(file, reading)
    if reading.sentences == "prose":
        blocks = split_prose(("\n" + block for block in blocks), reading.language, reading.rules)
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
