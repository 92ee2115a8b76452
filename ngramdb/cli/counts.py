"""Commands that read counts."""

from typing import Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.options import (
    AddK,
    All,
    AsCsv,
    AsJson,
    Db,
    ListOptions,
    ModelOrder,
    Smoothing,
    command,
    filters_words,
)
from ngramdb.cli.output import RowLimit, row_limit, show, show_record
from ngramdb.query import Ngram

GROUP = "Ask about counts"


@command(GROUP, "query corpus.db I am Sam")
def query(
    db: Db,
    words: Annotated[list[str], Argument(metavar="WORDS...", help="The context, then the word.")],
    smoothing: Smoothing = "mle",
    order: ModelOrder = None,
    add_k: AddK = 1,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The probability of the last word, given those before it."""
    with ngramdb.open(db) as database:
        answer = database.query(" ".join(words), smoothing=smoothing, order=order, k=add_k)
    show(answer._fields, [answer], as_json, as_csv)


@command(GROUP, 'top corpus.db --context "of the" -k 5')
@filters_words
def top(
    db: Db,
    order: Annotated[int | None, Option(help="The n-grams' length. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Show only the words that follow these.")] = None,
    k: RowLimit = None,
    show_all: All = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    *,
    filters: ListOptions,
) -> None:
    """The commonest n-grams."""
    with ngramdb.open(db) as database:
        rows = database.top(row_limit(k, show_all), order=order, context=context, **filters)
        show(Ngram._fields, rows, as_json, as_csv)


@command(GROUP, "stats corpus.db")
def stats(db: Db, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """A store's settings and sizes."""
    with ngramdb.open(db) as database:
        show_record({name: value for name, value in database.stats().items() if value is not None}, as_json, as_csv)


@command(GROUP, "sql corpus.db \"SELECT * FROM mle WHERE context = 'I'\"")
def sql(
    db: Db,
    statement: Annotated[str, Argument(metavar="STATEMENT", help="One statement that only reads.")],
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Run SQL on a store, without changing it."""
    with ngramdb.open(db) as database:
        show(*database.sql(statement), as_json, as_csv)
