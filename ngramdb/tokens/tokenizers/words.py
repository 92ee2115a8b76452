"""The default tokenizer: words, numbers, links and punctuation, in any script.

`WB` in a pattern is the property Word_Break, from Unicode's rules for finding words (UAX 29). Its class ALetter has
the letters of the scripts that put spaces between words.
"""

from functools import cached_property

import regex

from ngramdb.tokens.tokenizers.base import Tokenizer
from ngramdb.tokens.tokenizers.normal_forms import plain

_UNSPACED = r"\p{Han}\p{Yi}\p{Javanese}\p{Balinese}"  # these have no spaces either, though ALetter has some of them
_LETTER = rf"[[\p{{WB=ALetter}}\p{{WB=HL}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"  # or digit, or combining mark
_EXTENSION = r"[\p{M}\p{Emoji_Modifier}\U000E0020-\U000E007F]"
_IN_ADDRESS = r"\p{WB=ALetter}\d"
_IN_LINK = rf"{_IN_ADDRESS}\p{{WB=HL}}\p{{M}}/#@$%&+=~_\-"

_LINK = rf"""
    (?: [a-zA-Z][a-zA-Z\d+]{{1,15}}+:// | [wW]{{3}}\. )
    (?: (?: [.,;:!?'*] | \[[a-z\d:]*+\] )*+                 # these belong to a link only if more of it follows
        (?: [{_IN_LINK}]++ | \([{_IN_LINK}.,']*+\) )        # and round brackets only in pairs
    )++"""
# The repeats are bounded, or a long text that only starts like an address would take quadratic time.
_EMAIL = rf"""
    [{_IN_ADDRESS}]++ (?: [._%+'\-] [{_IN_ADDRESS}]++ ){{0,8}}+
    @ (?: [{_IN_ADDRESS}\-]++ \. ){{1,8}} \p{{Cased}}++"""

# Dotted initials (U.S., e.g., Ph.D., U.S.A), or else plain letters.
_PART = rf"(?: \p{{Cased}}{{1,2}}+ \. (?: \p{{Cased}} \. )++ (?: \p{{Cased}} (?!\p{{Cased}}) )? | {_LETTER}++ )"
_WORD = rf"""
    (?: [\#@] (?<![\p{{Cased}}\d].) _*+ (?=[0-9]*+ (?=\p{{L}}) {_LETTER}) )?    # #tea and @pat, but not #1
    {_PART}
    (?: (?: ['\-\u05be] | _++                               # it's, well-known, the Hebrew hyphen, snake_case
          | [.,\u066b\u066c] (?<=\d.) (?=\d)                # 3.14, 1,000, and the same in Arabic
          | [·\u055f\u05f4\u2027]                           # col·lecció; Armenian and Hebrew abbreviations
          | " (?<=\p{{WB=HL}}.) (?=\p{{WB=HL}})             # a Hebrew abbreviation, as it is usually typed
          | : (?=\p{{Ll}}{{1,3}}+ (?![.:+_\-]?[\p{{Cased}}\d@/]))   # a Finnish or Swedish ending, as in EU:ssa
          | [\u200c\u200d]++                                # Persian and Indic joiners
        ) {_PART}
    )*+"""

# A letter that is a token by itself. Complex_Context is Unicode's name for Thai, Lao, Khmer, Burmese and their kin.
_ALONE = rf"[\p{{Lo}}&&[{_UNSPACED}\p{{Hiragana}}\p{{Line_Break=Complex_Context}}]]"


class Words(Tokenizer):
    piece_starts: tuple[range, ...] = (range(0x21), range(0xE4, 0xEA))  # E4 to E9 start U+4000 to U+9FFF: mostly Han
    # A cut after `>` could make a marker seem to stand alone.
    safe_cut = rf"(?<=[^>\s\p{{Cc}}])(?={_ALONE})|(?<={_ALONE})(?=[a-zA-Z0-9])"
    parts_punctuation = drops_escape_codes = True
    depends_on = "ngramdb and regex"

    _unspaced_run = r"\p{WB=Katakana} [\p{WB=Katakana}\p{M}]*+"
    """Which letters of the scripts without spaces stay together. Any others go one at a time."""

    # A case of each rule. Dictionaries change, so it has only the plainest words of the scripts without spaces.
    _probe = (
        "It’s a well‑known 'Fact': Émile paid $3.14, e.g. x_1 _so_ ﬁne ＴＥＡ x² Gar\u00adten col·lecció EU:n Привет "
        '(https://example.org/a?b=1). pat@example.org #tea @pat 👍🏽 كتـاب צה"ל हिन्दी 我们， แมวกิน コーヒーを '
        "\x1b[1mbo\x1b[0mld Auf\u200cla\u200bge ‘３．１’"
    )

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        return regex.compile(
            rf"""
              [\0-\2\n]                                             # a signal
            | [\p{{Cased}}0-9]++ (?=[,.]?[\0\ ])                    # the common case, early for speed
            | (?=[^\ ]) (?: {_LINK} | {_EMAIL} | {_WORD} | {self._unspaced_run}
                | \p{{Regional_Indicator}}{{2}}                     # a flag
                | \P{{Cf}} {_EXTENSION}*+                           # any other visible character, or an emoji
                  (?: \u200d \p{{Extended_Pictographic}} {_EXTENSION}*+ )*+ )
            """,
            regex.VERBOSE | regex.VERSION1,
        )

    def _normal_form(self, text: str) -> str:
        return super()._normal_form(plain(text))

    def _split(self, text: str) -> str:
        return " ".join(self._pattern.findall(text, concurrent=False))

    def normalize(self, tokens: str) -> str:
        normal = self._normal_form(tokens)
        if "  " not in f" {normal} ":
            return normal
        # A token that is all typography, such as a lone soft hyphen, stays as it is.
        return " ".join(new or old for new, old in zip(normal.split(" "), tokens.split(" ")))

    def normalize_part(self, part: str) -> str:
        # The letter that would show this to be an apostrophe may be in the rest of the token.
        return super().normalize_part(part if part == "’" else part.replace("’", "'"))
