"""Take the text out of a PDF, with PDFium. A PDF knows lines but no paragraphs, so its text is read as prose."""

import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from ngramdb.errors import require
from ngramdb.reading.files import File
from ngramdb.settings import log

_lock = threading.RLock()  # PDFium is not safe for threads, even with different documents
_PAGE_NUMBER = re.compile(r"\W*(?:(?i:page) )?(?:\d{1,4}|[ivxlc]{1,7})(?: ?(?:/|of) ?\d{1,4})?\W*")
_DIVIDING_HYPHEN = re.compile("[\x02\ufffe]")  # PDFium has these for a hyphen and the line end after it
_DIGIT_BESIDE_LETTER = re.compile(r"(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")
_RAISED = 0.2  # of a line's height
_FULL_LINE = 0.7  # of the width of a page's longer lines


def pdf_text(file: File) -> Iterator[str]:
    pages, blank = 0, 0
    edges = deque[str](maxlen=4)  # the first and last lines of the two pages before, without their digits
    for text in _pages(file):
        lines = [line.strip() for line in _DIVIDING_HYPHEN.sub("-\n", text).splitlines() if line.strip()]
        pages, blank = pages + 1, blank + (not lines)
        own_edges = [re.sub(r"\d+", "", line) for line in lines[:1] + lines[-1:]]
        for place, edge in zip((0, -1), own_edges):  # a page number, or a running head or foot
            if len(lines) > 1 and (_PAGE_NUMBER.fullmatch(lines[place]) or (edge in edges and len(lines) > 2)):
                del lines[place]
        edges.extend(own_edges)
        yield _with_paragraphs(lines)
    if blank == pages:
        raise file.error("it has no text, so its pages are probably scans. Add text with OCR, as by `ocrmypdf`")
    if blank and file.gives_notices:
        log.warning("%s: %s of its %s pages have no text", file.label, f"{blank:,}", f"{pages:,}")


def _with_paragraphs(lines: list[str]) -> str:
    """A short line, such as a heading, ends its paragraph unless a small letter follows."""
    width = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    ends = (len(line) < _FULL_LINE * width and not after[:1].islower() for line, after in zip(lines, [*lines[1:], ""]))
    return "".join(line + ("\n\n" if is_end else "\n") for line, is_end in zip(lines, ends))


def _pages(file: File) -> Iterator[str]:
    pdfium = require("pypdfium2", "office")
    with file.for_library("a PDF") as stream:
        with _lock:
            try:
                document = pdfium.PdfDocument(stream)
            except pdfium.PdfiumError as error:
                if "password" in str(error).lower():
                    raise file.error("it needs a password. Save a copy without one, as by `qpdf --decrypt`") from None
                raise
            count = len(document)
        try:
            for number in range(count):
                with _lock, closing(document[number]) as page, closing(page.get_textpage()) as text:
                    content = _with_notes_apart(text)
                yield content
        finally:
            with _lock:
                document.close()


def _with_notes_apart(page: Any) -> str:
    """A page's text, with a space between a word and the raised number of a footnote."""
    text = page.get_text_range(0, count) if (count := page.count_chars()) else ""

    def space(edge: re.Match[str]) -> str:
        digit, letter = sorted((edge.start() - 1, edge.start()), key=lambda place: text[place].isalpha())
        (_, digit_bottom, _, _), (_, bottom, _, top) = (page.get_charbox(each, loose=True) for each in (digit, letter))
        return " " if digit_bottom > bottom + _RAISED * (top - bottom) else ""

    return _DIGIT_BESIDE_LETTER.sub(space, text) if len(text) == count else text  # or the places would not match
