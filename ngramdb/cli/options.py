"""Arguments and options that several commands share, so that each has one name and one meaning."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from ngramdb.errors import UsageError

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
Field = Annotated[str, Option(help="The field that holds the text in JSON Lines, CSV, TSV or Parquet.")]
Sentences = Annotated[str, Option(help="line: each line is a sentence. prose: join wrapped lines, then split them.")]
Language = Annotated[str, Option(help="The language whose rules split prose.")]
Memory = Annotated[str, Option(help="The most memory that the whole process may use.")]

Smoothing = Annotated[str, Option(help="kneser-ney, witten-bell, add-k, stupid-backoff or mle.")]
ModelOrder = Annotated[int | None, Option("--order", help="Use orders up to this one. By default, all.")]
AddK = Annotated[float, Option("--add-k", help="What add-k smoothing adds to each count.")]


def read_lines(
    file: str, encoding: str, field: str = "text", sentences: str = "line", language: str = "en"
) -> Iterator[str]:
    """The sentences of an input file, in any form that `ingest` reads."""
    from ngramdb.text.files import named_file
    from ngramdb.text.reading import ReadOptions, decide, read_sentences

    source = named_file(file, encoding)
    return read_sentences(source, decide(source, ReadOptions(None, encoding, field, None, sentences, language)))


def thresholds(text: str | None) -> list[int]:
    try:
        return [int(part) for part in (text or "").replace(",", " ").split()]
    except ValueError:
        raise UsageError(
            f"cannot read the thresholds {text!r}. Write one for each order, as in --prune 0,0,1"
        ) from None
