r"""Join the wrapped lines of prose, and split its paragraphs into sentences.

Each stage takes text in parts that are cut at arbitrary places, and yields it so. Each decision looks only at the
characters near it in its own paragraph. So the time is linear, and the places of the cuts make no difference.

    chunks              'In the gar-\n  den. Mr.\nLee came.\n\n\nEnd'
    _tidy_spaces        'In the gar-\nden. Mr.\nLee came.\n\nEnd'
    line breaks go      'In the garden. Mr. Lee came.\nEnd'
    sentences end       'In the garden.\nMr. Lee came.\nEnd'
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import regex

_REACH = 100  # characters; no pattern or decision looks further than this from the start of its match
_LONGEST_HELD = 2**20  # characters; a longer sentence is passed on before its end has come

# These scripts have no spaces between words, so their lines may wrap anywhere. The ranges add their punctuation.
_UNSPACED = r"\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u2e80-\u312f\uff00-\uff9f"
_LINE_BREAK = regex.compile(
    rf"""
    \n (?:
        (?P<paragraph> \n )
      | (?P<unspaced> (?<=[{_UNSPACED}]\n) (?=[{_UNSPACED}“”‘’…—]) | (?<=[“”‘’…—]\n) (?=[{_UNSPACED}]) )
    )?
    | (?P<hyphen> [-\u2010\u00ad\u058a¬⸗] ) \n  # also the soft and Armenian ones, and those of scanned old books
      (?<= (?P<start> [\w-]{{0,30}}\w ) .\n ) (?= (?P<end> \w[\w-]{{0,30}} ) )
    """,
    regex.VERBOSE,
)
# These follow a hyphen that stands for a shared ending, as in "pre- and post-war" or "Ein- und Ausgang".
_CONJUNCTIONS = {"and", "und", "oder", "sowie", "bzw", "och", "og"}
# English compounds that start with these words are written with a hyphen, unless the rest is a mere suffix.
_COMPOUND = regex.compile(
    r"(well|ill|self|half|(twen|thir|for|fif|six|seven|eigh|nine)ty)-(?!ness|ish|less|ing|ed$)", regex.IGNORECASE
)

_POSSIBLE_END = regex.compile(
    rf"""
    (?P<stop> [\p{{Sentence_Terminal}}…;:\u037e] )                  # Greek ends with ; and Armenian with :
    (?:
        (?P<closers> (?:
            ["'_*\p{{Pe}}\p{{Pi}}\p{{Pf}}]                          # German closes with opening quotes
          | \ [»›](?!\w)                                            # French has a space inside its quotes
          | \[\d{{1,3}}\]                                           # a footnote
        ){{0,8}}+ )
        (?<! [。！？][“‘] ) (?: \ | (?P<dash> -- | — ) \ ? )
      | (?P<closers> ["'\p{{Pe}}\p{{Pf}}]{{0,8}}+ )                 # Chinese and Japanese need no space
        (?<= (?: [。｡！？] | [{_UNSPACED}][．!?] ) [^\w\s]{{0,8}} ) \ ?+
    )
    (?! [\p{{Sentence_Terminal}},;:，、；：] )                        # more punctuation of the same sentence
    (?= [^\w\n]{{0,8}}+ _? (?P<next> \w{{1,30}} )? )
    """,
    regex.VERBOSE,
)
_QUOTATIVE = regex.compile("と(?!ころ|ても|にかく|もかく)|って")  # Japanese goes on with these after a quotation
_LAST_WORDS = regex.compile(r"\w(?:[\w .,]|(?<=\w)['’-](?=\w))*\Z", regex.REVERSE)
# Full stops that end no sentence, and that sentencex does not know: German ordinals, and French titles.
_NOT_FINAL = {"de": regex.compile(r"(?<![\w.,])\d\d?\Z"), "fr": regex.compile(r"\b(MM?|Mme|Mlle)\Z")}
# English words that sentencex takes for abbreviations: Maine, number, Illinois, and the initial in "So did I."
_NOT_ABBREVIATION = regex.compile(r"\b(me|no|ill|[a-z]+ I)\Z")


def split_prose(chunks: Iterable[str], language: str) -> Iterator[str]:
    """Chunks of wrapped paragraphs become text with a sentence on each line. Only a huge one comes in several parts."""
    paragraphs = _substitute(_LINE_BREAK, _without_line_break, _tidy_spaces(chunks))
    return _whole_lines(_substitute(_POSSIBLE_END, partial(_with_line_end, language), paragraphs))


def _tidy_spaces(chunks: Iterable[str]) -> Iterator[str]:
    """Each run of white space becomes a space, a newline if it has one, or two newlines if it has more."""
    gap = "\n\n"  # the white space since the last word, which the next chunk may add to
    for chunk in chunks:
        text = gap + chunk.removeprefix("\n")  # the newline at a cut is in both chunks
        words_end = len(text.rstrip())
        gap = "\n" * min(text.count("\n", words_end), 2) or " " * (words_end < len(text))
        if words_end:
            # The dot keeps a space at the start from being stripped.
            lines = (" ".join(line.split()) for line in f".{text[:words_end]}".split("\n"))
            yield re.sub("\n\n\n+", "\n\n", "\n".join(lines))[1:]


def _substitute(
    pattern: regex.Pattern[str], replace: Callable[[regex.Match[str]], str], parts: Iterable[str]
) -> Iterator[str]:
    """Does what `pattern.sub` would do on the whole text, given that nothing looks beyond `_REACH`."""
    text, done = "", 0  # the text before `done` has been yielded, and is kept only to look back at

    def replaced(limit: int) -> Iterator[str]:
        nonlocal done
        for match in pattern.finditer(text, done):
            if match.start() >= limit:
                break
            yield text[done : match.start()] + replace(match)
            done = match.end()
        yield text[done:limit]
        done = max(done, limit)

    for part in parts:
        forgotten = max(done - _REACH, 0)
        text, done = text[forgotten:] + part, done - forgotten
        yield "".join(replaced(max(len(text) - _REACH, 0)))
    yield "".join(replaced(len(text)))


def _without_line_break(match: regex.Match[str]) -> str:
    if match["hyphen"]:
        return _joint(match["start"], match["hyphen"], match["end"])
    if match["paragraph"]:
        return "\n"
    return " " if match["unspaced"] is None else ""


def _joint(start: str, hyphen: str, end: str) -> str:
    """What goes between `start`, which a hyphen follows at the end of a line, and `end`, which starts the next."""
    start, end = start.rpartition("--")[2] or start, end.partition("--")[0]  # a dash ends a word
    if hyphen == "\u00ad":
        return ""
    if end in _CONJUNCTIONS:
        return f"{hyphen} "
    belongs_to_word = (
        start[-1].isdigit()  # 1990-1995
        or end[0].isdigit()  # COVID-19
        or start.isupper() != end[0].isupper()  # Anglo-Saxon, US-based
        or len(start) == 1  # e-mail
        or "-" in start + end  # mother-in-law
        or _COMPOUND.match(f"{start}-{end}")
    )
    return hyphen if belongs_to_word else ""


def _with_line_end(language: str, match: regex.Match[str]) -> str:
    return match[0].rstrip(" ") + "\n" if _ends_sentence(language, match) else match[0]


def _ends_sentence(language: str, match: regex.Match[str]) -> bool:
    stop, following = match["stop"], match["next"] or ""
    before = match.string[max(match.start() - _REACH, 0) : match.start()].rpartition("\n")[2]
    # A small letter shows that the sentence goes on, as in `"Oh!" said she`, unless the text has no capitals at all.
    if following[:1].islower() and not (stop == "." and before.islower()):
        return False
    if match["closers"] and stop not in ";:":
        return not _QUOTATIVE.match(following)
    if stop == ".":
        is_paragraph_number = before.isdigit()
        if is_paragraph_number or (language in _NOT_FINAL and _NOT_FINAL[language].search(before)):
            return False
        if language == "en" and following[:1].isupper() and _NOT_ABBREVIATION.search(before):
            return True
    if stop in "…．":  # sentencex does not know these. The wide full stop is a decimal point too
        return not following[:1].isdigit()
    return _breaks_after(language, before, stop, following or "A")  # if no word is near, any capital will do


def _breaks_after(language: str, before: str, stop: str, following: str) -> bool:
    """Ask sentencex, which knows each language's stops and abbreviations.

    It sees only the words around the stop, since it never splits inside quotes or brackets, and misses an abbreviation
    that one of them touches.
    """
    import sentencex

    last_words = _LAST_WORDS.search(before)
    sentences = sentencex.segment(language, f"{last_words[0] if last_words else ''}{stop} {following}")
    return sentences[-1].strip() == following


def _whole_lines(parts: Iterable[str]) -> Iterator[str]:
    unfinished = ""
    for part in parts:
        text = unfinished + part
        end = text.rfind("\n") + 1
        if len(text) - end > _LONGEST_HELD:
            end = len(text)
        yield text[:end]
        unfinished = text[end:]
    yield unfinished
