"""Refuse a file whose start shows that it is not the plain text that its name suggests.

Each test is narrow, since a false alarm on ordinary text would be a fault too.
"""

import codecs
import re
from collections import Counter
from collections.abc import Sequence

from ngramdb.errors import NotTextError
from ngramdb.reading.files import CONTROL, File, check_encoding, format_suffix
from ngramdb.reading.formats.json_records import has_object_on_each_line, starts_as_json
from ngramdb.reading.formats.subtitles import TIMES
from ngramdb.reading.formats.treebanks import TO_STANDARD_COLUMNS, WORD_ROW
from ngramdb.reading.formats.xml import PROLOG

_EXPORT_COLUMNS = ["order", "context", "word", "count"]
_OTHER_BYTES = bytes(code for code in range(256) if not CONTROL.match(chr(code)))  # all but the control bytes
# Compressed data has all 22 kinds of control byte, and they make up a twelfth of it.
_MOST_KINDS_IN_TEXT, _MOST_SHARE_IN_TEXT = 7, 0.02
_AS_TEXT = "If it is plain text after all, give --format text"

_WIKIEXTRACTOR = "Run `wikiextractor --json` on the dump, and give its files with --format jsonl"
_AS_SRT = "Convert it to SRT, as by `ffmpeg -i FILE a.srt`"
_AS_SENTENCES = "Write each sentence's words on one line, without the other columns"
_XML_DECLARATION = r"\s*<\?xml\s"
_TOKEN_A_LINE = r"(?:<[^<>\n]+>\n+)++(?:(?:[^\s<][^\t\n]*+\t[^\n]++|<[^<>\n]+>)\n+){2}(?<!>\n)"

# What a file is, the way out, and a pattern for how it starts. They are compiled at first use.
_SIGNS = [
    ("HTML", "Give --format html", r"(?is)\s*+(?><!--.*?-->\s*)*+<(!doctype\s+html|html)[\s>]"),
    ("XML", "Give --format xml", _XML_DECLARATION),
    ("WebVTT subtitles", "Give --format vtt", r"WEBVTT([ \t].*)?\n"),
    ("SRT subtitles", "Give --format srt", rf"\s*+\d+ *\n{TIMES.pattern}"),
    ("SubStation subtitles", _AS_SRT, r"\s*\[Script Info\]\s*\n"),
    ("SubViewer subtitles", _AS_SRT, r"\s*\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+ *\n"),
    ("CoNLL-U Plus", TO_STANDARD_COLUMNS, r"# global\.columns ?="),
    ("CoNLL-U", "Give --format conllu", rf"\s*+(#.*\n)*+(?=1[-\t])(?=.*\t_[\t\n]){WORD_ROW.pattern}\n"),
    ("a token a line, with its tags", _AS_SENTENCES, r"\s*-DOCSTART-\s"),
    ("a token a line, with its tags", _AS_SENTENCES, rf"\s*{_TOKEN_A_LINE}"),
    ("a web archive", "Take out its pages or their text, as with warcio", r"\s*WARC/\d\.\d+\n+WARC-"),
    ("a mailbox", "Take out the messages' bodies, as with Python's `mailbox`", r"From \S+ .*\d:\d\d.*\n[\w-]+: "),
    ("wikiextractor's output", _WIKIEXTRACTOR, r'\s*<doc id="[^"\n]*" [^<>\n]*title="'),
    ("a CHAT transcript", "Take out the utterances with CLAN's `flo`, or pylangacq", r"@(UTF8|Begin)\n@"),
    ("a Praat TextGrid", "Save the tier's labels as text, as with praatio", r'File type = "ooTextFile'),
]
# The same for XML whose text lies among other data, by the name of its root.
_XML_SIGNS = [
    (
        "a MediaWiki dump",
        f"{_WIKIEXTRACTOR}. For the pages with their wiki markup, give --format xml --field text",
        "mediawiki",
    ),
    ("ALTO, from OCR", "Convert it to text, as by `ocr-transform alto text`", "alto"),
    ("PAGE, from OCR", "Convert it to text, as by `ocr-transform page text`", "PcGts"),
    ("a translation memory", "Split it by language, or count them all with --format xml --field seg", "tmx"),
    ("a TalkBank transcript", "Take out the utterances with CLAN's `flo`, or pylangacq, from the .cha file", "CHAT"),
    ("an ELAN annotation", "Export a tier, or give --format xml --field ANNOTATION_VALUE", "ANNOTATION_DOCUMENT"),
]
_TAG = re.compile(r"<[^<>]*+(?:>|\Z)")
_ATTRIBUTE = re.compile(r"""\s(?!xmlns)([\w:.-]++)\s*=\s*("[^"]*+"|'[^']*+')""")
_ARPA_HEADER = re.compile(r"^\\data\\\s+ngram +1 *= *\d", re.MULTILINE)
_ARPA_LINE = re.compile(r"\s*(\\end\\|\\\d+-grams:|ngram +\d|-?(\d[\d.e+-]*|inf)\s)")
_COUNTS_ROW = re.compile(
    r"""
      [^\t]+ (\t\d+(,\d+,\d+)?)+ \s*   # an n-gram and then figures, as SRILM, Web 1T and Google Books have them
    | (?=[ \d]{7}[ ]\S) [ ]*\d+[ ].+   # a count in seven places and then an n-gram, as `uniq -c` writes them
    """,
    re.VERBOSE,
)
_NUMBERED_ROW = re.compile(r" *\d+\t")
_TAGGED_TOKEN = re.compile(r"\S+([ \t]\S+){0,9}[ \t](O|[BIESLU]-[A-Za-z_-]+)\s*")  # as in CoNLL-2003
_UTTERANCE_ID = re.compile(
    r"""
    (?! \D{0,5} (19|20)\d\d (\d{4} | [-_](W?\d\d?|[A-Za-z]{3})(?![^\W_T])) )   # no date,
    (?! \d\d?[-_](\d\d?|[A-Za-z]{3})[-_](\d\d|(19|20)\d\d)(?!\d) | \d+-\d+\s )  # no range,
    (?! [\da-f]+\s | \S+\s+\d+:\d\d )                                           # no hash, and no start of a log's line
    ( [A-Za-z\d]+([-_][A-Za-z\d]+(\.\d+)?)+ | [A-Za-z]+\d[A-Za-z\d]{4,} | utt\d+ ) (?: \s+[^\W\d_] | \s+[\[<'] | \s*$ )
    """,
    re.VERBOSE,
)
_MOST_BYTES_FOR_A_WORD = 100  # in XML whose text is between its tags
_FEWEST_ROWS = 2  # one line that looks like a row proves nothing


def refuse_binary_data(file: File, start: bytes) -> None:
    """Refuse an image, a sound or the like. An encoding such as Latin-1 would make words of any bytes."""
    is_wide = check_encoding(file.encoding).startswith(("utf-16", "utf-32"))  # such text can have any bytes
    if is_wide or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    controls = start.translate(None, _OTHER_BYTES)
    has_many = len(controls) > _MOST_SHARE_IN_TEXT * len(start) and len(set(controls)) > _MOST_KINDS_IN_TEXT
    if has_many and not is_utf8(start):
        raise file.error(
            "this is an image or other binary data, not text. Leave it out, as with --exclude '*.png'. "
            "If it is UTF-16 with no byte-order mark, add --encoding utf-16-le (or utf-16-be)"
        )


def is_utf8(start: bytes) -> bool:
    return "\ufffd" not in start.decode(errors="replace").rstrip("\ufffd")  # the last character may be cut in two


def refuse_export(file: File, columns: Sequence[str], field: str) -> None:
    """Refuse a table of counts, unless one of its columns was asked for."""
    if list(columns) == _EXPORT_COLUMNS and field.casefold() not in _EXPORT_COLUMNS:
        raise _not_text(file, "a file of counts", "Add it to a store with `ngramdb import`")


def refuse_other_formats(file: File, start: str) -> None:
    """`start` is the text at the start of a file whose name tells no format."""
    if _ARPA_HEADER.search(start) and _ARPA_LINE.match(_rows(start)[-1]):
        raise _not_text(file, "an ARPA model", f"Give the text that it was made from. {_AS_TEXT}")
    if starts_as_json(start):
        kind, format = ("JSON Lines", "jsonl") if has_object_on_each_line(start) else ("JSON", "json")
        raise file.error(f"this looks like {kind}. Give --format {format}, and perhaps --field. {_AS_TEXT}")
    refuse_by_root(file, start)
    if re.match(_XML_DECLARATION, start):
        refuse_xml_without_text(file, start)
    for kind, way_out, opening in _SIGNS:
        if re.match(opening, start):
            raise file.error(f"this looks like {kind}. {way_out}. {_AS_TEXT}")


def refuse_by_root(file: File, start: str) -> None:
    """Refuse the kinds of XML whose text lies among other data."""
    root = re.match(rf"{PROLOG}([\w.-]+)(?:\s+[\w:.-]+\s*=|>\s*<)", start)
    for kind, way_out, name in _XML_SIGNS:
        if root and root[1] == name:
            raise file.error(f"this is {kind}. {way_out}")


def refuse_xml_without_text(file: File, start: str) -> None:
    """Refuse XML that has no running text between its tags."""
    all_the_same = "To count all that is between its tags, give --format xml"
    text = _TAG.sub("", start)
    rows = [row.strip() for row in _rows(text)]
    if len(rows) >= _FEWEST_ROWS and all(re.fullmatch(r"\S+(\t\S+)+", row) for row in rows):
        raise file.error(f"it has a token a line, with its tags. {_AS_SENTENCES}, as `cwb-decode` can. {all_the_same}")
    if len(text.split()) * _MOST_BYTES_FOR_A_WORD >= len(start):
        return
    sizes = Counter[str]()
    for tag in (tag for tag in _TAG.findall(start) if tag[1:2] not in "?!"):
        for attribute, value in _ATTRIBUTE.findall(tag):
            is_text = not rows or value.count(" ") > 3
            sizes[f"{tag[1:].split()[0]}@{attribute}"] += len(value) * (1 + value.count(" ")) * is_text
    if sizes.total() > len(text.strip()) * 10:
        ((field, _),) = sizes.most_common(1)
        raise file.error(f"its text lies in attributes. Name one, as in --format xml --field {field}. {all_the_same}")


def refuse_rows(file: File, start: str) -> None:
    """Refuse a table that has no header, whose numbers would be counted as words."""
    rows = _rows(start)
    if rows:
        refuse_export(file, rows[0].split(","), "")
    is_table = len(rows) >= _FEWEST_ROWS
    if (rows and format_suffix(file.name) == ".counts") or (is_table and all(map(_COUNTS_ROW.fullmatch, rows))):
        way_out = "Add it to a store with `ngramdb import`. If it is text with a figure beside it, give --column"
        raise _not_text(file, "a file of counts", f"{way_out}. {_AS_TEXT}")
    if is_table and all(map(_TAGGED_TOKEN.fullmatch, rows)) and any(re.search(r"\s[BI]-\S+$", row) for row in rows):
        raise file.error(f"this looks like a token a line, with its tags. {_AS_SENTENCES}. {_AS_TEXT}")
    if _start_with_ids(rows):
        raise file.error(f"each line seems to start with the id of an utterance. Give --format kaldi. {_AS_TEXT}")
    if is_table and all(map(_NUMBERED_ROW.match, rows)):
        raise file.error(
            f"each line starts with a number and a tab. Say which column holds the text, as in --column 2. {_AS_TEXT}"
        )


def _start_with_ids(rows: list[str]) -> bool:
    """Ids differ and hold digits. A few lines could start with words like `COVID-19`, but those have no leading 0."""
    if not all(re.match(r"\S*\d", row) for row in rows):
        return False
    ids = [row.split()[0] for row in rows]
    is_numbered = len(ids) > 9 or any(re.search(r"(?<!\d)0\d\d|^utt|[-_]utt", each) for each in ids)
    with_words = [row for row in rows if _UTTERANCE_ID.match(row) and row.split()[1:]]
    return is_numbered and len(set(ids)) == len(ids) and len(with_words) >= 0.6 * len(rows)


def _rows(start: str) -> list[str]:
    """The lines that are not blank. The last may be cut short, so it is left out if there are enough without it."""
    *finished, last = start.split("\n")
    rows = [line for line in finished if line.strip()]
    return [*rows, last] if len(rows) < _FEWEST_ROWS and last.strip() else rows


def _not_text(file: File, kind: str, way_out: str) -> NotTextError:
    return NotTextError(f"{file.label}: this is {kind}, not text. {way_out}", kind)
