"""The functions of the API that work on models, or on several stores. docs/api.md is the manual for this file.

Like the methods of `Database`, each only delegates, and imports its feature when it is first used.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ngramdb.errors import UsageError
from ngramdb.given import PathOrPaths, Sources, listed, paths_and_tables, table_files
from ngramdb.models import loading
from ngramdb.settings import AnyPath, Progress, Settings, no_progress
from ngramdb.support.arguments import checks_numbers
from ngramdb.support.budget import Budget, budget_for
from ngramdb.tokens.tokenizers import Sentence, canonical_name, load_tokenizer

if TYPE_CHECKING:
    from ngramdb.database import Database
    from ngramdb.models.mixture import Mixture
    from ngramdb.models.model import Model
    from ngramdb.store.store import Store
    from ngramdb.tasks.classify import Classification
    from ngramdb.tasks.decode.alternatives import Alternatives
    from ngramdb.tasks.decode.decoding import Decoding
    from ngramdb.tasks.documents.filtering import Filtered
    from ngramdb.tasks.documents.scoring import DocumentScore

    AnyModel = Model | Database | AnyPath
    """A model, an open store, which stands for its default model, or a path to load."""


def load(
    path: AnyPath, tokenizer: str | None = None, lowercase: bool | None = None, *, memory: int | str | None = None
) -> Model:
    """The model of a store, a frozen file, an ARPA file or a binary file of KenLM's.

    Text for the last two is split as `tokenizer` and `lowercase` say, or else as the file says, or else at white space.
    An ARPA file is held in memory, and is refused if it would take more than `memory`.
    """
    model = loading.load(path, tokenizer, lowercase, None if memory is None else budget_for(memory, None, Path(path)))
    model.text_settings  # noqa: B018 (fail now if the file names a tokenizer that is not loaded unasked)
    return model


def as_model(model: AnyModel, budget: Budget | None = None) -> Model:
    from ngramdb.database import Database

    if isinstance(model, str | os.PathLike):
        return loading.load(model, budget=budget)
    return model.model() if isinstance(model, Database) else model


def mix(
    models: Iterable[AnyModel],
    weights: Sequence[float] | None = None,
    tune: AnyPath | Iterable[Sentence] | None = None,
    **reading: Any,
) -> Mixture:
    """Interpolate models linearly: equally, by `weights`, or as best fits `tune`, which is a file or some sentences."""
    from ngramdb.models.mixture import Mixture
    from ngramdb.reading.options import ReadOptions
    from ngramdb.tokens.token_ids import encode_stream

    if weights is not None and tune is not None:
        raise UsageError("give --weights, or --tune to find them, but not both")
    if isinstance(models, str | os.PathLike):
        raise UsageError(f"give a list of the models to mix, not just {models!r}")
    if (options := ReadOptions(**reading)) != ReadOptions() and not isinstance(tune, str | os.PathLike):
        raise UsageError("the options for reading text are for the file of --tune. Give one, or leave them out")
    mixture = Mixture(list(map(as_model, models)), weights)
    if isinstance(tune, str | os.PathLike):
        with mixture.encoded_file(tune, options) as (batches, name):
            return mixture.tuned(batches, name)
    if tune is not None:
        return mixture.tuned(encode_stream(tune, mixture.tokenizer, mixture.batch_characters), "the text")
    return mixture


@checks_numbers
def export(
    model: AnyModel,
    file: AnyPath,
    *,
    prune: Sequence[int] = (),
    vocab: AnyPath | None = None,
    max_ngrams: int | None = None,
    memory: int | str = "1G",
    temp_dir: AnyPath | None = None,
) -> None:
    """Write a model as an ARPA file."""
    from ngramdb.exchange.model_files import Cuts, export_arpa

    budget = budget_for(memory, temp_dir, Path(file))
    export_arpa(as_model(model, budget), file, Cuts(vocab, prune, max_ngrams), budget)


@checks_numbers
def freeze(
    model: AnyModel,
    file: AnyPath,
    *,
    prune: Sequence[int] = (),
    vocab: AnyPath | None = None,
    max_ngrams: int | None = None,
    bits: int = 32,
    memory: int | str = "1G",
    temp_dir: AnyPath | None = None,
) -> None:
    """Write a model as a frozen file. With 8 `bits` it is quantized."""
    from ngramdb.exchange import model_files

    budget = budget_for(memory, temp_dir, Path(file))
    model_files.freeze(as_model(model, budget), file, model_files.Cuts(vocab, prune, max_ngrams), bits, budget)


@checks_numbers
def train(
    file: AnyPath,
    sources: Sources,
    *,
    order: int = 3,
    tokenizer: str = "words",
    lowercase: bool = False,
    smoothing: str | None = None,
    prune: Sequence[int] = (),
    vocab: AnyPath | None = None,
    max_ngrams: int | None = None,
    bits: int = 32,
    exclude: PathOrPaths = (),
    memory: int | str = "1G",
    temp_dir: AnyPath | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> None:
    """Write the model of some text, with no store. It is an ARPA file if its name says so, and otherwise frozen."""
    from ngramdb.exchange.model_files import Cuts, write_model
    from ngramdb.reading.options import ReadOptions
    from ngramdb.training import Training, text_files

    budget, options = budget_for(memory, temp_dir, Path(file)), ReadOptions(**reading)
    splitter = load_tokenizer(Settings(order, canonical_name(tokenizer), lowercase))
    paths, tables = paths_and_tables(sources)
    as_files = table_files(tables, options)
    with text_files(paths, listed(exclude), Path(os.path.realpath(file)), budget) as files:
        training = Training(files + as_files, paths, options, splitter, smoothing, budget, progress or no_progress)
        write_model(training, file, Cuts(vocab, prune, max_ngrams), bits, budget)


def score_documents(
    model: AnyModel, file: AnyPath, *, keep: str | Sequence[str] = (), **reading: Any
) -> Iterator[DocumentScore]:
    """A row for each record of a file, in order. `reading` has the options of `Database.ingest` for reading text."""
    from ngramdb.reading.options import ReadOptions
    from ngramdb.tasks.documents import scoring

    return scoring.score_documents(as_model(model), file, ReadOptions(**reading), listed(keep))


@checks_numbers
def filter(
    model: AnyModel,
    file: AnyPath,
    out: AnyPath,
    *,
    best: float | None = None,
    max_perplexity: float | None = None,
    max_seen: float | None = None,
    against: AnyModel | None = None,
    temp_dir: AnyPath | None = None,
    **reading: Any,
) -> Filtered:
    """Write the records that meet every condition that is given, whole, in their order and format."""
    from ngramdb.reading.options import ReadOptions
    from ngramdb.tasks.documents.filtering import Criteria, filter_file

    criteria = Criteria(best, max_perplexity, max_seen, None if against is None else as_model(against))
    folder = budget_for("1G", temp_dir, Path(out)).temp_dir
    return filter_file(as_model(model), file, out, ReadOptions(**reading), criteria, folder)


def decode(
    model: AnyModel, lattices: Iterable[str | Iterable[Alternatives]], name: str = "the text", *, pinyin: bool = False
) -> Iterator[Decoding]:
    """`Database.decode` for any model. `name` says in an error where the lattices came from."""
    from ngramdb.tasks.decode.decoding import decode

    return decode(as_model(model), lattices, name, pinyin)


@checks_numbers
def classify(
    texts: Iterable[Sentence],
    stores: Iterable[Database] | Mapping[str, Database],
    *,
    order: int | None = None,
    evidence: int = 5,
) -> Iterator[Classification]:
    """Label each text with the open store that it is most like. A label is a file's stem, or a key of the mapping."""
    from ngramdb.tasks.classify import Classifier

    labelled: dict[str, Store] = {}
    pairs = stores.items() if isinstance(stores, Mapping) else ((Path(db._store.name).stem, db) for db in stores)
    for label, database in pairs:
        if label in labelled:
            raise UsageError(
                f"{labelled[label].path} and {database.path} would both be the label {label!r}. Rename one"
            )
        labelled[label] = database._existing()
    return Classifier(labelled, order, evidence).classify(texts)
