"""The tokenizers, by name. `base` says what they share, and each other module holds the rules of one."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ngramdb.errors import StoreError, UsageError
from ngramdb.settings import FIRST_EDITION, Settings
from ngramdb.tokens.tokenizers.base import SPACE_TOKEN, Sentence, Tokenizer

__all__ = ["SPACE_TOKEN", "Sentence", "Tokenizer", "canonical_name", "load_tokenizer"]

# The module and class of each. Only the one in use is imported, so that a query starts quickly.
_CLASSES = {
    "words": ("words", "Words"),
    "words-1": ("words_1", "Words1"),
    "whitespace": ("base", "Whitespace"),
    "chars": ("chars", "Chars"),
    "icu": ("icu", "Icu"),
    "jieba": ("jieba", "Jieba"),
    "hf": ("hugging_face", "HuggingFace"),
}
_PLAIN_NAMES = {*_CLASSES, "chars-1", "jieba-1"} - {"hf"}


def canonical_name(name: str) -> str:
    """Check a tokenizer's name. A file in it becomes absolute, so that the store works from any folder."""
    kind, _, model = name.partition(":")
    if kind.removesuffix(FIRST_EDITION) == "hf" and model:
        return f"{kind}:{Path(model).resolve()}" if Path(model).is_file() else name
    if name not in _PLAIN_NAMES:
        raise UsageError(f"there is no tokenizer {name!r}. Choose {', '.join(_CLASSES)}:NAME_OR_FILE")
    return name


def load_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer that `settings` name. Its own `settings` carry its fingerprint."""
    canonical_name(settings.tokenizer)
    module, name = _CLASSES["words-1" if settings.has("tokenizer", "words-1") else settings.tokenizer_kind]
    tokenizer: Tokenizer = getattr(import_module(f"{__name__}.{module}"), name)(settings)
    fingerprint = tokenizer.fingerprint()
    if settings.fingerprint not in ("", fingerprint):
        raise StoreError(
            f"the tokenizer {settings.tokenizer} has changed since the text was counted, so new text would not match. "
            f"Put back the earlier version of {tokenizer.depends_on}, or count the corpus into a new store"
        )
    tokenizer.settings = replace(settings, fingerprint=fingerprint)
    return tokenizer
