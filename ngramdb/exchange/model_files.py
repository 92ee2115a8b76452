"""Write any model that can list its n-grams as an ARPA file or a frozen one, perhaps made smaller on the way."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import pyarrow.compute as pc

from ngramdb.errors import InputError, ModelError, UsageError, at_least
from ngramdb.exchange.output import output_file, output_path
from ngramdb.exchange.word_lists import read_vocabulary
from ngramdb.models import edit
from ngramdb.models.arpa.writer import write_arpa
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.loading import is_frozen
from ngramdb.models.model import Writable
from ngramdb.models.shrink import shrink
from ngramdb.models.tables.frozen_file import write_frozen
from ngramdb.reading.files import STDIN, format_suffix
from ngramdb.settings import FROZEN_BITS, OTHER_UNKNOWN, AnyPath, log
from ngramdb.support.budget import Budget

_KENLM_ORDERS = range(2, 7)


class Cuts(NamedTuple):
    """The ways to make a model smaller. They apply in this order."""

    vocab: AnyPath | None = None
    prune: Sequence[int] = ()
    max_ngrams: int | None = None


def write_model(model: Writable, file: AnyPath, cuts: Cuts, bits: int, budget: Budget) -> None:
    """As an ARPA file if the name says so, or is `-`, and otherwise frozen."""
    if os.fspath(file) != STDIN and format_suffix(os.fspath(file)) != ".arpa":
        freeze(model, file, cuts, bits, budget)
    elif bits != FROZEN_BITS[0]:
        raise UsageError("--bits is for a frozen model. Leave it out, or give the output a name such as model.lm")
    else:
        export_arpa(model, file, cuts, budget)


def export_arpa(model: Writable, file: AnyPath, cuts: Cuts, budget: Budget) -> None:
    with output_file(file, model.origins) as stream:
        backoff = _cut(model, cuts, budget)
        if pc.index(backoff.words, OTHER_UNKNOWN).as_py() >= 0:
            raise ModelError(
                f"{model.name}: it has counted the word <UNK>, which readers of ARPA files take for <unk>. Write <unk> "
                "in the text and count it again, leave the word out with --vocab, or use `freeze`"
            )
        write_arpa(backoff, model.text_settings, stream)
    if backoff.order not in _KENLM_ORDERS:
        log.warning("%s: a stock KenLM loads only orders 2 to 6, and this has order %d", file, backoff.order)
    if os.fspath(file).lower().endswith(".zst"):
        log.warning("%s: a stock KenLM cannot load a .zst file. For it, use .gz", file)


def freeze(model: Writable, file: AnyPath, cuts: Cuts, bits: int, budget: Budget) -> None:
    if bits not in FROZEN_BITS:
        raise UsageError(f"a probability takes 32 bits, or 8 when it is quantized, not {bits}")
    if os.fspath(file) == STDIN:
        raise UsageError("a frozen model is mapped from a file. Name one")
    with output_path(file, model.origins) as path:
        # A frozen model may have any name, so a slip such as `freeze corpus.db corpus.txt` would destroy that file.
        if os.path.isfile(file) and os.path.getsize(file) and not (is_frozen(file) or os.fspath(file).endswith(".lm")):
            raise InputError(
                f"{file}: this is not a frozen model, and would be overwritten. Name another file, or delete this one"
            )
        write_frozen(_cut(model, cuts, budget), model.tokenizer.settings, bits, path, budget)


def _cut(model: Writable, cuts: Cuts, budget: Budget) -> BackoffModel:
    at_least(1, max_ngrams=1 if cuts.max_ngrams is None else cuts.max_ngrams)
    if not isinstance(cuts.prune, Sequence) or not all(isinstance(each, Integral) for each in cuts.prune):
        raise UsageError(f"prune must be a list of whole numbers, such as [0, 0, 1], not {cuts.prune!r}")
    words = None if cuts.vocab is None else read_vocabulary(cuts.vocab, model)
    backoff = model.as_backoff(budget, words, cuts.prune)
    if cuts.max_ngrams is None:
        return backoff
    edit.require_memory(sum(backoff.sizes), model.name, budget)
    backoff = backoff.in_memory()  # which frees the columns
    return shrink(backoff, cuts.max_ngrams)
