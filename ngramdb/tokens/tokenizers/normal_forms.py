"""Give one spelling to words that are only written differently. Each function leaves its own result unchanged."""

import re
import unicodedata
from functools import cache, partial
from itertools import groupby

import regex


def composed(text: str) -> str:
    """The text in Unicode's form NFC, in which a letter and its accent are one code point."""
    if unicodedata.is_normalized("NFC", text):
        return text
    # Python takes quadratic time to put a run of combining marks in order, so long runs are sorted beforehand.
    return unicodedata.normalize("NFC", regex.sub(r"\p{M}{32,}", _in_canonical_order, text))


def _in_canonical_order(run: regex.Match[str]) -> str:
    marks = "".join(map(partial(unicodedata.normalize, "NFD"), run[0]))
    groups = groupby(marks, lambda mark: unicodedata.combining(mark) > 0)  # no mark may move past one of class 0
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def lowercased(text: str) -> str:
    """The composed text in lower case. Python would turn the Turkish İ into an i with a second dot."""
    return composed(re.sub("i\u0307+", "i", composed(text).lower()))


# Blocks in which letters and digits are other shapes of ordinary ones. Unicode's form NFKC would go further, and change
# meaning: it turns x² into x2, and Chinese commas into Latin ones.
_SHAPED = (
    "\u00b5\u0132\u0133\u013f\u0140\u0149\u017f\u01c4-\u01cc\u01f1-\u01f3"  # µ, the long s, and pairs such as ĳ
    "\u03d0-\u03d6\u03f0-\u03f5\u03f9"  # Greek letters as symbols
    "\u2102\u210a-\u2113\u2115\u2119-\u211d\u2124\u2128\u212c-\u2138\u213c-\u213f\u2145-\u2149"  # ℝ, ℓ
    "\u2160-\u217f"  # Roman numerals
    "\u2e9f\u2ef3\u2f00-\u2fd5"  # radicals, which PDF files give in place of the Han characters that look the same
    "\ufb00-\ufdfb\ufe70-\ufefc"  # ligatures such as ﬁ, and the joined forms of Arabic letters
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"  # wide digits and letters, and narrow katakana
    "\U0001d400-\U0001d7ff"  # bold, italic and other mathematical alphabets
)
_SHAPE = re.compile(f"[{_SHAPED}]")


@cache
def _ordinary(character: str) -> str:
    ordinary = unicodedata.normalize("NFKC", character)
    return character if " " in ordinary else ordinary  # a few Arabic ligatures are whole phrases


# The first line finds a candidate quickly. The others say which to keep.
_IDLE = regex.compile(
    r"""[\p{Default_Ignorable_Code_Point}\u0640\u07fa\u1806\u180a]  # invisible, or a stroke that stretches a word
        (?<! [\ufe0e\ufe0f\U000e0020-\U000e007f]                    # part of an emoji
           | [\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff] \u200b       # what parts words in Thai, Lao, Burmese and Khmer
           | [\u200c\u200d] )                                       # a joiner""",
    regex.VERBOSE,
)
# Joiners are part of the spelling in Persian and Indic words, and in emoji. Up to Armenian, they only steer ligatures.
_IDLE_JOINERS = re.compile("[\u200c\u200d](?<=[A-\u058f].)[\u200c\u200d]*")
# Between letters these are apostrophes. Anywhere else they may be quotation marks.
_APOSTROPHE = regex.compile(r"[’‘ʼ＇´](?<=[\p{WB=ALetter}\p{WB=HL}\p{M}\d].)(?=[\p{WB=ALetter}\p{WB=HL}\d])")
_WIDE_DECIMAL_POINT = re.compile(r"．(?<=\d.)(?=\d)")


def plain(text: str) -> str:
    """The text without its typography: `ﬁsh` becomes `fish`, `don’t` becomes `don't`, and soft hyphens go."""
    if text.isascii():
        return text
    text = _SHAPE.sub(lambda shape: _ordinary(shape[0]), text)
    text = _IDLE_JOINERS.sub("", composed(_IDLE.sub("", text)))
    text = _WIDE_DECIMAL_POINT.sub(".", _APOSTROPHE.sub("'", text))
    return text.replace("\u2010", "-").replace("\u2011", "-")
