"""Decide how a file is to be read, and read it as text with a sentence on each line.

Only `decide` judges a file by its looks. What it decides is recorded, and the readers follow that without question.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ngramdb.errors import UsageError
from ngramdb.reading import not_text as signs
from ngramdb.reading.delimited import Dialect, decide_dialect
from ngramdb.reading.fields import Record, column_field
from ngramdb.reading.files import STDIN, File, check_encoding, named_file
from ngramdb.reading.formats import FORMATS, TABLES, WITH_FIELDS, format_by_name
from ngramdb.reading.formats.json_records import has_object_on_each_line, json_lines_records, json_records
from ngramdb.reading.formats.markup import declared_encoding, html_text, xml_text
from ngramdb.reading.formats.subtitles import subtitle_text
from ngramdb.reading.formats.tables import delimited_records, parquet_records, parquet_schema
from ngramdb.reading.formats.treebanks import treebank_text
from ngramdb.reading.wrapping import is_hard_wrapped
from ngramdb.settings import RULES, AnyPath, log
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.tokens.chunks import whole_tokens
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.prose import check_language, split_prose
from ngramdb.tokens.tokenizers import Tokenizer

_MOST_WRAPPING_NOTICES = 5


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked for in one command. None leaves the choice to `decide`."""

    format: str | None = None
    encoding: str = "utf-8"
    field: str = "text"
    column: int | None = None
    sentences: str | None = None
    language: str = "en"
    # The files that `decide` has found to be hard-wrapped, so that a library of books does not give a notice for each.
    wrapped: set[str] = dataclasses.field(default_factory=set, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_language(self.language)
        if self.format not in (None, *FORMATS):
            raise UsageError(f"there is no format {self.format!r}. Choose from {', '.join(FORMATS)}")
        if self.sentences not in (None, "line", "prose", "document"):
            raise UsageError(f"sentences must be 'line', 'prose' or 'document', not {self.sentences!r}")
        if self.column is not None and self.column < 1:
            raise UsageError(f"columns are counted from 1, so there is no column {self.column}")
        if self.column and self.field != "text":
            raise UsageError("give --field for a file with a header or --column for one without, but not both")

    def format_of(self, file: File) -> str:
        """The file's format, judged by its name alone. Plain text that has columns has tabs between them."""
        format = self.format or format_by_name(file)
        return "tsv" if self.column and format == "text" else format

    def field_of(self, file: File) -> str:
        """The field that would be recorded for the file, judged by its name alone. It is "" if the file has none."""
        if self.format_of(file) not in WITH_FIELDS:
            return ""
        return column_field(self.column) if self.column else self.field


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
        return self.format in ("jsonl", *TABLES) or (self.format, self.sentences) == ("text", "line")


def decide(file: File, options: ReadOptions, tokenizer: Tokenizer | None = None) -> Reading:
    """How to read the file's content up to `file.stop`, where the last line may be unfinished.

    Commands that count or take a perplexity give a tokenizer. The others keep a row for each line, so for them nothing
    is made of hard wrapping or of rows with numbers.
    """
    format, field, sentences = options.format_of(file), options.field_of(file), options.sentences
    if file.path == STDIN and format == "text" and not options.format and options.field != "text":
        raise file.error("a stream is read as plain text, which has no --field. Name the file, or give a --format")
    if options.column and format not in TABLES:
        raise file.error(f"it is read as {format}, which has no numbered columns. Leave out --column, or give --format")

    head = file.head()
    if options.format != "text":
        signs.refuse_binary_kinds(file, head, format)
    file = replace(file, encoding=_encoding(head, format, options.encoding), may_be_unfinished=True)
    if format != "parquet" and options.format != "text":
        signs.refuse_binary_data(file, head)
    start = "" if format == "parquet" else "".join(replace(file, content=head, rest=None, start=0, on_read=None).text())

    if format == "parquet":
        signs.refuse_export(file, parquet_schema(file).names, field)
    elif format in TABLES:
        signs.refuse_export(file, start.partition("\n")[0].split(","), field)
    elif format == "json" and not options.format and has_object_on_each_line(start):
        format = "jsonl"
    elif format == "text" and not options.format:
        signs.refuse_other_formats(file, start)
        if tokenizer:
            signs.refuse_rows(file, start)
            if not sentences and tokenizer.settings.tokenizer != "whitespace" and is_hard_wrapped(start):
                sentences = "prose"
                _note_wrapping(file, options.wrapped)

    reading = Reading(format, file.encoding, field, sentences or "line", check_language(options.language))
    return with_dialect(file, reading) if "\n" in start else reading  # half a header would give a wrong dialect


def _encoding(head: bytes, format: str, asked: str) -> str:
    """HTML and XML name their own encoding. But a page that was saved again as UTF-8 often still names its old one."""
    if format not in ("html", "xml") or asked != "utf-8":
        return asked
    is_clearly_utf8 = not head.decode(errors="ignore").isascii() and signs.is_utf8(head)
    return asked if is_clearly_utf8 else declared_encoding(head) or asked


def _note_wrapping(file: File, wrapped: set[str]) -> None:
    if file.name in wrapped:
        return
    wrapped.add(file.name)
    if len(wrapped) <= _MOST_WRAPPING_NOTICES:
        log.warning("%s: it looks hard-wrapped, so it is read as prose (--sentences line keeps its lines)", file.label)
    elif len(wrapped) == _MOST_WRAPPING_NOTICES + 1:
        log.warning("More files are read as prose for the same reason. `ngramdb sources --csv` shows which")


def with_dialect(file: File, reading: Reading) -> Reading:
    """The reading with the dialect of a CSV or TSV file filled in, from all its content up to `file.stop`.

    It comes back unchanged for other formats, if it has a dialect already, or if the file has no header yet.
    """
    if reading.dialect or reading.format not in TABLES:
        return reading
    dialect = decide_dialect(file, reading.format, reading.field, reading.rules)
    return replace(reading, dialect=dialect.to_json()) if dialect else reading


@contextmanager
def open_text(
    name: AnyPath, options: ReadOptions, tokenizer: Tokenizer | None = None
) -> Iterator[tuple[File, Reading]]:
    """A file or a stream that a command reads through once, and how to read it."""
    named = named_file(name, options.encoding)
    with named.rereadable(whole=options.format_of(named) in (*TABLES, "parquet")) as file:
        yield file, decide(file, options, tokenizer)


def read_chunks(file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    """The file's text from `start` to `stop` as chunks, in order. Some lines may be blank."""
    return as_chunks(_text(file, reading), reading, tokenizer, file.label)


def as_chunks(text: Iterable[str], reading: Reading, tokenizer: Tokenizer, name: str) -> Iterator[str]:
    chunks = whole_tokens(text, tokenizer, name)
    if reading.sentences == "prose":
        return whole_tokens(split_prose(chunks, reading.language, reading.rules), tokenizer, name)
    return chunks


def read_sentences(file: File, reading: Reading) -> Iterator[str]:
    """Each sentence that is not blank, as it is written."""
    blocks = file.line_blocks(_text(file, reading))
    if reading.sentences == "prose":
        blocks = split_prose((f"\n{block}\n" for block in blocks), reading.language, reading.rules)
    lines = (line for block in blocks for line in block.split("\n") if WORD.search(line))
    is_as_written = reading.format in ("text", *WITH_FIELDS) and reading.sentences != "document"
    return lines if is_as_written else (" ".join(line.split()) for line in lines)


def _text(file: File, reading: Reading) -> Iterable[str]:
    """The text with LF line ends, cut at arbitrary places. A blank line follows each record, to keep prose apart."""
    file = replace(file, encoding=reading.encoding)
    is_document = reading.sentences == "document"
    if reading.format not in WITH_FIELDS:
        text = _running_text(file, reading.format)
        return (piece.replace("\n", " ") for piece in text) if is_document else text
    cells: Iterable[str] = (text for _, text, _ in records_with_fields(file, reading) if text)
    if is_document:
        cells = (cell.replace("\r", " ").replace("\n", " ") for cell in cells)
    batches = batched(cells, len, Budget.read_bytes)
    return ("\n\n".join([*batch, ""]).replace("\r\n", "\n").replace("\r", "\n") for batch in batches)


def _running_text(file: File, format: str) -> Iterable[str]:
    match format:
        case "html":
            return html_text(file)
        case "xml":
            return xml_text(file)
        case "srt" | "vtt":
            return _joined(subtitle_text(file, format))
        case "conllu":
            return _joined(treebank_text(file))
        case _:
            return file.text()


def _joined(pieces: Iterable[str]) -> Iterator[str]:
    """The later stages are much faster on long pieces."""
    return map("".join, batched(pieces, len, Budget.read_bytes))


def records_with_fields(file: File, reading: Reading, keep: Sequence[str] = ()) -> Iterator[Record]:
    match reading.format:
        case "jsonl":
            return json_lines_records(file, reading.field, keep)
        case "json":
            return json_records(file, reading.field, keep)
        case "parquet":
            return parquet_records(file, reading.field, keep)
    if not (dialect := with_dialect(file, reading).dialect):
        return iter(())
    return delimited_records(file, reading.field, keep, Dialect.from_json(dialect), reading.rules)
