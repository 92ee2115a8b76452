"""Make any Python string safe to store, tokenize or print.

A string can hold half of a surrogate pair, which comes from an escape in JSON or from a file name that is not UTF-8.
UTF-8 has no way to write one, so SQLite and Arrow would refuse the whole string.
"""


def clean(text: str) -> str:
    """The text with a `?` in place of each surrogate."""
    return clean_utf8(text).decode()


def clean_utf8(text: str) -> bytes:
    """The cleaned text as UTF-8. This spares a caller that wants bytes from decoding and encoding them again."""
    return text.encode(errors="replace")
