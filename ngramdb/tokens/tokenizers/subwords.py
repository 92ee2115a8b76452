"""What the tokenizers share that have a model of their own, and cut words into its pieces."""

import re
from itertools import groupby

from ngramdb.tokens.markers import BOUNDARY_SIGNAL, LINE_END, MARKERS, UNKNOWN_SIGNAL, WORD
from ngramdb.tokens.tokenizers.base import BETWEEN_CLAUSES, SPACE_TOKEN, Tokenizer

_SIGNAL = re.compile(f" *([{LINE_END}{BOUNDARY_SIGNAL}{UNKNOWN_SIGNAL}]) *")


class Subwords(Tokenizer):
    piece_starts = ()
    safe_cut = BETWEEN_CLAUSES
    splits_words = True

    def _encode(self, texts: list[str]) -> list[str]:
        """The pieces of each text, with spaces between them."""
        raise NotImplementedError

    def _split(self, text: str) -> str:
        parts = _SIGNAL.split(re.sub("  +", " ", text))
        parts[::2] = self._encode(parts[::2])
        return " ".join(parts)

    def _line_phrase(self, line: str, previous: str) -> list[str]:
        """A word's pieces may depend on the space before it, so the words between markers are encoded together."""
        tokens: list[str] = []
        follows_word = previous not in MARKERS or line.startswith(" ")
        for are_markers, words in groupby(WORD.findall(line), MARKERS.__contains__):
            if are_markers:
                tokens += words
            elif follows_word:  # only the model knows what it makes of a space, so a dummy word goes before it
                tokens += self._word_tokens(" ".join(["x", *words]))[len(self._word_tokens("x")) :]
            else:
                tokens += self._word_tokens(" ".join(words))
            follows_word = False  # markers come next, or came just now
        return tokens

    def spelling(self, token: str) -> str:
        return self.detokenize([token]).strip().removeprefix("##").replace(SPACE_TOKEN, "")
