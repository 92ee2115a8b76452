"""Commands that write a model, or the counts."""

from contextlib import ExitStack
from typing import Annotated, Any

from typer import Argument, Option

import ngramdb
from ngramdb.cli.app import Shared, command
from ngramdb.cli.model_options import ArpaLowercase, ArpaTokenizer, ListingModel, Modelling, open_model
from ngramdb.cli.options import TOKENIZERS, Budget, Exclude, Reading, Sources, files, numbers
from ngramdb.cli.output import Show, progress_bar
from ngramdb.errors import UsageError
from ngramdb.models.loading import kind_of

GROUP = "Write a model"

Out = Annotated[str, Argument(metavar="OUT", help="A .arpa file, perhaps .gz. Any other name is a frozen model.")]
Prune = Annotated[str | None, Option(help="Drop n-grams that are counted at most so often, by order: 0,0,1.")]
Vocab = Annotated[str | None, Option(help="A file with a word on each line. The model has just those words.")]
MaxNgrams = Annotated[int | None, Option(help="Keep only so many n-grams: those that matter most.")]
Bits = Annotated[int, Option(help="8 quantizes a frozen model, which makes it about two thirds the size.")]


def _cuts(prune: Prune = None, vocab: Vocab = None, max_ngrams: MaxNgrams = None) -> dict[str, Any]:
    return locals() | {"prune": numbers(prune, int, "Write a threshold for each order, as in --prune 0,0,1")}


Cuts = Annotated[dict[str, Any], Shared(_cuts)]


def _is_arpa(file: str, format: str | None = None) -> bool:
    from ngramdb.reading.files import format_suffix

    return (format or format_suffix(file)[1:]) == "arpa"


@command(GROUP, "train model.lm books/ --order 5 --prune 0,0,1")
def train(
    out: Out,
    sources: Sources,
    reading: Reading,
    budget: Budget,
    cuts: Cuts,
    order: Annotated[int, Option(help="The longest n-gram, from 1 to 16.")] = 3,
    tokenizer: Annotated[str, Option(help=f"One of {TOKENIZERS}.")] = "words",
    lowercase: Annotated[bool, Option("--lowercase/--no-lowercase", help="Whether to fold case.")] = False,
    smoothing: Annotated[str, Option(help="kneser-ney or witten-bell.")] = "kneser-ney",
    bits: Bits = 32,
    exclude: Exclude = None,
) -> None:
    """Make a model straight from text, with no store."""
    model: dict[str, Any] = {"order": order, "tokenizer": tokenizer, "lowercase": lowercase, "smoothing": smoothing}
    with progress_bar() as progress:
        options = model | cuts | reading | budget
        ngramdb.train(out, sources, bits=bits, exclude=exclude or (), progress=progress, **options)


@command(GROUP, "freeze corpus.db corpus.lm")
def freeze(
    model: ListingModel,
    file: Annotated[str, Argument(metavar="FILE", help="Where to write the model.")],
    modelling: Modelling,
    budget: Budget,
    cuts: Cuts,
    bits: Bits = 32,
) -> None:
    """Write a read-only model for fast scoring."""
    with open_model(model, **modelling, memory=budget["memory"]) as opened:
        ngramdb.freeze(opened, file, **cuts, bits=bits, **budget)


@command(GROUP, "export corpus.db model.arpa --max-ngrams 1000000")
def export(
    model: ListingModel,
    file: Annotated[str, Argument(metavar="FILE", help="A .counts, .csv, .parquet or .arpa file, perhaps .gz; or -.")],
    modelling: Modelling,
    budget: Budget,
    cuts: Cuts,
    format: Annotated[str | None, Option(help="counts, csv, parquet or arpa. By default, by suffix.")] = None,
    min_order: Annotated[int, Option(help="Leave out the counts of shorter n-grams.")] = 1,
    min_count: Annotated[int, Option(help="Leave out smaller counts.")] = 1,
) -> None:
    """Write the counts, or an ARPA model for other tools."""
    if modelling["add_k"] != 1 or modelling["weights"]:
        raise UsageError(
            "add-k and interpolated smoothing cannot be written to a file. Leave out --add-k and --weights"
        )
    if kind_of(model) == "store":
        text = {name: modelling[name] for name in ("tokenizer", "lowercase")}
        order, smoothing = modelling["order"], modelling["smoothing"]
        with ngramdb.open(model, **text, **budget) as database:
            database.export(
                file, format=format, order=order, min_order=min_order, min_count=min_count, smoothing=smoothing, **cuts
            )
        return
    if not _is_arpa(file, format) or min_order != 1 or min_count != 1:
        raise UsageError(f"{model} holds no counts, so it can only be written as a model. Name a .arpa file")
    with open_model(model, **modelling, memory=budget["memory"]) as opened:
        ngramdb.export(opened, file, **cuts, **budget)


@command(GROUP, "mix mixed.arpa general.arpa mine.db --tune held-out.txt")
def mix(
    out: Out,
    models: Annotated[list[str], files("MODEL...", "Two or more stores, ARPA files or KenLM tries.")],
    reading: Reading,
    budget: Budget,
    show: Show,
    weights: Annotated[str | None, Option(help="One for each model, as in 0.7,0.3. By default, all are equal.")] = None,
    tune: Annotated[
        str | None, Option(help="Find the weights that best fit this text, which no model has seen.")
    ] = None,
    vocab: Vocab = None,
    max_ngrams: MaxNgrams = None,
    bits: Bits = 32,
    tokenizer: ArpaTokenizer = None,
    lowercase: ArpaLowercase = None,
) -> None:
    """Interpolate models into one."""
    given = numbers(weights, float, "Write a weight for each model, as in --weights 0.7,0.3") or None
    if len(models) < 2:
        raise UsageError("give the file to write, and then at least two models")
    if _is_arpa(out) and bits != 32:
        raise UsageError("--bits is for a frozen model. Leave it out, or give the output a name such as mixed.lm")
    cuts: dict[str, Any] = {"vocab": vocab, "max_ngrams": max_ngrams, **budget}
    with ExitStack() as stack:
        text: dict[str, Any] = {"tokenizer": tokenizer, "lowercase": lowercase, "memory": budget["memory"]}
        parts = [stack.enter_context(open_model(path, **text)) for path in models]
        mixture = ngramdb.mix(parts, given, tune, **reading)
        if _is_arpa(out):
            ngramdb.export(mixture, out, **cuts)
        else:
            ngramdb.freeze(mixture, out, **cuts, bits=bits)
    show(("model", "weight"), zip(models, mixture.weights))
