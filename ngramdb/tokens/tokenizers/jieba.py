"""Chinese words, by the `rjieba` library."""

import re

from ngramdb.errors import require
from ngramdb.settings import Settings
from ngramdb.tokens.tokenizers.base import BETWEEN_CLAUSES, Tokenizer

# Versions of rjieba agree on Chinese, but not on the Latin letters and digits among it. So its cuts in those are undone
# and made again here, and an upgrade changes no token. The few such words that are in its dictionary are left alone.
_RARE_HAN = "\u3400-\u4dbf\u9fd6-\u9fff\U00020000-\U0002a6df\U0002a700-\U0002ebef"  # rjieba takes these for symbols
_LATIN_TOKEN = rf"(?!(?:AT&T|[Cc]\+\+|[Cc]#)(?![^ ]))[a-zA-Z0-9{_RARE_HAN}+#&._%-]++(?![^ ])"
_LATIN_TOKENS = re.compile(rf"(?<![^ ]){_LATIN_TOKEN}(?: {_LATIN_TOKEN})*+")
_LATIN_WORD = re.compile(r"([a-zA-Z0-9]+(?:[._-][a-zA-Z0-9]+)*%?)")  # as in rjieba 0.2.2
_EARLIER_LATIN_WORD = re.compile(r"([a-zA-Z0-9]+(?:.[0-9]+)?%?)")  # as in 0.2.0 and 0.2.1
_EARLIER_FINGERPRINTS = ("facbfa73bf7fe455", "42887e05a57763f9")  # of stores made with those: case kept, and lowercase


class Jieba(Tokenizer):
    piece_starts = ()
    parts_punctuation = True
    safe_cut = BETWEEN_CLAUSES
    depends_on = "rjieba"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._cut = require("rjieba", "jieba").cut
        self._latin_word = _EARLIER_LATIN_WORD if settings.fingerprint in _EARLIER_FINGERPRINTS else _LATIN_WORD

    def _split(self, text: str) -> str:
        """A space in the text is a token to rjieba. So just one space stands between tokens that touched."""
        spaced = " ".join([" ".join(self._cut(line)) for line in text.splitlines(keepends=True)])
        return _LATIN_TOKENS.sub(lambda run: " ".join(self._latin_word.split(run[0].replace(" ", ""))), spaced)
