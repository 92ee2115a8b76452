"""Take the sentences out of a treebank in CoNLL-U, which has a row for each word and a blank line after a sentence."""

import re
from collections.abc import Iterator

import conllu
from conllu.exceptions import ParseException

from ngramdb.reading.files import File

WORD_ROW = re.compile(r"\d+(?:[-.]\d+)?(?:\t[^\t\n]*){9}")
_TEXT_COMMENT = re.compile(r"#\s*text\s*=\s*(\S.*)")
_MOST_ROWS = 100_000  # in one sentence


def treebank_text(file: File) -> Iterator[str]:
    """A sentence is as its `# text` comment gives it, or else as its words spell it."""
    text = ""
    rows: list[str] = []
    for number, line in enumerate(_lines_and_a_blank(file), 1):
        if not line:
            if rows:
                yield (text or _spelled(file, rows, number - len(rows))) + "\n\n"
            text, rows = "", []
        elif line.startswith("#") and not rows:
            text = comment[1] if (comment := _TEXT_COMMENT.match(line)) else text
        elif not WORD_ROW.match(line):
            way_out = "Each has a number and nine more cells, with tabs between them and a blank line after a sentence"
            raise file.error(f"this is not a row of CoNLL-U. {way_out}", number)
        elif len(rows) < _MOST_ROWS:
            rows.append(line)
        else:
            raise file.error(
                f"a sentence is over the limit of {_MOST_ROWS:,} rows. Put a blank line after each", number
            )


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
