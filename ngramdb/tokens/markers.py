"""White space and the markers <s>, </s> and <unk>: the rules that hold under every tokenizer.

A tokenizer would split `<unk>` into `<`, `unk` and `>`. So `mark` first replaces each marker in the text by a *signal*:
one control character, which every tokenizer passes on as a token of its own. The text's own control characters become
spaces beforehand, so they cannot be mistaken for signals. The result is called *marked text*.
"""

import re
from functools import cache

from ngramdb.settings import END, START, UNKNOWN
from ngramdb.tokens.cleaning import clean_utf8

LINE_END = "\n"
UNKNOWN_SIGNAL = "\x01"
BOUNDARY_SIGNAL = "\x02"  # a sentence ends inside a line
SIGNAL_WORDS = {LINE_END: END, BOUNDARY_SIGNAL: END, UNKNOWN_SIGNAL: UNKNOWN}
MARKERS = (START, END, UNKNOWN)

# A separator is Unicode white space or a control character. The wide ones are those beyond ASCII.
# These two strings go between the brackets of a character class.
WIDE_SEPARATORS = r"\x80-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
SEPARATORS = rf"\x00-\x20\x7f{WIDE_SEPARATORS}"
SEPARATOR = re.compile(f"[{SEPARATORS}]")
WIDE_SEPARATOR = re.compile(f"[{WIDE_SEPARATORS}]")
WORD = re.compile(f"[^{SEPARATORS}]+")

_ASCII_CONTROLS = bytes([*range(0x20), 0x7F]).replace(LINE_END.encode(), b"")
_CONTROLS_TO_SPACES = bytes.maketrans(_ASCII_CONTROLS, b" " * len(_ASCII_CONTROLS))


def lines_of(text: str) -> list[str]:
    """LF, CRLF and CR each end a line, as they do in a file. `str.splitlines` would also cut at a form feed."""
    return text.replace("\r\n", LINE_END).replace("\r", LINE_END).split(LINE_END)


@cache
def _marker_rules(lowercase: bool) -> list[tuple[re.Pattern[str], str]]:
    """Patterns and their replacements, to apply in this order.

    Each pattern starts with a literal character, which lets the search skip ahead quickly. That is why the test for
    a separator before a marker comes after its `<`. Repeats are possessive (`*+`), so that none backtracks.
    """
    gap = f"[ {WIDE_SEPARATORS}]"  # any separator that is left inside a line
    boundary = "</?s>"
    starts_word = f"<(?<![^{SEPARATORS}]<)"  # a `<` with nothing attached before it
    ends_word = f"(?![^{SEPARATORS}])"
    rules = [
        # Markers at the start of a line are padding, even if they touch a word. The line break says the same.
        (rf"\n{gap}*+(?:{boundary}{gap}*+)++", LINE_END),
        # So are those at its end. The search starts again at each marker of a series that is not at the end, so
        # without a bound on the repeats it would take quadratic time.
        (rf"{boundary}(?:{gap}*+{boundary}){{0,16}}+{gap}*+(?=\n)", ""),
        # Inside a line a marker must stand alone, since `a<s>b` may be HTML. A series like `</s> <s>` is one boundary.
        (rf"{starts_word}/?s>{ends_word}(?:{gap}++{boundary}{ends_word})*+", BOUNDARY_SIGNAL),
        # The unknown word must stand alone too, wherever it is.
        (rf"{starts_word}unk>{ends_word}", UNKNOWN_SIGNAL),
    ]
    flags = re.IGNORECASE if lowercase else 0  # <S> would later become <s>, so it must count as a marker
    return [(re.compile(pattern, flags), signal) for pattern, signal in rules]


ANY_MARKER = re.compile(rb"<(?:/?s|unk)>", re.IGNORECASE)


def mark(text: str, lowercase: bool) -> bytes:
    r"""The marked text, as UTF-8. Only a newline shows the edge of a line: the two ends of `text` do not.

    >>> mark("\n<s> a <unk> </s> <s> b\tc </s>\n", lowercase=False)
    b'\na \x01 \x02 b c \n'
    """
    text = text.replace("\n\ufeff", "\n")  # files joined by `cat` keep their byte-order marks
    data = clean_utf8(text).translate(_CONTROLS_TO_SPACES)
    if not ANY_MARKER.search(data):  # most text has none, and one search is cheaper than four
        return data
    text = data.decode()
    for pattern, signal in _marker_rules(lowercase):
        text = pattern.sub(signal, text)
    return text.encode()
