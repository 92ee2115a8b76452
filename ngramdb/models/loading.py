"""Tell the kinds of model apart, and load whichever is at a path."""

import os
from typing import TYPE_CHECKING, Literal

from ngramdb.errors import InputError, UsageError
from ngramdb.settings import FROZEN_MAGIC, KENLM_MAGIC, AnyPath
from ngramdb.store.engine import is_database
from ngramdb.store.store import Store
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import canonical_name

if TYPE_CHECKING:
    from ngramdb.models.model import Model

Kind = Literal["store", "frozen", "kenlm", "arpa"]


def is_frozen(path: AnyPath) -> bool:
    return _starts_with(path, FROZEN_MAGIC)


def _starts_with(path: AnyPath, magic: bytes) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or is_database(os.fspath(path)):
        return False
    with open(path, "rb") as file:
        return file.read(len(magic)) == magic


def kind_of(path: AnyPath) -> Kind:
    """A path that leads to no readable file is taken for a store, unless its name says otherwise."""
    if is_database(os.fspath(path)):
        return "store"
    if is_frozen(path):
        return "frozen"
    if _starts_with(path, KENLM_MAGIC):
        return "kenlm"
    from ngramdb.reading.files import format_suffix, named_file

    is_named_arpa = format_suffix(os.fspath(path)) == ".arpa"
    if not (os.path.isfile(path) and os.path.getsize(path) and os.access(path, os.R_OK)):
        is_pipe = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
        return "arpa" if is_named_arpa or is_pipe else "store"
    head = named_file(path).first_bytes()
    if head.startswith((FROZEN_MAGIC, KENLM_MAGIC)):
        raise InputError(f"{path}: this model is compressed, so it cannot be mapped. Decompress it first")
    if not is_named_arpa and b"\\data\\" not in head.replace(b"\0", b""):  # UTF-16 has a NUL beside each letter
        raise InputError(
            f"{path}: this is not an ngramdb store, a frozen model, an ARPA file or a file of KenLM's. "
            "The model comes first, as in `ngramdb score corpus.db text.txt`"
        )
    return "arpa"


def load(
    path: AnyPath, tokenizer: str | None = None, lowercase: bool | None = None, budget: Budget | None = None
) -> "Model":
    """With a budget, an ARPA file that would not fit in it is refused."""
    kind = kind_of(path)
    if kind == "store":
        from ngramdb.models.live.model import LiveModel

        store = Store(path, tokenizer=tokenizer, lowercase=lowercase)
        store.opened()  # fail now if this is no store
        return LiveModel(store)
    tokenizer = tokenizer and canonical_name(tokenizer)
    if kind == "arpa":
        from ngramdb.models.arpa.model import ArpaModel
        from ngramdb.models.arpa.reader import read_arpa

        return ArpaModel(path, read_arpa(path, budget), (tokenizer, lowercase))
    if kind == "kenlm":
        from ngramdb.models.kenlm_file import KenlmModel

        return KenlmModel(path, (tokenizer, lowercase))
    from ngramdb.models.frozen import FrozenModel

    frozen = FrozenModel(path)
    for setting, wanted in (("tokenizer", tokenizer), ("lowercase", lowercase)):
        if wanted is not None and not frozen.tokenizer.settings.has(setting, wanted):
            fixed = getattr(frozen.tokenizer.settings, setting)
            raise UsageError(f"{path} was frozen with the {setting} {fixed}, not {wanted}. Leave the option out")
    return frozen
