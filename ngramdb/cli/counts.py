"""Commands that read counts."""

from typing import Annotated

from typer import Argument, Option

from ngramdb.cli.app import command
from ngramdb.cli.options import AddK, Filters, ModelOrder, OpenStore, RowLimit, Smoothing
from ngramdb.cli.output import Show
from ngramdb.query import Ngram

GROUP = "Ask about counts"


@command(GROUP, "query corpus.db I am Sam")
def query(
    database: OpenStore,
    words: Annotated[list[str], Argument(metavar="WORDS...", help="The context, then the word.")],
    show: Show,
    smoothing: Smoothing = "mle",
    order: ModelOrder = None,
    add_k: AddK = 1,
) -> None:
    """The probability of the last word, given those before it."""
    answer = database.query(" ".join(words), smoothing=smoothing, order=order, k=add_k)
    show(answer._fields, [answer])


@command(GROUP, 'top corpus.db --context "of the" -k 5')
def top(
    database: OpenStore,
    k: RowLimit,
    filters: Filters,
    show: Show,
    order: Annotated[int | None, Option(help="The n-grams' length. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Show only the words that follow these.")] = None,
) -> None:
    """The commonest n-grams."""
    rows = database.top(k, order=order, context=context, **filters)
    show(Ngram._fields, rows)


@command(GROUP, "stats corpus.db")
def stats(database: OpenStore, show: Show) -> None:
    """A store's settings and sizes."""
    show.record({name: value for name, value in database.stats().items() if (name, value) != ("documents", None)})


@command(GROUP, "sql corpus.db \"SELECT * FROM mle WHERE context = 'I'\"")
def sql(
    database: OpenStore,
    statement: Annotated[str, Argument(metavar="STATEMENT", help="One statement that only reads.")],
    show: Show,
) -> None:
    """Run SQL on a store, without changing it."""
    show(*database.sql(statement))
