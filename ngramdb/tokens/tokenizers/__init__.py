"""The tokenizers, by name. `base` says what they share, and each other module holds the rules of one."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ngramdb.errors import StoreError, UsageError
from ngramdb.settings import FIRST_EDITION, IN_FIRST_EDITION, Settings
from ngramdb.tokens.tokenizers.base import SPACE_TOKEN, Sentence, Tokenizer

__all__ = ["SPACE_TOKEN", "Sentence", "Tokenizer", "canonical_name", "load_tokenizer"]

# The module and class of each. Only the one in use is imported, so that a query starts quickly.
_CLASSES = {
    "words": ("words", "Words"),
    "whitespace": ("base", "Whitespace"),
    "chars": ("chars", "Chars"),
    "icu": ("icu", "Icu"),
    "jieba": ("jieba", "Jieba"),
    "hf": ("hugging_face", "HuggingFace"),
    "sp": ("sentence_piece", "SentencePiece"),
}


def canonical_name(name: str) -> str:
    """Check a tokenizer's name. A file in it becomes absolute, so that the store works from any folder."""
    kind, _, model = name.partition(":")
    kinds = [*_CLASSES, *(kind + FIRST_EDITION for kind in IN_FIRST_EDITION)]
    if kind not in kinds or bool(model) != kind.startswith(("hf", "sp")) or name.endswith(":"):
        raise UsageError(f"there is no tokenizer {name!r}. Choose {', '.join(list(_CLASSES)[:-2])}, hf:NAME or sp:FILE")
    return f"{kind}:{Path(model).resolve()}" if model and Path(model).is_file() else name


def load_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer that `settings` name. Its own `settings` carry its fingerprint."""
    canonical_name(settings.tokenizer)
    module, name = _CLASSES[settings.tokenizer_kind]
    module = "ngramdb.tokens.first_edition" if settings.has_first_edition else f"{__name__}.{module}"
    tokenizer: Tokenizer = getattr(import_module(module), name)(settings)
    fingerprint = tokenizer.fingerprint()
    if settings.fingerprint not in ("", fingerprint):
        raise StoreError(
            f"the tokenizer {settings.tokenizer} has changed since the text was counted, so new text would not match. "
            f"Put back the earlier version of {tokenizer.depends_on}, or count the corpus into a new store"
        )
    tokenizer.settings = replace(settings, fingerprint=fingerprint)
    return tokenizer
