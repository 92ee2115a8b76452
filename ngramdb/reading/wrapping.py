"""Tell hard-wrapped prose, whose lines end wherever the margin falls, from text whose line ends mean something."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import regex

_FEWEST_BREAKS = 6
_MARGINS = range(38, 161)  # in columns
_MARGIN_RANK = 0.9  # the margin is the width that this share of lines stay within, so a few long ones do not move it
_FULL = 0.75  # a line is full if it has this share of the margin's width
_NARROWEST_RAGGED_MARGIN = 56  # most verse is narrower than this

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
_CODE_OR_LABEL = re.compile(r"[={}<>|\\]|\S\t|[a-zA-Z]_[a-zA-Z]|/\*|\*/|^\s*(#|//)|^\S+:\s|\d:\d\d")


def is_hard_wrapped(start: str) -> bool:
    """Judge the start of a file, mostly by its *breaks*: the line ends that have text on both sides."""
    lines = [line.rstrip() for line in start.split("\n")]
    breaks = {(line, following.lstrip()) for line, following in pairwise(lines) if line and following}
    if len(breaks) < _FEWEST_BREAKS:
        return False
    before, after = zip(*breaks)
    return (
        _share(map(_CONTINUES.match, after)) >= 0.5  # most verse, and a sentence, starts with a capital
        and _share(map(_PAUSE_AT_END.search, before)) <= 0.65
        and _share(map(_SENTENCE_END_INSIDE.search, before)) >= 0.05
        and _share(map(_CODE_OR_LABEL.search, filter(None, lines))) <= 0.15  # as in programs, tables, chat and logs
        and _ends_at_a_margin(lines, before, after)
    )


def _ends_at_a_margin(lines: Sequence[str], before: Sequence[str], after: Sequence[str]) -> bool:
    """Lines of verse are of much the same width too, so that alone is not enough."""
    widths = [_width(line) for line in before]
    margin = sorted(widths)[int(_MARGIN_RANK * len(widths))]
    if margin not in _MARGINS or _share(width >= _FULL * margin for width in widths) < 0.75:
        return False
    # Most programs wrap a line only when the next word does not fit.
    if _share(width + 1 + _width(following.split()[0]) >= margin for width, following in zip(widths, after)) >= 0.75:
        return True
    # People wrap more raggedly. But a paragraph's last line stops anywhere, while a stanza's is as long as the others.
    last_lines = [line for above, line, below in zip(lines, lines[1:], lines[2:]) if above and line and not below]
    return margin >= _NARROWEST_RAGGED_MARGIN and _share(_width(line) < _FULL * margin for line in last_lines) >= 0.4


def _width(text: str) -> int:
    return len(text) + len(_WIDE.findall(text))


def _share(outcomes: Iterable[object]) -> float:
    truths = [bool(outcome) for outcome in outcomes]
    return sum(truths) / max(len(truths), 1)
