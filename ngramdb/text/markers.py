"""White space and the markers <s>, </s> and <unk>: the rules that hold under every tokenizer.

No token holds a control character, so marked text uses a few of them as signals.
"""

import re

from ngramdb.settings import END, START, UNKNOWN

LINE_END = "\n"
UNKNOWN_SIGNAL = "\x01"
BOUNDARY_SIGNAL = "\x02"  # a sentence ends inside a line
SIGNAL_WORDS = {LINE_END: END, BOUNDARY_SIGNAL: END, UNKNOWN_SIGNAL: UNKNOWN}
MARKERS = (START, END, UNKNOWN)

# Bodies of character classes: Unicode's White_Space and its control characters.
WIDE_SEPARATORS = r"\x80-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
SEPARATORS = rf"\x00-\x20\x7f{WIDE_SEPARATORS}"
SEPARATOR = re.compile(f"[{SEPARATORS}]")
WIDE_SEPARATOR = re.compile(f"[{WIDE_SEPARATORS}]")
WORD = re.compile(f"[^{SEPARATORS}]+")

_CONTROLS_TO_SPACES = bytes(32 if (byte < 32 and byte != 10) or byte == 127 else byte for byte in range(256))
_GAP = f"[ {WIDE_SEPARATORS}]"


def _marker_rules(flags: int) -> list[tuple[re.Pattern[str], str]]:
    # Each pattern starts with a literal, which lets the search skip ahead.
    alone, then_gap = f"<(?<![^{SEPARATORS}]<)", f"(?![^{SEPARATORS}])"
    rules = [
        (rf"\n{_GAP}*+(?:</?s>{_GAP}*+)++", LINE_END),  # at the start of a line
        (rf"</?s>(?:{_GAP}*+</?s>){{0,16}}+{_GAP}*+(?=\n)", ""),  # at its end
        (rf"{alone}/?s>{then_gap}(?:{_GAP}++</?s>{then_gap})*+", BOUNDARY_SIGNAL),
        (rf"{alone}unk>{then_gap}", UNKNOWN_SIGNAL),
    ]
    return [(re.compile(pattern, flags), signal) for pattern, signal in rules]


# Lower-casing would turn <S> into a marker, so there it is one already.
_RULES = {False: _marker_rules(0), True: _marker_rules(re.IGNORECASE)}
_ANY_MARKER = re.compile(rb"<(?:/?s|unk)>", re.IGNORECASE)


def mark(text: str, lowercase: bool) -> bytes:
    """UTF-8 in which ASCII controls are spaces and markers are signals. A line's start counts only after a newline."""
    # Files joined by `cat` keep their byte-order marks. Half a surrogate pair, as JSON can hold, becomes "?".
    data = text.replace("\n\ufeff", "\n").encode(errors="replace").translate(_CONTROLS_TO_SPACES)
    if not _ANY_MARKER.search(data):
        return data
    text = data.decode()
    for pattern, signal in _RULES[lowercase]:
        text = pattern.sub(signal, text)
    return text.encode()
