"""Commands for looking at a corpus."""

from typing import Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.options import AsCsv, AsJson, Db, Memory, TopK, command
from ngramdb.cli.output import show

GROUP = "Look at a corpus"


@command(GROUP, 'search corpus.db "as * as"')
def search(
    db: Db,
    pattern: Annotated[
        list[str],
        Argument(metavar="PATTERN", help=r"In quotes. * is any word, un* and *ing match within one, \* is a star."),
    ],
    k: TopK = 20,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The commonest n-grams that match a pattern."""
    with ngramdb.open(db) as database:
        show(("ngram", "count"), database.search(" ".join(pattern), k), as_json, as_csv)


@command(GROUP, "collocations corpus.db tea --measure logdice")
def collocations(
    db: Db,
    word: Annotated[str | None, Argument(metavar="[WORD]", help="Show only the pairs that hold this word.")] = None,
    measure: Annotated[str, Option(help="log-likelihood, pmi, t-score or logdice.")] = "log-likelihood",
    min_count: Annotated[
        int | None, Option(help="Leave out rarer pairs. By default 5 for pmi and logdice, else 1.")
    ] = None,
    k: TopK = 20,
    memory: Memory = "1G",
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Pairs of words that go together."""
    from ngramdb.search.collocations import Collocation

    with ngramdb.open(db, memory=memory) as database:
        show(
            Collocation._fields, database.collocations(word, measure=measure, min_count=min_count, k=k), as_json, as_csv
        )


@command(GROUP, "compare austen.db dickens.db --order 2")
def compare(
    db: Db,
    other: Annotated[str, Argument(metavar="OTHER", help="The store to set it against.")],
    order: Annotated[int, Option(help="The n-grams' length.")] = 1,
    min_count: Annotated[int, Option(help="Leave out n-grams that are rarer in the store they are typical of.")] = 1,
    k: Annotated[int, Option("-k", help="How many rows to show for each store.")] = 20,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The n-grams most typical of each of two stores."""
    from ngramdb.search.keywords import Keyword

    with ngramdb.open(db) as database:
        show(Keyword._fields, database.compare(other, order=order, min_count=min_count, k=k), as_json, as_csv)


@command(GROUP, 'plot corpus.db next.png --context "of the"')
def plot(
    db: Db,
    file: Annotated[str, Argument(metavar="FILE", help="The chart: a .png or .svg file.")],
    kind: Annotated[
        str | None, Option(help="zipf (default): rank and frequency. top: the commonest n-grams. next: see --context.")
    ] = None,
    order: Annotated[int | None, Option(help="The longest n-grams to use. By default, the store's order.")] = None,
    context: Annotated[str | None, Option(help="Chart the words that follow these.")] = None,
    k: Annotated[int, Option("-k", help="How many bars to draw.")] = 20,
) -> None:
    """Draw a chart."""
    with ngramdb.open(db) as database:
        database.plot(file, kind=kind, order=order, context=context, k=k)


@command(GROUP, "serve corpus.db --port 8000")
def serve(
    db: Db,
    host: Annotated[str, Option(help="The address to listen on. Whoever reaches it can read the store.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The port; 0 takes any that is free.")] = 8000,
    allow_host: Annotated[list[str] | None, Option(help="Another name that browsers may call this server by.")] = None,
    time_limit: Annotated[
        float, Option(help="The most seconds for a request to arrive, or for a read of the store.")
    ] = 30,
) -> None:
    """Explore a store in a web browser."""
    with ngramdb.open(db) as database:
        database.serve(host=host, port=port, allow_hosts=allow_host or (), time_limit=time_limit)
