"""Commands that use a language model."""

from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.app import command
from ngramdb.cli.model_options import AnyModel, Modelling, OpenModel, open_model
from ngramdb.cli.options import InputFile, Reading, TempDir, read_lines
from ngramdb.cli.output import Show
from ngramdb.errors import UsageError
from ngramdb.settings import log

GROUP = "Use the language model"


@command(GROUP, "score corpus.db sentences.txt --tokens")
def score(
    model: OpenModel,
    reading: Reading,
    show: Show,
    file: InputFile = "-",
    tokens: Annotated[bool, Option("--tokens", help="Print a row for each token.")] = False,
    documents: Annotated[bool, Option("--documents", help="Print a row for each record.")] = False,
    keep: Annotated[list[str] | None, Option(help="A record's field to copy into its row. Repeat it for more.")] = None,
) -> None:
    """The probability, and its log10, of each sentence, token or document."""
    from ngramdb.models.results import Score, TokenScore
    from ngramdb.tasks.documents.scoring import DocumentScore

    if tokens and documents:
        raise UsageError("choose --tokens or --documents, not both")
    if keep and not documents:
        raise UsageError("--keep copies a field of a record, so it needs --documents")
    if documents:
        names = list(dict.fromkeys(keep or ()))
        rows = ngramdb.score_documents(model, file, keep=names, **reading)
        columns = [*DocumentScore._fields[:-1], *names]
        show(columns, ((*row[:-1], *row.fields.values()) for row in rows))
    else:
        kind, method = (TokenScore, model.token_scores) if tokens else (Score, model.scores)
        scores = method(read_lines(file, reading, model.tokenizer))
        show((*kind._fields, "probability"), ((*row, row.probability) for row in scores))


@command(GROUP, "perplexity corpus.db held-out.txt")
def perplexity(model: OpenModel, reading: Reading, show: Show, file: InputFile = "-") -> None:
    """How well the model predicts a text, with and without its unknown words."""
    record = model.file_perplexity(file, **reading)._asdict()
    settings = record.pop("settings")
    show.record(record | settings)


def _share(text: str | None) -> float | None:
    if text is None:
        return None
    part, slash, whole = text.removesuffix("%").partition("/")
    try:
        return float(part) / (float(whole) if slash else 1) / (100 if "%" in text else 1)
    except (ValueError, ArithmeticError):
        raise UsageError(f"cannot read the share {text!r}. Write it like 0.3, 30% or 1/3") from None


@command(GROUP, "filter wiki.lm crawl.jsonl best.jsonl --best 1/3", "filter")
def filter_records(
    model: AnyModel,
    file: Annotated[str, Argument(metavar="FILE", help="JSON Lines, JSON, CSV, TSV, Parquet or lines of text; or -.")],
    out: Annotated[str, Argument(metavar="OUT", help="Where to write the chosen records, perhaps as .gz; or -.")],
    modelling: Modelling,
    reading: Reading,
    best: Annotated[
        str | None, Option(help="The share of the records to take, by perplexity: 0.3, 30% or 1/3.")
    ] = None,
    max_perplexity: Annotated[float | None, Option(help="Leave out records with a higher perplexity.")] = None,
    max_seen: Annotated[str | None, Option(help="Leave out those with a larger share of counted n-grams.")] = None,
    against: Annotated[str | None, Option(help="Rank by how much better MODEL fits than this model does.")] = None,
    temp_dir: TempDir = None,
) -> None:
    """Write the records that a model likes, whole and in order."""
    limits = {"best": _share(best), "max_perplexity": max_perplexity, "max_seen": _share(max_seen)}
    with ExitStack() as stack:
        scorer = stack.enter_context(open_model(model, **modelling))
        rival = stack.enter_context(open_model(against, **modelling)) if against else None
        done = ngramdb.filter(scorer, file, out, **limits, against=rival, temp_dir=temp_dir, **reading)
    log.info(f"Kept {done.chosen:,} of {done.records:,} records")


@command(GROUP, 'predict corpus.db "one of the" --prefix m')
def predict(
    model: OpenModel,
    show: Show,
    text: Annotated[list[str] | None, Argument(metavar="[TEXT]", help="The start of a sentence.")] = None,
    prefix: Annotated[str, Option(help="The start of the word being typed.")] = "",
    k: Annotated[int, Option("-k", help="How many words to show.")] = 5,
) -> None:
    """The most probable next words."""
    show(("word", "probability"), model.predict(" ".join(text or ()), k, prefix))


@command(GROUP, "generate corpus.db -n 3 --seed 1")
def generate(
    model: OpenModel,
    show: Show,
    n: Annotated[int, Option("-n", help="How many sentences.")] = 1,
    start: Annotated[str, Option(help="Words to begin each sentence with.")] = "",
    seed: Annotated[int | None, Option(help="The same seed gives the same text.")] = None,
    temperature: Annotated[float, Option(help="Below 1 favours probable words; 0 always takes the best.")] = 1,
    top_k: Annotated[int | None, Option(help="Choose among only so many of the best words.")] = None,
    max_tokens: Annotated[int, Option(help="Cut a sentence off at this length.")] = 200,
) -> None:
    """Sample sentences."""
    texts = model.generate(n, start=start, seed=seed, temperature=temperature, top_k=top_k, max_tokens=max_tokens)
    show(["text"], zip(texts))
