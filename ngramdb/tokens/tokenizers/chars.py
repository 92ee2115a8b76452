"""Each code point is a token, and so is the space between two words."""

import re
from collections.abc import Iterable

from ngramdb.settings import Settings
from ngramdb.tokens.markers import BOUNDARY_SIGNAL, LINE_END, SEPARATORS
from ngramdb.tokens.tokenizers.base import SPACE_TOKEN, Tokenizer

_EDGE_SPACE = re.compile(f" ?([{LINE_END}{BOUNDARY_SIGNAL}]) ?")  # a space at a sentence's edge is no token

# A line may be cut between any two characters, except where one depends on the other.
_NOT_AT_SPACE = f"(?<=[^{SEPARATORS}])(?=[^{SEPARATORS}])"
_NOT_IN_MARKER = "(?<![<>])(?![<>])(?i:(?!(?<=/)s|(?<=u)n|(?<=n)k))"
_NOT_IN_LETTER = r"(?![\p{M}\u1160-\u11ff])"  # accents and the parts of a Hangul syllable join what is before them
_NOT_NEAR_SIGMA = r"(?<![Σ\p{Case_Ignorable}])(?![Σ\p{Case_Ignorable}])"  # its small form depends on its neighbours


class Chars(Tokenizer):
    splits_words = True
    piece_starts = ()

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.safe_cut = _NOT_AT_SPACE + _NOT_IN_MARKER + _NOT_IN_LETTER + _NOT_NEAR_SIGMA * settings.lowercase

    def _split(self, text: str) -> str:
        text = _EDGE_SPACE.sub(r"\1", re.sub("  +", " ", text))
        return " ".join(text.replace(" ", SPACE_TOKEN))

    def detokenize(self, tokens: Iterable[str]) -> str:
        return "".join(tokens).replace(SPACE_TOKEN, " ")

    def spelling(self, token: str) -> str:
        return token.replace(SPACE_TOKEN, "")
