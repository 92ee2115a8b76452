"""Commands that read counts."""

from typing import Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.options import AddK, AsCsv, AsJson, Db, ModelOrder, Smoothing, TopK, command
from ngramdb.cli.output import show, show_record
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
def top(
    db: Db,
    order: Annotated[int | None, Option(help="The n-grams' length. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Show only the words that follow these.")] = None,
    k: TopK = 20,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The commonest n-grams."""
    with ngramdb.open(db) as database:
        show(Ngram._fields, database.top(k, order=order, context=context), as_json, as_csv)


@command(GROUP, "stats corpus.db")
def stats(db: Db, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """A store's settings and sizes."""
    with ngramdb.open(db) as database:
        show_record(database.stats(), as_json, as_csv)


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
