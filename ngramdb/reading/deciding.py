"""Decide how a file is to be read.

Only this module judges a file by its looks. What it decides is recorded, and the readers follow that without question.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ngramdb.errors import NotTextError, UsageError
from ngramdb.reading import not_text
from ngramdb.reading.files import File, named_file
from ngramdb.reading.formats import BINARY, MARKUP, TABLES
from ngramdb.reading.formats.arrow import parquet_schema
from ngramdb.reading.formats.encodings import declared_encoding
from ngramdb.reading.formats.json_records import has_object_on_each_line
from ngramdb.reading.formats.treebanks import NEW_DOCUMENT
from ngramdb.reading.options import Reading, ReadOptions, check_language
from ngramdb.reading.records import with_dialect
from ngramdb.reading.wrapping import is_hard_wrapped
from ngramdb.settings import AnyPath, Settings, log

_MOST_WRAPPING_NOTICES = 5


def decide(file: File, options: ReadOptions, settings: Settings | None = None) -> Reading:
    """How to read the file's content up to `file.stop`, where the last line may be unfinished.

    Commands that count or take a perplexity give the `settings` that they tokenize by. The others give a row for each
    line, so they look neither for hard wrapping nor for rows with numbers.
    """
    format, field, sentences = options.format_of(file), options.field_of(file), options.sentences
    if options.column and format not in (*TABLES, "xlsx"):
        raise file.error(f"it is read as {format}, which has no numbered columns. Leave out --column, or give --format")

    first, language = file.first_bytes(), check_language(options.language)
    if options.format != "text":
        file.refuse_by_signature(first, format)
    if format in BINARY:
        if format == "parquet":
            not_text.refuse_export(file, parquet_schema(file).names, field)
        return Reading(format, "utf-8", field, sentences or ("prose" if format == "pdf" else "line"), language)

    file = file._replace(encoding=_encoding(first, format, options.encoding), may_be_unfinished=True)
    if options.format != "text":
        not_text.refuse_binary_data(file, first)
    start, dialect = "" if format == "html" else file._replace(content=first).first_text(), ""
    if format in TABLES:
        not_text.refuse_export(file, start.partition("\n")[0].split(","), field)
    elif format == "json" and not options.format and has_object_on_each_line(start):
        format = "jsonl"
    elif format == "xml" and not field:
        not_text.refuse_by_root(file, start)
        if not options.format:
            not_text.refuse_xml_without_text(file, start)
    elif format == "conllu" and NEW_DOCUMENT.search(start):
        dialect = '{"documents": true}'
    elif format == "text" and not options.format:
        not_text.refuse_other_formats(file, start)
        if settings:
            not_text.refuse_rows(file, start)
            if not sentences and settings.tokenizer != "whitespace" and is_hard_wrapped(start):
                sentences = "prose"
                _note_wrapping(file, options.wrapped)

    reading = Reading(format, file.encoding, field, sentences or "line", language, dialect)
    return with_dialect(file, reading) if "\n" in start else reading  # half a header would give a wrong dialect


def _encoding(first: bytes, format: str, asked: str) -> str:
    """HTML and XML name their own encoding. But a page that was saved again as UTF-8 often still names its old one."""
    if format not in MARKUP or asked != "utf-8":
        return asked
    is_clearly_utf8 = not first.decode(errors="ignore").isascii() and not_text.is_utf8(first)
    return asked if is_clearly_utf8 else declared_encoding(first, is_html=format == "html") or asked


def _note_wrapping(file: File, wrapped: set[str]) -> None:
    if file.name in wrapped:
        return
    wrapped.add(file.name)
    if len(wrapped) <= _MOST_WRAPPING_NOTICES:
        log.warning("%s: it looks hard-wrapped, so it is read as prose (--sentences line keeps its lines)", file.label)
    elif len(wrapped) == _MOST_WRAPPING_NOTICES + 1:
        log.warning("More files are read as prose for the same reason. `ngramdb sources --csv` shows which")


def decide_if_text(file: File, options: ReadOptions, settings: Settings, is_named: bool) -> Reading | None:
    """An export is left out if it only lies in a folder, and is an error if the user has named it."""
    try:
        return decide(file, options, settings)
    except NotTextError as error:
        if is_named:
            raise
        log.warning("%s: left out, since it is %s and not text", file.name, error.kind)
        return None


@contextmanager
def open_text(
    name: AnyPath,
    options: ReadOptions,
    settings: Settings | None = None,
    twice: bool = False,
    temp_dir: AnyPath | None = None,
) -> Iterator[tuple[File, Reading]]:
    """A file or a stream that a command reads through once, or `twice`, and how to read it."""
    named = named_file(name, options.encoding)
    with named.rereadable(twice or options.format_of(named) in (*TABLES, *BINARY), temp_dir) as file:
        reading = decide(file, options, settings)
        options.refuse_unused([reading.format], file)
        if not settings and reading.language != "en" and reading.sentences != "prose":
            raise UsageError("--language only says how to split prose. Leave it out, or give --sentences prose")
        yield file._replace(encoding=reading.encoding, gives_notices=True), reading
