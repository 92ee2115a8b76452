"""Commands that read counts."""

from typing import Annotated, Any

from typer import Argument, Option

from ngramdb.cli.app import command
from ngramdb.cli.options import (
    USUAL_READING,
    AddK,
    CountingStore,
    Filters,
    ModelOrder,
    OpenStore,
    OrderWeights,
    Reading,
    RowLimit,
    Smoothing,
    Thresholds,
    columns_of,
    order_weights,
    read_lines,
)
from ngramdb.cli.output import Show
from ngramdb.errors import UsageError
from ngramdb.query import Answer, Ngram

GROUP = "Ask about counts"


@command(GROUP, "query corpus.db I am Sam")
def query(
    database: OpenStore,
    reading: Reading,
    show: Show,
    words: Annotated[list[str] | None, Argument(metavar="[WORDS]...", help="The context, then the word.")] = None,
    file: Annotated[str | None, Option(help="Answer for each line of this file; - is standard input.")] = None,
    smoothing: Smoothing = "mle",
    order: ModelOrder = None,
    add_k: AddK = 1,
    weights: OrderWeights = None,
) -> None:
    """The probability of the last word, given those before it."""
    model: dict[str, Any] = {"smoothing": smoothing, "order": order, "k": add_k, "weights": order_weights(weights)}
    if bool(words) == (file is not None):
        raise UsageError("give either some words, or --file with a phrase on each line")
    if file is not None:
        show(Answer._fields, database.queries(read_lines(file, reading, database.tokenizer), **model))
    elif reading != USUAL_READING:
        raise UsageError("the options for reading are for --file. Leave them out")
    else:
        show(Answer._fields, [database.query(" ".join(words or ()), **model)])


@command(GROUP, 'top corpus.db --context "of the" -k 5')
def top(
    database: CountingStore,
    k: RowLimit,
    filters: Filters,
    thresholds: Thresholds,
    show: Show,
    order: Annotated[int | None, Option(help="The n-grams' length. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Show only the words that follow these.")] = None,
) -> None:
    """The commonest n-grams."""
    rows = database.top(k, order=order, context=context, **filters, **thresholds)
    show(columns_of(Ngram, thresholds), rows)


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
