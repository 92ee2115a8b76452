"""Arguments and options that several commands share, so that each has one name and one meaning."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from ngramdb.errors import UsageError
from ngramdb.tokens.tokenizers import Tokenizer

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

app = typer.Typer(
    name="ngramdb", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="rich"
)


def command(group: str, example: str, name: str | None = None) -> Callable[[F], F]:
    return app.command(name, rich_help_panel=group, epilog=f"Example: ngramdb {example}")


Db = Annotated[str, Argument(metavar="DB", help="The store.")]
InputFile = Annotated[str, Argument(metavar="[FILE]", help="Text, a sentence a line; - is standard input.")]

AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
AsCsv = Annotated[bool, Option("--csv", help="Print CSV.")]
TopK = Annotated[int, Option("-k", help="How many rows to show.")]

Encoding = Annotated[str, Option(help="The text's encoding, if not UTF-8 or marked UTF-16: latin-1, gbk, ...")]
Memory = Annotated[str, Option(help="The most memory that the whole process may use.")]
TempDir = Annotated[str | None, Option(help="Where to spill. By default, the folder of what is written.")]

Smoothing = Annotated[str, Option(help="kneser-ney, witten-bell, add-k, laplace, stupid-backoff or mle.")]
ModelSmoothing = Annotated[
    str | None,
    Option(
        help="A store's: kneser-ney (the default, unless counts are cut off), witten-bell, add-k, laplace, "
        "stupid-backoff or mle."
    ),
]
ModelOrder = Annotated[int | None, Option("--order", help="Use orders up to this one. By default, all.")]
AddK = Annotated[float, Option("--add-k", help="What add-k smoothing adds to each count.")]


TextOptions = dict[str, Any]
"""The values of the options below, under the names that the API has for them."""


def _text_options(
    format: Annotated[
        str | None,
        Option(help="text, jsonl, json, csv, tsv, parquet, html, xml, srt, vtt or conllu. By default, by suffix."),
    ] = None,
    field: Annotated[str, Option(help="The field that holds the text in JSON, CSV, TSV or Parquet.")] = "text",
    column: Annotated[int | None, Option(help="The text's column, from 1, in a table with no header.")] = None,
    encoding: Encoding = "utf-8",
    sentences: Annotated[
        str | None,
        Option(
            help="line: each line is one. prose: join wrapped lines, then split. document: a record or file is one."
        ),
    ] = None,
    language: Annotated[str, Option(help="The language whose rules split prose.")] = "en",
) -> None:
    """Its parameters are the options of every command that reads text."""


def shares_options(template: Callable[..., None], name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator. It gives a command the template's options, in place of its parameter `name`, which gets them all."""
    shared = inspect.signature(template).parameters

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def with_options(**arguments: Any) -> None:
            values = {option: arguments.pop(option) for option in shared}
            function(**arguments, **{name: values})

        own = [parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != name]
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
        # Typer finds a command's options in these two.
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate


reads_text = shares_options(_text_options, "reading")


ListOptions = dict[str, Any]
"""The values of the options below, under the names that the API has for them."""

All = Annotated[bool, Option("--all", help="Show every row, however many there are.")]


def _filter_options(
    words_only: Annotated[bool, Option("--words-only", help="Leave out n-grams with markers or punctuation.")] = False,
    stopwords: Annotated[str | None, Option(help="Leave out n-grams with any word that this file lists.")] = None,
) -> None:
    """Its parameters are the options of every command that lists n-grams."""


filters_words = shares_options(_filter_options, "filters")


def read_lines(name: str, reading: TextOptions, tokenizer: Tokenizer) -> Iterator[str]:
    """The sentences of an input file, in any form that `ingest` reads."""
    from ngramdb.reading.deciding import open_text
    from ngramdb.reading.options import ReadOptions
    from ngramdb.tokens.sentences import read_sentences

    with open_text(name, ReadOptions(**reading)) as (file, decided):
        yield from read_sentences(file, decided, tokenizer)


def numbers(text: str | None, kind: Callable[[str], T], way_out: str) -> list[T]:
    """Read a list with commas or spaces in it."""
    try:
        return [kind(part) for part in (text or "").replace(",", " ").split()]
    except ValueError:
        raise UsageError(f"cannot read {text!r}. {way_out}") from None
