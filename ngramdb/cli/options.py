"""Arguments and options that several commands share, so that each has one name and one meaning.

A group that gives a dictionary has its values under the names that the API has for them.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

import ngramdb
from ngramdb.cli.app import Shared
from ngramdb.errors import UsageError
from ngramdb.query import RANGE_FIELDS
from ngramdb.support.windows import expanded
from ngramdb.tokens.tokenizers import Tokenizer

T = TypeVar("T")

Db = Annotated[str, Argument(metavar="DB", help="The store.")]
InputFile = Annotated[str, Argument(metavar="[FILE]", help="Text, a sentence a line; - is standard input.")]
Encoding = Annotated[str, Option(help="The text's encoding, if not UTF-8 or marked UTF-16: latin-1, gbk, ...")]
Memory = Annotated[str, Option(help="The most memory that the whole process may use.")]
TempDir = Annotated[str | None, Option(help="Where to spill. By default, the folder of what is written.")]
_FORMATS = "text, kaldi, jsonl, json, csv, tsv, parquet, arrow, xlsx, html, xml, conllu, srt, vtt, docx, epub or pdf"
TOKENIZERS = "words, whitespace, chars, icu, jieba, hf:NAME, sp:FILE or words-1"
_SMOOTHINGS = "witten-bell, interpolated, add-k, laplace, stupid-backoff or mle."
Smoothing = Annotated[str, Option(help=f"kneser-ney, {_SMOOTHINGS}")]
ModelSmoothing = Annotated[
    str | None, Option(help=f"A store's: kneser-ney (the default, unless counts are cut off), {_SMOOTHINGS}")
]
ModelOrder = Annotated[int | None, Option("--order", help="Use orders up to this one. By default, all.")]
AddK = Annotated[float, Option("--add-k", help="What add-k smoothing adds to each count.")]
OrderWeights = Annotated[
    str | None, Option("--weights", help="For interpolated smoothing, highest order first: 0.5,0.3,0.2.")
]


def files(metavar: str, help: str) -> Any:
    """An argument that lists files, in which wildcards work on every system."""
    return Argument(metavar=metavar, help=help, callback=expanded)


Sources = Annotated[list[str], files("SOURCE...", "Files, folders, or - for standard input.")]
Exclude = Annotated[list[str] | None, Option(help="A path or glob to leave out. Repeat it for more.")]


def _store(db: Db) -> ngramdb.Database:
    return ngramdb.open(db)


def _budget(memory: Memory = "1G", temp_dir: TempDir = None) -> dict[str, Any]:
    return locals()


def _reading(
    format: Annotated[str | None, Option(help=f"By default, by suffix. One of {_FORMATS}.")] = None,
    field: Annotated[
        str | None, Option(help="Where the text is: a column, a path such as a.b, or an element. By default, `text`.")
    ] = None,
    column: Annotated[int | None, Option(help="The text's column, from 1, in a table with no header.")] = None,
    encoding: Encoding = "utf-8",
    sentences: Annotated[
        str | None,
        Option(
            help="line: each line is one. prose: join wrapped lines, then split. document: a record or file is one."
        ),
    ] = None,
    language: Annotated[str, Option(help="The language whose rules split prose.")] = "en",
) -> dict[str, Any]:
    return locals()


def _counting_store(
    db: Db,
    memory: Memory = "1G",
    temp_dir: Annotated[str | None, Option(help="Where to count a selection. By default, the system's folder.")] = None,
) -> ngramdb.Database:
    return ngramdb.open(db, memory=memory, temp_dir=temp_dir)


def _matching(
    ignore_case: Annotated[bool, Option("--ignore-case", help="Match any case, and sum the spellings.")] = False,
    regex: Annotated[bool, Option("--regex", help="Each token of the pattern is a regular expression.")] = False,
) -> dict[str, Any]:
    return locals()


def _thresholds(
    min_count: Annotated[int, Option(help="Leave out rarer n-grams.")] = 1,
    min_documents: Annotated[
        int | None, Option(help="Leave out n-grams in fewer documents, and show their spread. It needs kept text.")
    ] = None,
) -> dict[str, Any]:
    return locals()


def columns_of(row: Any, thresholds: dict[str, Any]) -> tuple[str, ...]:
    return row._fields + (RANGE_FIELDS if thresholds["min_documents"] is not None else ())


def _filters(
    words_only: Annotated[bool, Option("--words-only", help="Leave out n-grams with markers or punctuation.")] = False,
    stopwords: Annotated[str | None, Option(help="Leave out n-grams with any word that this file lists.")] = None,
    where: Annotated[
        list[str] | None, Option(help='Only the documents whose kept field is so: "year>=1900". Also =, != and <=.')
    ] = None,
) -> dict[str, Any]:
    return locals()


def _row_limit(
    k: Annotated[int | None, Option("-k", help="How many rows to show. By default, 20.")] = None,
    show_all: Annotated[bool, Option("--all", help="Show every row, however many there are.")] = False,
) -> int | None:
    if show_all and k is not None:
        raise UsageError("choose -k or --all, not both")
    return 20 if k is None and not show_all else k


OpenStore = Annotated[ngramdb.Database, Shared(_store)]
CountingStore = Annotated[ngramdb.Database, Shared(_counting_store)]
Matching = Annotated[dict[str, Any], Shared(_matching)]
Thresholds = Annotated[dict[str, Any], Shared(_thresholds)]
Budget = Annotated[dict[str, Any], Shared(_budget)]
USUAL_READING = _reading()
Reading = Annotated[dict[str, Any], Shared(_reading)]
Filters = Annotated[dict[str, Any], Shared(_filters)]
RowLimit = Annotated[int | None, Shared(_row_limit)]


def read_lines(name: str, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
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


def order_weights(text: str | None) -> list[float]:
    return numbers(text, float, "Write a weight for each order, highest first, as in --weights 0.5,0.3,0.2")
