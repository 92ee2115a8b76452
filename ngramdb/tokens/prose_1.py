"""Prose as release 0.1.0 split it. Its sources must be read in exactly that way to be removed, so change nothing."""

import re
from collections.abc import Iterable, Iterator

_MAX_PARAGRAPH = 2**16  # characters; a longer paragraph is split into sentences a part at a time
_HELD_BACK = 64  # characters of an endless sentence that wait for the next chunk, which may show that it ends there
_BLANK_LINE = re.compile(r"\n\s*\n")
_UNSPACED = r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"  # Chinese and Japanese wrap lines inside words
_WRAP_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")


def split_prose_1(chunks: Iterable[str], language: str) -> Iterator[str]:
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
