"""Check the sentences that a program hands over, as to `Database.add`."""

import os
from collections.abc import Iterable, Iterator, Mapping

from ngramdb.errors import InputError
from ngramdb.tokens.tokenizers import Sentence


def checked_sentences(sentences: Iterable[Sentence]) -> Iterator[str | list[str]]:
    """Each sentence in order, as text or as a new list of its tokens. A bare string is one sentence.

    Tokens are copied as they come, since a caller may reuse one list for every sentence.
    """
    if isinstance(sentences, str):
        return iter([sentences])
    kind = type(sentences).__name__
    if _is_table(sentences):
        raise InputError(f'this {kind} is a table, not sentences. Pass the column with the text, like frame["text"]')
    if isinstance(sentences, Mapping):
        raise InputError(
            f'this {kind} would give its keys as sentences. Pass the text itself, like data["text"] or data.values()'
        )
    try:
        source = iter(sentences)
    except TypeError as error:
        way_out = "Pass the file's lines" if isinstance(sentences, os.PathLike) else "Pass a list of strings"
        raise InputError(f"this {kind} holds no sentences. {way_out}, or use `ingest` to count a file") from error
    return (sentence if isinstance(sentence, str) else _token_list(sentence) for sentence in source)


def _token_list(sentence: object) -> list[str]:
    if isinstance(sentence, list):  # the usual case is spared the slower checks
        return list(sentence)
    if isinstance(sentence, Mapping) or _is_table(sentence):
        raise InputError(
            f"a sentence must be text or a list of tokens, but this {type(sentence).__name__} has fields. "
            'Pass the field with the text, like (record["text"] for record in records)'
        )
    if not isinstance(sentence, Iterable):
        way_out = ". Use `ingest` to count files" if isinstance(sentence, os.PathLike) else ""
        raise InputError(f"a sentence must be text or a list of tokens, not {sentence!r}{way_out}")
    return list(sentence)


def _is_table(value: object) -> bool:
    """Whether this is a table of pandas, Polars or Arrow. A loop over one gives its columns or their names.

    The class is asked, since a pandas Series has an attribute for each label of its index.
    """
    return hasattr(type(value), "columns")
