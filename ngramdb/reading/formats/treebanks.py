"""Take the sentences out of a treebank in CoNLL-U, which has a row for each word and a blank line after a sentence."""

import re
from collections.abc import Iterator, Sequence

import conllu
from conllu.exceptions import ParseException

from ngramdb.reading.fields import Record, locate_fields, locate_kept
from ngramdb.reading.files import MAX_RECORD, File

WORD_ROW = re.compile(r"\d+(?:[-.]\d+)?(?:\t[^\t\n]*){9}")
_TEXT_COMMENT = re.compile(r"#\s*text\s*=\s*(\S.*)")
NEW_DOCUMENT = re.compile(r"(?m)^#[ \t]*newdoc\b(?:[ \t_]*id[ \t]*=)?[ \t]*(.*)")
_COLUMNS = ["form", "lemma", "upos", "xpos"]  # those after the first that can be read as words
_STANDARD_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
TO_STANDARD_COLUMNS = "Save it as .conllu, with just the ten standard columns and no line `# global.columns`"
_MOST_ROWS = 100_000  # in one sentence


def treebank_text(file: File, field: str) -> Iterator[str]:
    return (text + "\n\n" for _, _, text in _sentences(file, field))


def treebank_records(file: File, field: str, keep: Sequence[str]) -> Iterator[Record]:
    """A record for each document, whose only other field is its `id`. A very long one goes on in the next."""
    locate_kept(file, keep, ["id"])
    start, name, texts, length = 0, None, list[str](), 0
    for line, new_name, text in _sentences(file, field):
        if texts and (new_name is not None or length + len(text) > MAX_RECORD):
            yield start, "\n\n".join(texts), (name or None,) * len(keep)
            texts, length = [], 0
        start, name, length = start if texts else line, name if new_name is None else new_name, length + len(text)
        texts.append(text)
    if texts:
        yield start, "\n\n".join(texts), (name or None,) * len(keep)


def _sentences(file: File, field: str) -> Iterator[tuple[int, str | None, str]]:
    """Each sentence's line, the id of the document that it starts if it starts one, and its text.

    That is a column's values if `field` names one, or else its `# text` comment, or else as its words spell it.
    """
    column = None if field in ("", "text") else 1 + locate_fields(file, [field], _COLUMNS)[0]
    text, document, rows, has_rows, has_text = "", None, list[str](), False, False
    for number, line in enumerate(_lines_and_a_blank(file._replace(has_single_breaks=True)), 1):
        if not line and rows:
            text = _values(rows, column) if column else text or _spelled(file, rows, number - len(rows))
            yield number - len(rows), document, text
            text, document, rows, has_rows, has_text = "", None, [], True, has_text or bool(text)
        elif line.startswith("# global.columns") and line.partition("=")[2].split() != _STANDARD_COLUMNS:
            raise file.error(f"this is CoNLL-U Plus. {TO_STANDARD_COLUMNS}", number)
        elif line.startswith("#") and not rows:
            text = comment[1] if (comment := _TEXT_COMMENT.match(line)) else text
            document = new[1] if (new := NEW_DOCUMENT.match(line)) else document
        elif line and not WORD_ROW.match(line):
            way_out = "Each has a number and nine more cells, with tabs between them and a blank line after a sentence"
            raise file.error(f"this is not a row of CoNLL-U. {way_out}", number)
        elif len(rows) == _MOST_ROWS:
            raise file.error(
                f"a sentence is over the limit of {_MOST_ROWS:,} rows. Put a blank line after each", number
            )
        elif line:
            rows.append(line)
    if has_rows and not has_text and column:
        raise file.error(f"its column {field} is empty. Choose another with --field")


def _values(rows: list[str], column: int) -> str:
    """A contraction's own row, and that of an implied word, are left out. So is an underscore that means no value."""
    words = (cells for row in rows if (cells := row.split("\t"))[0].isdecimal())
    return " ".join(cells[column] for cells in words if cells[column] != "_" or cells[1] == "_")


def _lines_and_a_blank(file: File) -> Iterator[str]:
    for line in file.lines():
        yield "" if line.isspace() else line.lstrip("\ufeff ")
    yield ""


def _spelled(file: File, rows: list[str], line: int) -> str:
    try:
        (words,) = conllu.parse("\n".join(rows), fields=conllu.parser.DEFAULT_FIELDS)
    except ParseException as error:
        raise file.error(f"broken CoNLL-U ({error}). Mend this sentence", line) from None
    pieces, covered = [], 0  # the last word that a row such as `1-2 don't` has spelled already
    for word in words:
        # A word's id is 3, a contraction's (3, "-", 4), and that of a word which is only implied (3, ".", 1).
        first, kind, last = word["id"] if isinstance(word["id"], tuple) else (word["id"], "", word["id"])
        if kind != "." and first > covered:
            pieces += [word["form"], "" if (word.get("misc") or {}).get("SpaceAfter") == "No" else " "]
            covered = last
    return "".join(pieces).rstrip()
