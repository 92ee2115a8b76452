"""How the user asks for files to be read, and how each one then is."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from ngramdb.errors import UsageError
from ngramdb.reading.fields import column_field
from ngramdb.reading.files import File, check_encoding
from ngramdb.reading.formats import (
    BINARY,
    FORMATS,
    LINES,
    MARKUP,
    TABLES,
    WITH_FIELDS,
    WITH_OPTIONAL_FIELD,
    format_by_name,
)
from ngramdb.settings import RULES


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked for in one command. None leaves the choice to `decide`."""

    format: str | None = None
    encoding: str = "utf-8"
    field: str | None = None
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
        if self.column and self.field not in (None, "text"):
            raise UsageError("give --field for a file with a header or --column for one without, but not both")
        if self.sentences in ("line", "document") and check_language(self.language) != "en":
            raise UsageError("--language only says how to split prose. Leave it out, or give --sentences prose")

    def format_of(self, file: File) -> str:
        """The file's format, judged by its name alone. Plain text that has columns has tabs between them."""
        format = self.format or format_by_name(file)
        return "tsv" if self.column and format == "text" else format

    def field_of(self, file: File) -> str:
        """The field that would be recorded for the file, judged by its name alone. It is "" if the file has none."""
        format = self.format_of(file)
        if format not in WITH_FIELDS:
            return (self.field or "") if format in WITH_OPTIONAL_FIELD else ""
        return column_field(self.column) if self.column else self.field or "text"

    def refuse_unused(self, formats: Collection[str], example: File | None) -> None:
        """Refuse an option that none of a command's files can use, given the formats that they are read in."""
        if not example or not formats:
            return
        if self.field not in (None, "text") and not set(formats) & {*WITH_FIELDS, *WITH_OPTIONAL_FIELD}:
            cause = f"it is read as {self.format_of(example)}, which has no --field"
            raise UsageError(f"{example.label}: {cause}. Leave that out, or give a --format")
        if check_encoding(self.encoding) != "utf-8" and set(formats) <= set(BINARY):
            raise UsageError(f"{example.label}: {self.format_of(example)} has its own encoding. Leave out --encoding")

    def difference_from(self, reading: "Reading", file: File) -> str | None:
        """How a file was read, in words, if that is not as these options ask. A default asks for nothing."""
        format = self.format_of(file)
        if reading.format == "text" and format != "text":
            return "as plain text"
        if self.format and reading.format != format:
            return f"with --format {reading.format}"
        if self.field_of(file) and not reading.field:
            return "without --field"
        if self.sentences not in (None, reading.sentences):
            return f"with --sentences {reading.sentences}"
        if reading.sentences == "prose" and check_language(self.language) not in ("en", reading.language):
            return f"with --language {reading.language}"
        if check_encoding(self.encoding) not in ("utf-8", check_encoding(reading.encoding)):
            return f"with --encoding {reading.encoding}"
        return None


@dataclass(frozen=True)
class Reading:
    """How one source is read. It is recorded with the source, so that growth and removal read it the same way."""

    format: str = "text"
    encoding: str = "utf-8"
    field: str = ""
    sentences: str = "line"
    language: str = "en"
    dialect: str = ""  # as JSON: how a CSV or TSV file is written, or that a treebank has documents
    rules: int = RULES

    @property
    def has_fields(self) -> bool:
        """Whether its reader gives records, and not running text."""
        return self.format in WITH_FIELDS or bool(self.field if self.format in MARKUP else self.dialect)

    @property
    def grows_by_lines(self) -> bool:
        """Whether lines that are added to the file can be read alone, and leave the earlier ones as they were."""
        return self.format in ("jsonl", *TABLES) or (self.format in LINES and self.sentences == "line")


@cache
def check_language(language: str) -> str:
    """The language as it is recorded with a source: `de` for `DE`, `de-AT`, `de_DE` or `deu`."""
    if language == "en":  # the default, for which the import below would slow every command's start
        return language
    from langcodes import Language, tag_is_valid

    if tag_is_valid(language) and (code := Language.get(language).language):
        return code
    raise UsageError(f"there is no language {language!r}. Give its ISO 639 code, such as en, de, ja or pt-BR")
