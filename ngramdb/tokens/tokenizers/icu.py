"""The rules of `words`, but with ICU's dictionaries to find the words of Thai, Japanese, Chinese and the like.

ICU sees only runs of those scripts' letters. Its other rules change between versions, and no token depends on them.
"""

from functools import lru_cache

import regex

from ngramdb.errors import require
from ngramdb.settings import Settings
from ngramdb.tokens.tokenizers.words import Words

_LETTERS = r"[\p{Han}\p{Hiragana}\p{WB=Katakana}\p{Line_Break=Complex_Context}]"
_RUN = rf"[{_LETTERS}--\p{{M}}][{_LETTERS}\p{{M}}]*+"
_RUN_AS_TOKEN = regex.compile(rf"(?<![^ ]){_RUN}", regex.VERSION1)


class Icu(Words):
    piece_starts = (range(0x21),)
    safe_cut = r"(?<=[，。、！？])(?=\p{Lo})"
    depends_on = "icu4py"
    _unspaced_run = _RUN

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._breaker = require("icu4py.breakers", "icu").WordBreaker
        self._settled = lru_cache(2**16)(self._words)

    def _words(self, run: str) -> str:
        """ICU may cut a word further when it sees it alone, as in a query. So each is cut until it stays whole."""
        words = list(self._breaker(run, ""))
        return run if len(words) == 1 else " ".join(map(self._settled, words))

    def _split(self, text: str) -> str:
        return _RUN_AS_TOKEN.sub(lambda run: self._words(run[0]), super()._split(text))
