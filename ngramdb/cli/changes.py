"""Commands that build and maintain a store."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import ngramdb
from ngramdb.cli.app import Shared, command
from ngramdb.cli.options import TOKENIZERS, Budget, Db, Encoding, Exclude, OpenStore, Reading, Sources, files
from ngramdb.cli.output import Show, progress_bar
from ngramdb.errors import UsageError
from ngramdb.settings import log

if TYPE_CHECKING:
    from ngramdb.store.write.transaction import Change

GROUP = "Build a store"

Again = Annotated[bool, Option("--again", help="Count even what the store has already counted.")]


def _new_store(
    order: Annotated[int | None, Option(help="A new store's longest n-gram, from 1 to 16.")] = None,
    tokenizer: Annotated[str | None, Option(help=f"A new store's tokenizer: {TOKENIZERS}.")] = None,
    lowercase: Annotated[
        bool | None, Option("--lowercase/--no-lowercase", help="Whether a new store folds case.")
    ] = None,
) -> dict[str, Any]:
    return locals()


NewStore = Annotated[dict[str, Any], Shared(_new_store)]


def _change(db: str, verb: str, action: Callable[[ngramdb.Database], "Change"], **options: Any) -> None:
    started = time.perf_counter()
    with progress_bar() as progress, ngramdb.open(db, progress=progress, **options) as database:
        change = action(database)
    skipped = f" ({change.skipped:,} skipped)" if change.skipped else ""
    sources, sentences = _number(change.sources, "source"), _number(change.sentences, "sentence")
    log.info(
        f"{verb} {sources}{skipped}: {sentences}, {_number(change.tokens, 'token')}, "
        f"{change.rows:+,} n-grams in {time.perf_counter() - started:.1f} s"
    )


def _number(count: int, noun: str) -> str:
    return f"{abs(count):,} {noun}{'' if abs(count) == 1 else 's'}"


@command(GROUP, "ingest corpus.db books/ --order 4 --lowercase")
def ingest(
    db: Db,
    sources: Sources,
    reading: Reading,
    budget: Budget,
    settings: NewStore,
    exclude: Exclude = None,
    again: Again = False,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Count on this Dask scheduler's workers.")] = None,
    keep_text: Annotated[bool, Option("--keep-text", help="Make a new store keep its text, for concordances.")] = False,
    keep: Annotated[
        list[str] | None, Option(help="A field to keep with each record's text. Repeat it for more.")
    ] = None,
    min_count: Annotated[
        int, Option(help="Leave out new n-grams of two or more words that this command counts less often.")
    ] = 1,
) -> None:
    """Count text into a store, creating it if need be."""

    def action(database: ngramdb.Database) -> "Change":
        options: dict[str, Any] = reading | {"exclude": exclude or (), "keep": keep or ()}
        return database.ingest(sources, again=again, cluster=cluster, min_count=min_count, **options)

    _change(db, "Counted", action, create=True, keep_text=keep_text or None, **budget, **settings)


@command(GROUP, "remove corpus.db private.txt")
def remove(
    db: Db,
    sources: Sources,
    budget: Budget,
    field: Annotated[str | None, Option(help="Which field, if the file was counted by several.")] = None,
    column: Annotated[int | None, Option(help="Likewise, which column of a table with no header.")] = None,
    exclude: Exclude = None,
    scrub: Annotated[bool, Option(help="Rewrite the file, so that its bytes keep no trace of the text.")] = True,
) -> None:
    """Subtract files that were counted. Unless the store keeps its text, they must still have that content."""
    from ngramdb.reading.fields import column_field

    if field is not None and column is not None:
        raise UsageError("give --field for a file with a header or --column for one without, but not both")
    field = field if column is None else column_field(column)

    def action(database: ngramdb.Database) -> "Change":
        return database.remove(sources, field=field, exclude=exclude or (), scrub=scrub)

    _change(db, "Removed", action, **budget)


@command(GROUP, "merge all.db news.db books.db")
def merge(
    db: Db,
    others: Annotated[list[str], files("OTHER...", "The stores to add.")],
    budget: Budget,
    again: Again = False,
) -> None:
    """Add other stores to a store, creating it if need be."""
    _change(db, "Merged", lambda database: database.merge(others, again=again), create=True, **budget)


@command(GROUP, "import corpus.db corpus.counts.gz", "import")
def import_counts(
    db: Db,
    sources: Sources,
    budget: Budget,
    settings: NewStore,
    format: Annotated[
        str | None, Option(help="counts, csv, parquet, web1t, google-books or uniq. By default, by name.")
    ] = None,
    encoding: Encoding = "utf-8",
    exclude: Exclude = None,
    again: Again = False,
    skip_bad_words: Annotated[bool, Option("--skip-bad-words", help="Skip rows whose words cannot be tokens.")] = False,
) -> None:
    """Add files of counts to a store, creating it if need be."""

    def action(database: ngramdb.Database) -> "Change":
        return database.import_counts(
            sources, format=format, encoding=encoding, exclude=exclude or (), again=again, skip_bad_words=skip_bad_words
        )

    _change(db, "Imported", action, create=True, **budget, **settings)


@command(GROUP, "prune corpus.db --min-count 3")
def prune(
    db: Db,
    min_count: Annotated[int, Option(help="The least count with which an n-gram of two or more words stays.")],
    budget: Budget,
) -> None:
    """Drop rare n-grams for good, and shrink the file."""
    with progress_bar() as progress, ngramdb.open(db, progress=progress, **budget) as database:
        dropped, left = database.prune(min_count).rows, database.stats()
    log.info(f"Dropped {_number(dropped, 'n-gram')}, which leaves {left['rows']:,} in {left['bytes']:,} bytes")


@command(GROUP, "sources corpus.db")
def sources(database: OpenStore, show: Show) -> None:
    """List what has been counted."""
    columns = ["path", "kind", "format", "bytes", "counted_at"]
    if not show.is_table:
        columns += ["digest", "encoding", "field", "sentences", "language", "dialect"]
    show(columns, ([getattr(row, name) for name in columns] for row in database.sources()))


@command(GROUP, "check corpus.db")
def check(
    database: OpenStore,
    show: Show,
    repair: Annotated[bool, Option("--repair", help="First rebuild all that is derived from the counts.")] = False,
) -> None:
    """Audit a store. The exit status is 1 if anything is wrong."""
    problems = database.check(repair=repair)
    show(["ok", "finding"], [(False, problem) for problem in problems] or [(True, "the store is sound")])
    if problems:
        log.error("error: %s did not pass the check", database.path)
        raise typer.Exit(1)
