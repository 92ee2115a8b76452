"""`words` as it was in release 0.1.0. The stores that were counted by these rules need them, so they never change."""

import regex

from ngramdb.tokens.tokenizers.base import BETWEEN_HAN, Tokenizer

_LETTER = r"[[\p{L}\p{N}\p{M}_]--\p{Han}]"
_EXTENSION = r"[\p{M}\p{Emoji_Modifier}\U000E0020-\U000E007F]"
_TOKEN = regex.compile(
    rf"""
      [a-zA-Z]++(?=[\0\ ])                                  # the common case, first for speed
    | [\0-\2\n]                                             # a signal
    | {_LETTER}++ (?:
          (?: ['’\-\u2010\u2011]                            # it's, well-known
            | (?<=\d)[.,](?=\d)                             # 3.14, 1,000
            | [\u00ad\u200c\u200d]                          # soft hyphens; Persian and Indic joiners
          ) {_LETTER}++ )*+
    | \p{{Regional_Indicator}}{{2}}                         # a flag
    | [^\ \p{{Cf}}] {_EXTENSION}*+                          # a Han character, mark or emoji; nothing invisible
      (?: \u200d \p{{Extended_Pictographic}} {_EXTENSION}*+ )*+
    """,
    regex.VERBOSE | regex.VERSION1,
)


class Words1(Tokenizer):
    piece_starts = (range(0x21), range(0xE4, 0xEA))  # E4 to E9 start U+4000 to U+9FFF, which is mostly Han
    parts_punctuation = True
    safe_cut = BETWEEN_HAN
    depends_on = "regex"

    def _split(self, text: str) -> str:
        return " ".join(_TOKEN.findall(text, concurrent=False))
