"""Take the text out of HTML as a browser would show it. The parser is Lexbor, which follows the HTML standard."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Any

from ngramdb.reading.fields import Record, missing_field
from ngramdb.reading.files import File
from ngramdb.reading.formats.boundaries import APART, BEFORE_CAPITAL, BLOCK_END, LINE_END, UNLESS_SUFFIX, resolved
from ngramdb.reading.formats.objects import records_of_objects

DEEPEST_NESTING = 10_000
# Bytes, as measured. A character also takes three copies of itself in Python's strings, of up to four bytes each.
_MEMORY_FOR_A_CHARACTER, _MEMORY_FOR_AN_ELEMENT, _MEMORY_FOR_AN_ATTRIBUTE = 6, 700, 400

_BLOCKS = """address, article, aside, blockquote, button, caption, center, dd, details, dialog, dir, div, dl, dt,
    fieldset, figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hgroup, hr, legend, li, listing, main,
    menu, nav, ol, optgroup, option, p, pre, section, select, summary, table, td, textarea, th, title, ul, xmp"""
_HIDDEN = "script, style, template, noscript, noembed, noframes, annotation, [hidden]:not(html, body, [hidden^=until])"
_PICTURES = "svg, iframe, img, input, video, audio, canvas, object"  # they take up room, but show no text
_PREFORMATTED = "pre, listing, textarea, xmp"

_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([a-zA-Z][\w:.-]*+)((?:[^<>\"'/]++|\"[^\"<]*+\"|'[^'<]*+')*+)/>")  # in XHTML
# The tags that nest, which leaves out those that have no content, or whose end is usually left out.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:a|p|br|hr|img|input|link|meta|wbr|li|dd|dt|td|th|tr|col|area|option|source|rt|rp)\b)[a-z][^<>]*+(?<!/)>",
    re.IGNORECASE,
)


def parse(markup: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(markup, scripting=True)


def html_text(file: File, is_xhtml: bool = False, hidden: str = "") -> Iterator[str]:
    """`hidden` is a CSS selector for more elements to leave out."""
    marked = _laid_out(_page(file, is_xhtml), hidden).root.text()
    yield resolved(marked + BLOCK_END)


def fragment_text(markup: str, file: File) -> str:
    """The text of HTML that another format holds as a string. Its lines end in `LINE_END`."""
    _check_size(markup, file)
    return resolved(_laid_out(parse(markup)).root.text()).replace("\n", LINE_END)


def html_records(file: File, field: str, keep: Sequence[str], is_xhtml: bool = False) -> Iterator[Record]:
    """A record for each element that `field` names, as NAME or NAME@ATTRIBUTE. Its attributes are its other fields."""
    name, _, attribute = field.partition("@")
    page = _page(file, is_xhtml)
    selector = re.sub(r"[^a-zA-Z]", lambda character: f"\\{ord(character[0]):x} ", name) or "*"
    elements = page.css(selector) if attribute else _laid_out(page).css(f"{selector}:not({selector} *)")
    if not elements:
        raise missing_field(file, field, list(dict.fromkeys(element.tag for element in page.css("*"))))
    objects = (each.attributes | ({} if attribute else {field: resolved(each.text())}) for each in elements)
    yield from records_of_objects(file, attribute or field, keep, enumerate(objects, 1))


def _page(file: File, is_xhtml: bool) -> Any:
    parts, size = [], 0
    for text in file._replace(decodes_as_browser=True).text():
        parts.append(text)
        file.require_memory(size := size + _MEMORY_FOR_A_CHARACTER * len(text))
    markup = "".join(parts)
    del parts
    _check_size(markup, file)
    return parse(_EMPTY_ELEMENT.sub(r"<\1\2></\1>", markup) if is_xhtml else markup)


def _check_size(markup: str, file: File) -> None:
    """The parser holds the whole page, and its time grows with the square of the depth."""
    elements = markup.count("<") - markup.count("</")
    for_text = _MEMORY_FOR_A_CHARACTER * len(markup) + 3 * sys.getsizeof(markup)
    file.require_memory(for_text + _MEMORY_FOR_AN_ELEMENT * elements + _MEMORY_FOR_AN_ATTRIBUTE * markup.count("="))
    if elements > DEEPEST_NESTING:
        depths = accumulate(-1 if slash else 1 for slash in _NESTING_TAG.findall(markup))
        if max(depths, default=0) > DEEPEST_NESTING:
            raise file.error(f"its elements are nested over {DEEPEST_NESTING:,} deep. Close them, or split the page")


def _laid_out(page: Any, hidden: str = "") -> Any:
    """Change the page in place, so that its text is what is shown, with marks where its elements part it."""
    # Inner elements go first, so that none is touched after its parent has gone.
    for selector, mark in ((f"{_HIDDEN}, {hidden or 'script'}", ""), (_PICTURES, APART), ("br", LINE_END)):
        for element in reversed(page.css(selector)):
            element.replace_with(mark)
    for reading in reversed(page.css("rt, rp")):  # the pronunciation above a word. A block in it only lacks an end tag
        for child in list(takewhile(_is_inline, reading.iter(include_text=True))):
            child.remove()
    for element in page.css(_PREFORMATTED):
        for node in [node for node in element.traverse(include_text=True) if "\n" in (node.text_content or "")]:
            node.replace_with(node.text_content.replace("\n", LINE_END))
    for element in page.css("span, b, strong, em, i, small, code, time"):
        if (previous := element.prev) is not None and previous.is_element_node:
            element.insert_before(BEFORE_CAPITAL)
    # A link starts a word, but a suffix may follow it, as in `<a>cat</a>s`.
    for selector, before, after in (
        ("a[href], a:not(:empty)", APART, UNLESS_SUFFIX),
        ("label, q", APART, APART),
        ("sup", UNLESS_SUFFIX, UNLESS_SUFFIX),
        (_BLOCKS, BLOCK_END, BLOCK_END),
    ):
        for element in page.css(selector):
            element.insert_before(before)
            element.insert_after(after)
    return page


def _is_inline(node: Any) -> bool:
    return node.tag not in re.findall(r"\w+", _BLOCKS)
