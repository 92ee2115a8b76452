"""Tell a file's kind by its first bytes."""

import re
from typing import NamedTuple

from ngramdb.settings import FROZEN_MAGIC, KENLM_MAGIC

_SAVE_AS_TEXT = "Save it as plain text, or leave it out"
_SAVE_AS_OFFICE = "Save it as .docx, .xlsx or .pdf, with no password, or leave it out"
_GIVE_ITS_TEXT = "Give the text that it was made from"


class Signature(NamedTuple):
    pattern: bytes
    kind: str = ""  # in words, if it is neither text nor compressed text
    way_out: str = ""
    is_export: bool = False  # such a file is left out if it only lies in a folder
    is_never_read: bool = False  # any other may have been counted as plain text, and must be read again to be removed
    formats: tuple[str, ...] = ()  # that start so


SIGNATURES = {
    "gz": Signature(rb"\x1f\x8b"),
    "bz2": Signature(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"),  # text can start with BZh, so a block's mark counts too
    "xz": Signature(rb"\xfd7zXZ\x00"),
    "zst": Signature(rb"\x28\xb5\x2f\xfd"),
    "pdf": Signature(rb"%PDF-", "a PDF", "Give --format pdf", is_never_read=True, formats=("pdf",)),
    "doc": Signature(rb"\xd0\xcf\x11\xe0", "an old or encrypted Office document", _SAVE_AS_OFFICE, is_never_read=True),
    "sqlite": Signature(rb"SQLite format 3\0", "an SQLite database", _SAVE_AS_TEXT, is_never_read=True),
    "zip": Signature(
        rb"PK\x03\x04",
        "a zip archive",
        "First unzip it, and give its files. If it is one document, give --format docx, epub or xlsx",
        is_never_read=True,
        formats=("docx", "epub", "xlsx"),
    ),
    "tar": Signature(
        rb".{257}ustar(?:\x0000|  \x00)|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07",
        "a tar archive or the like",
        "Unpack it, and give the folder",
    ),
    "parquet": Signature(rb"PAR1\x15", "a Parquet file", "Give --format parquet", formats=("parquet",)),
    "arrow": Signature(rb"ARROW1\0\0", "an Arrow file", "Give --format arrow", formats=("arrow",)),
    "rtf": Signature(rb"\{\\rtf1", "an RTF document", f"{_SAVE_AS_TEXT}. If it is plain text, give --format text"),
    "lfs": Signature(
        rb"version https://git-lfs\.github\.com/spec/v1",
        "only Git LFS's pointer to the file",
        "Fetch the file itself with `git lfs pull`",
    ),
    "frozen": Signature(re.escape(FROZEN_MAGIC), "a frozen model", _GIVE_ITS_TEXT, is_export=True),
    "kenlm": Signature(re.escape(KENLM_MAGIC), "a KenLM model", _GIVE_ITS_TEXT, is_export=True),
}
_ANY = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), each.pattern) for name, each in SIGNATURES.items()), re.DOTALL
)

_ZIPPED_DOCUMENTS = (".pptx", ".odt", ".ods", ".odp")
_PARQUET_SUMMARIES = ("_metadata", "_common_metadata")  # which Dask and Spark write beside a table's parts


def signature_name(first_bytes: bytes) -> str | None:
    return match.lastgroup if (match := _ANY.match(first_bytes)) else None


def described(name: str, file_name: str, suffix: str) -> Signature:
    """The signature of that name, made more exact by the file's own name."""
    if name == "zip" and suffix in _ZIPPED_DOCUMENTS:
        return SIGNATURES[name]._replace(kind=f"a {suffix} document", way_out=_SAVE_AS_OFFICE)
    if name == "parquet" and file_name in _PARQUET_SUMMARIES:
        return Signature(b"", "a summary of Parquet files", "Give the files beside it", is_export=True)
    return SIGNATURES[name]
