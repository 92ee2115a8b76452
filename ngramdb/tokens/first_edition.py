"""Edition 1 of the rules, by which release 0.1.0 split text. Its stores and sources need them, so they never change."""

import re
from collections.abc import Iterable, Iterator

import regex

from ngramdb.tokens.tokenizers import chars, hugging_face, jieba
from ngramdb.tokens.tokenizers.base import BETWEEN_HAN, Tokenizer
from ngramdb.tokens.tokenizers.normal_forms import composed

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


class _FirstEdition(Tokenizer):
    def _normal_form(self, text: str) -> str:
        return composed(text.lower() if self.settings.lowercase else text)


class Words(_FirstEdition):
    piece_starts = (range(0x21), range(0xE4, 0xEA))  # E4 to E9 start U+4000 to U+9FFF, which is mostly Han
    parts_punctuation = True
    safe_cut = BETWEEN_HAN
    depends_on = "regex"

    def _split(self, text: str) -> str:
        return " ".join(_TOKEN.findall(text, concurrent=False))


class Chars(_FirstEdition, chars.Chars):
    pass


class Jieba(_FirstEdition, jieba.Jieba):
    pass


class HuggingFace(_FirstEdition, hugging_face.HuggingFace):
    _renames_unknown = False


_MAX_PARAGRAPH = 2**16  # characters; a longer paragraph is split into sentences a part at a time
_HELD_BACK = 64  # characters of an endless sentence that wait for the next chunk, which may show that it ends there
_BLANK_LINE = re.compile(r"\n\s*\n")
_UNSPACED = r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"  # Chinese and Japanese wrap lines inside words
_WRAP_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")


def split_prose(chunks: Iterable[str], language: str) -> Iterator[str]:
    """Chunks of wrapped paragraphs become text with a sentence on each line, cut at arbitrary places."""
    import sentencex

    def split(paragraph: str) -> list[str]:
        return sentencex.segment(language, re.sub(r"\s+", " ", _WRAP_IN_UNSPACED.sub("", paragraph)))

    rest = ""  # the paragraph whose end has not come yet
    for chunk in chunks:
        *paragraphs, rest = _BLANK_LINE.split(rest + chunk.removeprefix("\n"))
        sentences = [sentence for paragraph in paragraphs for sentence in split(paragraph)]
        if len(rest) > _MAX_PARAGRAPH:
            *finished, last = split(rest) or [""]
            sentences += finished
            # The last sentence may go on. Keep the white space after it, which may be the start of a blank line.
            rest = last.rstrip() + rest[len(rest.rstrip()) :][-2:]
        yield "".join(sentence + "\n" for sentence in sentences)
        if len(rest) > _MAX_PARAGRAPH:  # no sentence end in sight, so pass on what there is
            yield rest[:-_HELD_BACK].replace("\n", " ")
            rest = rest[-_HELD_BACK:]
    yield "\n".join(split(rest))
