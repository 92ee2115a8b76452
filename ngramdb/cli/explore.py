"""Commands for looking at a corpus."""

from typing import Annotated

from typer import Argument, Option

from ngramdb.cli.app import command
from ngramdb.cli.options import CountingStore, Filters, Matching, OpenStore, RowLimit, Thresholds, columns_of
from ngramdb.cli.output import Show

GROUP = "Look at a corpus"


@command(GROUP, 'search corpus.db "as * as"')
def search(
    database: CountingStore,
    pattern: Annotated[
        list[str],
        Argument(metavar="PATTERN", help=r"In quotes. * is any word, un* and *ing match within one, \* is a star."),
    ],
    k: RowLimit,
    matching: Matching,
    filters: Filters,
    thresholds: Thresholds,
    show: Show,
) -> None:
    """The commonest n-grams that match a pattern."""
    from ngramdb.search.patterns import Match

    rows = database.search(" ".join(pattern), k, **matching, **filters, **thresholds)
    show(columns_of(Match, thresholds), rows)


@command(GROUP, "collocations corpus.db tea --measure logdice")
def collocations(
    database: CountingStore,
    k: RowLimit,
    filters: Filters,
    show: Show,
    word: Annotated[str | None, Argument(metavar="[WORD]", help="Show only the pairs that hold this word.")] = None,
    measure: Annotated[str, Option(help="log-likelihood, pmi, t-score or logdice.")] = "log-likelihood",
    min_count: Annotated[
        int | None, Option(help="Leave out rarer pairs. By default 5 for pmi and logdice, else 1.")
    ] = None,
    window: Annotated[int | None, Option(help="Count the words within so many of WORD. It needs kept text.")] = None,
) -> None:
    """Pairs of words that go together."""
    from ngramdb.search.collocations import Collocation

    rows = database.collocations(word, measure=measure, min_count=min_count, k=k, window=window, **filters)
    show(Collocation._fields, rows)


@command(GROUP, "compare austen.db dickens.db --order 2")
def compare(
    database: CountingStore,
    k: RowLimit,
    filters: Filters,
    thresholds: Thresholds,
    show: Show,
    other: Annotated[str | None, Argument(metavar="[OTHER]", help="The store to set it against.")] = None,
    order: Annotated[int, Option(help="The n-grams' length.")] = 1,
) -> None:
    """The n-grams most typical of each of two stores, or of some documents (--where) and of the rest."""
    from ngramdb.search.keywords import Keyword

    show(columns_of(Keyword, thresholds), database.compare(other, order=order, k=k, **filters, **thresholds))


@command(GROUP, 'concordance corpus.db "a great deal of *" --sort right')
def concordance(
    database: OpenStore,
    phrase: Annotated[list[str], Argument(metavar="PHRASE", help="Of any length, with the wildcards of `search`.")],
    k: RowLimit,
    matching: Matching,
    filters: Filters,
    show: Show,
    sort: Annotated[str | None, Option(help="By the words to the left or right. By default, as in the text.")] = None,
    width: Annotated[int, Option(help="How many characters to show on each side.")] = 40,
) -> None:
    """A phrase in its contexts. The store must keep its text."""
    from ngramdb.kept.concordance import Line

    lines = database.concordance(" ".join(phrase), k, sort=sort, width=width, **matching, **filters)
    show(Line._fields, lines, to_the_right=["left"])


@command(GROUP, 'trend corpus.db "civil war" slavery --by year')
def trend(
    database: OpenStore,
    phrases: Annotated[list[str], Argument(metavar="PHRASE...", help="Put each that has several words in quotes.")],
    matching: Matching,
    filters: Filters,
    show: Show,
    by: Annotated[str, Option(help="A kept field, or file, or folder.")] = "file",
) -> None:
    """How common phrases are for each year, author or file. The store must keep its text."""
    from ngramdb.kept.trend import Point

    show(Point._fields, database.trend(phrases, by, **matching, **filters))


@command(GROUP, 'plot corpus.db next.png --context "of the"')
def plot(
    database: CountingStore,
    file: Annotated[str, Argument(metavar="FILE", help="The chart: a .png or .svg file.")],
    filters: Filters,
    phrases: Annotated[list[str] | None, Argument(metavar="[PHRASE]...", help="The phrases of a trend.")] = None,
    kind: Annotated[
        str | None, Option(help="zipf (default): rank and frequency. top: the commonest. next: see --context. trend.")
    ] = None,
    order: Annotated[int | None, Option(help="The longest n-grams to use. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Chart the words that follow these.")] = None,
    k: Annotated[int, Option("-k", help="How many bars to draw.")] = 20,
    by: Annotated[str | None, Option(help="For a trend: a kept field, or file, or folder.")] = None,
) -> None:
    """Draw a chart."""
    database.plot(file, phrases or (), kind=kind, order=order, context=context, k=k, by=by, **filters)


@command(GROUP, "serve corpus.db --port 8000")
def serve(
    database: CountingStore,
    host: Annotated[str, Option(help="The address to listen on. Whoever reaches it can read the store.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The port; 0 takes any that is free.")] = 8000,
    allow_host: Annotated[list[str] | None, Option(help="Another name that browsers may call this server by.")] = None,
    time_limit: Annotated[
        float, Option(help="The most seconds for a request to arrive, or for a read of the store.")
    ] = 30,
) -> None:
    """Explore a store in a web browser."""
    database.serve(host=host, port=port, allow_hosts=allow_host or (), time_limit=time_limit)
