"""Check the sentences that a program hands over, as to `Database.add`."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ngramdb.errors import InputError
from ngramdb.tokens.tokenizers import Sentence

_ROWS = 4096  # taken from a column at a time


def checked_sentences(sentences: Iterable[Sentence]) -> Iterator[str | list[str]]:
    """Each sentence in order, as text or as a new list of its tokens. A bare string is one sentence.

    Tokens are copied as they come, since a caller may reuse one list for every sentence.
    """
    if isinstance(sentences, str):
        return iter([sentences])
    kind = type(sentences).__name__
    if is_table(sentences):
        raise InputError(f'this {kind} is a table, not sentences. Pass the column with the text, like frame["text"]')
    if isinstance(sentences, Mapping):
        raise InputError(
            f'this {kind} would give its keys as sentences. Pass the text itself, like data["text"] or data.values()'
        )
    if len(getattr(sentences, "description", None) or ()) > 1 and hasattr(sentences, "fetchone"):
        raise InputError("this cursor's rows have several columns. Select just the one with the text")
    if hasattr(type(sentences), "to_pylist"):  # an Arrow column, whose items are not Python's own
        column: Any = sentences
        sentences = (
            each for start in range(0, len(column), _ROWS) for each in column[start : start + _ROWS].to_pylist()
        )
    try:
        source = iter(sentences)
    except TypeError as error:
        way_out = "Pass the file's lines" if isinstance(sentences, os.PathLike) else "Pass a list of strings"
        raise InputError(f"this {kind} holds no sentences. {way_out}, or use `ingest` to count a file") from error
    return (sentence if isinstance(sentence, str) else _text_or_tokens(sentence) for sentence in source)


def _text_or_tokens(sentence: object) -> str | list[str]:
    if isinstance(sentence, list):  # the usual case is spared the slower checks
        return list(sentence)
    if isinstance(sentence, Sequence) and len(sentence) == 1 and not isinstance(sentence, bytes):  # a database's row
        sentence = sentence[0]
        if isinstance(sentence, str):
            return sentence
    if _is_null(sentence):
        return ""  # an empty sentence, so that results still line up with their rows
    if isinstance(sentence, Mapping) or is_table(sentence):
        raise InputError(
            f"a sentence must be text or a list of tokens, but this {type(sentence).__name__} has fields. "
            'Pass the field with the text, like (record["text"] for record in records)'
        )
    if not isinstance(sentence, Iterable):
        way_out = ". Use `ingest` to count files" if isinstance(sentence, os.PathLike) else ""
        raise InputError(f"a sentence must be text or a list of tokens, not {sentence!r}{way_out}")
    return list(sentence)


def _is_null(value: object) -> bool:
    """Whether this is None, or one of the two things that pandas has for it."""
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))


def is_table(value: object) -> bool:
    """Whether this is a table of pandas, Polars or Arrow. A loop over one gives its columns or their names.

    The class is asked, since a pandas Series has an attribute for each label of its index.
    """
    return hasattr(type(value), "columns")
