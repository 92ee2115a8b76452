"""Commands that use or write a language model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.options import (
    AddK,
    AsCsv,
    AsJson,
    Db,
    InputFile,
    Memory,
    ModelOrder,
    Smoothing,
    TempDir,
    TextOptions,
    TopK,
    command,
    read_lines,
    reads_text,
    thresholds,
)
from ngramdb.cli.output import show, show_record
from ngramdb.errors import UsageError
from ngramdb.models.kinds import is_frozen
from ngramdb.settings import log

if TYPE_CHECKING:
    from ngramdb.models.live import LiveModel
    from ngramdb.models.model import Model

GROUP = "Use the language model"

AnyModel = Annotated[str, Argument(metavar="MODEL", help="A store, or a file from `freeze`.")]
AnySmoothing = Annotated[
    str | None, Option("--smoothing", help="kneser-ney (default), witten-bell, add-k, stupid-backoff or mle.")
]
BackoffSmoothing = Annotated[str, Option("--smoothing", help="The model's smoothing: kneser-ney or witten-bell.")]
Prune = Annotated[str | None, Option(help="Drop n-grams counted at most so often, by order: 0,0,1.")]
Vocab = Annotated[str | None, Option(help="A file of words. The model drops n-grams with any other.")]
Bits = Annotated[int, Option(help="8 quantizes a frozen model, which makes it about two thirds the size.")]


def _noting_fallback(model: "LiveModel") -> "LiveModel":
    if orders := model.settings().get("fallback_orders"):
        log.info(
            "Fallback discounts are in use at order %s: the counts give no estimate there", ", ".join(map(str, orders))
        )
    return model


@contextmanager
def open_live(db: str, smoothing: str, order: int | None, add_k: float = 1) -> Iterator["LiveModel"]:
    with ngramdb.open(db) as database:
        yield _noting_fallback(database.model(smoothing, order=order, k=add_k))


@contextmanager
def open_model(path: str, smoothing: str | None, order: int | None, add_k: float = 1) -> Iterator["Model"]:
    """A store's model, or a frozen one."""
    if not is_frozen(path):
        with open_live(path, smoothing or "kneser-ney", order, add_k) as live:
            yield live
        return
    frozen = ngramdb.load_frozen(path)
    for name, wanted in (("smoothing", smoothing), ("order", order)):
        if wanted not in (None, fixed := frozen.settings()[name]):
            raise UsageError(f"{path} was frozen with the {name} {fixed}. Leave out --{name}, or use the store")
    yield frozen


@command(GROUP, "score corpus.db sentences.txt --tokens")
@reads_text
def score(
    model: AnyModel,
    file: InputFile = "-",
    tokens: Annotated[bool, Option("--tokens", help="Print a row for each token.")] = False,
    smoothing: AnySmoothing = None,
    order: ModelOrder = None,
    add_k: AddK = 1,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    *,
    reading: TextOptions,
) -> None:
    """The log10 probability of each sentence."""
    from ngramdb.models.model import Score, TokenScore

    lines = read_lines(file, reading)
    with open_model(model, smoothing, order, add_k) as scorer:
        if tokens:
            show(TokenScore._fields, scorer.token_scores(lines), as_json, as_csv)
        else:
            show(Score._fields, scorer.scores(lines), as_json, as_csv)


@command(GROUP, "perplexity corpus.db held-out.txt")
@reads_text
def perplexity(
    model: AnyModel,
    file: InputFile = "-",
    smoothing: AnySmoothing = None,
    order: ModelOrder = None,
    add_k: AddK = 1,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    *,
    reading: TextOptions,
) -> None:
    """How well the model predicts a text, with and without its unknown words."""
    with open_model(model, smoothing, order, add_k) as scorer:
        result = scorer.file_perplexity(file, **reading)
    record = result._asdict()
    settings = record.pop("settings")
    show_record(record | settings, as_json, as_csv)


@command(GROUP, 'predict corpus.db "one of the" --prefix m')
def predict(
    db: Db,
    text: Annotated[list[str] | None, Argument(metavar="[TEXT]", help="The start of a sentence.")] = None,
    prefix: Annotated[str, Option(help="The start of the word being typed.")] = "",
    k: TopK = 5,
    smoothing: Smoothing = "kneser-ney",
    order: ModelOrder = None,
    add_k: AddK = 1,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The most probable next words."""
    with open_live(db, smoothing, order, add_k) as model:
        show(("word", "probability"), model.predict(" ".join(text or ()), k, prefix), as_json, as_csv)


@command(GROUP, "generate corpus.db -n 3 --seed 1")
def generate(
    db: Db,
    n: Annotated[int, Option("-n", help="How many sentences.")] = 1,
    start: Annotated[str, Option(help="Words to begin each sentence with.")] = "",
    seed: Annotated[int | None, Option(help="The same seed gives the same text.")] = None,
    temperature: Annotated[float, Option(help="Below 1 favours probable words; 0 always takes the best.")] = 1,
    top_k: Annotated[int | None, Option(help="Choose among only so many of the best words.")] = None,
    max_tokens: Annotated[int, Option(help="Cut a sentence off at this length.")] = 200,
    smoothing: Smoothing = "kneser-ney",
    order: ModelOrder = None,
    add_k: AddK = 1,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Sample sentences."""
    with open_live(db, smoothing, order, add_k) as model:
        texts = model.generate(n, start=start, seed=seed, temperature=temperature, top_k=top_k, max_tokens=max_tokens)
    show(["text"], zip(texts), as_json, as_csv)


@command(GROUP, "freeze corpus.db corpus.lm")
def freeze(
    db: Db,
    file: Annotated[str, Argument(metavar="FILE", help="Where to write the model.")],
    smoothing: BackoffSmoothing = "kneser-ney",
    order: ModelOrder = None,
    prune: Prune = None,
    vocab: Vocab = None,
    bits: Bits = 32,
    memory: Memory = "1G",
    temp_dir: TempDir = None,
) -> None:
    """Write a read-only model for fast scoring."""
    with ngramdb.open(db, memory=memory, temp_dir=temp_dir) as database:
        database.freeze(file, smoothing=smoothing, order=order, prune=thresholds(prune), vocab=vocab, bits=bits)
        _noting_fallback(database.model(smoothing, order=order))


@command(GROUP, "export corpus.db model.arpa --prune 0,0,1")
def export(
    db: Db,
    file: Annotated[str, Argument(metavar="FILE", help="A .counts, .csv, .parquet or .arpa file, perhaps .gz; or -.")],
    format: Annotated[str | None, Option(help="counts, csv, parquet or arpa. By default, by suffix.")] = None,
    order: ModelOrder = None,
    min_order: Annotated[int, Option(help="Leave out the counts of shorter n-grams.")] = 1,
    min_count: Annotated[int, Option(help="Leave out smaller counts.")] = 1,
    smoothing: BackoffSmoothing = "kneser-ney",
    prune: Prune = None,
    vocab: Vocab = None,
    memory: Memory = "1G",
    temp_dir: TempDir = None,
) -> None:
    """Write the counts, or an ARPA model for other tools."""
    with ngramdb.open(db, memory=memory, temp_dir=temp_dir) as database:
        database.export(
            file,
            format=format,
            order=order,
            min_order=min_order,
            min_count=min_count,
            smoothing=smoothing,
            prune=thresholds(prune),
            vocab=vocab,
        )
