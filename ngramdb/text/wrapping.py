"""Tell hard-wrapped prose, whose lines end wherever the margin falls, from text whose line ends mean something."""

import re
from collections.abc import Iterable
from itertools import pairwise

import regex

_FEWEST_BREAKS = 6
_MARGINS = range(38, 161)  # in columns
_MARGIN_RANK = 0.9  # the margin is the width that this share of lines stay within, so a few long ones do not move it
_FULL = 0.75  # a line is full if it has this share of the margin's width
_NARROWEST_RAGGED_MARGIN = 56  # lines of verse are narrower than this

_WIDE = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uff60]")  # these take two columns
_PAUSE_AT_END = regex.compile(r"[\p{Terminal_Punctuation}—…][\p{Pe}\p{Pf}\"']*$")
_SENTENCE_END_INSIDE = regex.compile(
    r"""
      [\p{L}\p{M}]{2} \p{Sentence_Terminal} [\p{Pf}"']* [ ]+ [\p{Pi}"'¿¡]* [\p{Lu}\p{Lo}]
    | [。！？] \p{L}     # Chinese and Japanese have no space after it
    """,
    regex.VERBOSE,
)
_CONTINUES = regex.compile(r"[\p{Ll}\p{Lo}]")  # a small letter, or one of a script that has no capitals
_CODE_OR_LABEL = re.compile(r"[={}<>\t|\\]|^\S+:\s|\d:\d\d")  # as in programs, tables, chat and logs


def is_hard_wrapped(start: str) -> bool:
    """Judge the start of a file by its *breaks*: the line ends that have text on both sides."""
    lines = [line.rstrip() for line in start.split("\n")]
    breaks = {(line, following.lstrip()) for line, following in pairwise(lines) if line and following}
    if len(breaks) < _FEWEST_BREAKS:
        return False
    before, after = zip(*breaks)
    # Verse and lists of sentences start their lines with capitals, and most such lines end at a pause.
    if _share(map(_CONTINUES.match, after)) < 0.5 or _share(map(_PAUSE_AT_END.search, before)) > 0.5:
        return False
    if _share(map(_SENTENCE_END_INSIDE.search, before)) < 0.05 or _share(map(_CODE_OR_LABEL.search, before)) > 0.25:
        return False
    widths = [_width(line) for line in before]
    margin = sorted(widths)[int(_MARGIN_RANK * len(widths))]
    if margin not in _MARGINS or _share(width >= _FULL * margin for width in widths) < 0.75:
        return False
    # Lines of verse are of much the same length too. But a program wraps a line only if the next word does not fit.
    overflows = (width + 1 + _width(following.split()[0]) >= margin for width, following in zip(widths, after))
    return _share(overflows) >= (0.5 if margin >= _NARROWEST_RAGGED_MARGIN else 0.85)


def _width(text: str) -> int:
    return len(text) + len(_WIDE.findall(text))


def _share(outcomes: Iterable[object]) -> float:
    truths = [bool(outcome) for outcome in outcomes]
    return sum(truths) / len(truths)
