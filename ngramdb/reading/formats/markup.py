"""Take the running text out of HTML and XML. Both parsers stream, and neither can open a file or an address."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5
from html.parser import HTMLParser
from typing import Any, NoReturn
from xml.parsers import expat

import webencodings

from ngramdb.reading.files import MAX_RECORD, File

_BLOCK_END = "\n\n"
_DEEPEST_NESTING = 10_000
_LONGEST_BARE_TAG = 100_000  # characters outside quotes, each of which costs the HTML parser hundreds of bytes
_QUOTED = re.compile("\"[^\"]*\"?|'[^']*'?")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HTML_BLOCKS = _names(
    """address article aside blockquote body button caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li listing main menu nav ol optgroup option p
    pre section select summary table tbody td textarea tfoot th thead title tr ul"""
)
# What a page does not show as its text. `rt` and `rp` hold the pronunciation that is printed above a word.
_HTML_HIDDEN = _names("script style template noscript noembed noframes iframe svg annotation rt rp")
_HTML_PREFORMATTED = _names("pre listing textarea")

# XML has no fixed vocabulary. These names are those of TEI, DocBook, JATS and corpora that follow them.
_XML_PARAGRAPHS = _names("p para s sentence seg l")  # whatever is inside them is running text
_XML_BLOCKS = _XML_PARAGRAPHS | _names("div head item li note footnote fn")
_XML_WORDS = _names("w word tok token lb br")  # these have a space before them, even if none is written
_XML_HIDDEN = _names("teiheader script")
_FEEDS = _names("rss rdf feed")  # in documents with these roots,
_HTML_IN_FEEDS = _names("description encoded content summary")  # the text of these elements is itself HTML

_DECLARED_ENCODING = re.compile(
    rb"""<!--.*?(?:-->|\Z) | <(?:\?xml\s[^<>]*?encoding | meta\s[^<>]*?charset) \s*=\s*["']?\s*([\w.:-]+)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def declared_encoding(start: bytes) -> str | None:
    """The codec that a document names outside its comments, as browsers understand the name."""
    label = next(filter(None, _DECLARED_ENCODING.findall(start)), b"")
    encoding = webencodings.lookup(label.decode())
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says. Python lacks the other two.
    if not encoding or encoding.name.startswith(("utf-16", "replacement", "x-user-defined")):
        return None
    return encoding.codec_info.name


def html_text(file: File) -> Iterator[str]:
    page = _Page([])
    for block in file.text():
        _feed(page, block, file, page.getpos()[0])
        yield _take(page.pieces)
    page.close()
    yield _take(page.pieces)


def xml_text(file: File) -> Iterator[str]:
    document = _Document(file)
    for block in file.text():
        document.feed(block)
        yield _take(document.pieces)
    document.feed("", final=True)
    yield _take(document.pieces)


def _feed(page: "_Page", text: str, file: File, line: int) -> None:
    try:
        page.feed(text)
    except ValueError:
        raise file.error("an entity's number has thousands of digits. Take it out") from None
    if len(page.rawdata) > MAX_RECORD:  # what the parser holds back until its end comes
        _refuse_long_markup(file, line)
    is_in_tag = not page.cdata_elem and re.match("<[a-zA-Z]", page.rawdata)
    if is_in_tag and len(_QUOTED.sub("", page.rawdata)) > _LONGEST_BARE_TAG:
        raise file.error(f"a tag does not end within {_LONGEST_BARE_TAG:,} characters. Close it with >", line)


def _take(pieces: list[str]) -> str:
    text = "".join(pieces)
    pieces.clear()
    return text


def _refuse_long_markup(file: File, line: int) -> NoReturn:
    raise file.error(f"a tag, comment or script is over the limit of {MAX_RECORD:,} characters. Take it out", line)


class _Page(HTMLParser):
    """Gathers the text of HTML in `pieces`. Any element that is not a known block is part of the line it stands in."""

    def __init__(self, pieces: list[str]) -> None:
        super().__init__()
        self.pieces = pieces
        self._hidden_by, self._hidden_depth = "", 0  # the outermost hidden element, and how many of its name are open
        self._preformatted = False

    def close(self) -> None:
        if not self.rawdata.startswith("<"):  # browsers drop a tag that is cut off, but the parser would make it text
            super().close()

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._end_pronunciation(tag)
        if self._hidden_depth:
            self._hidden_depth += tag == self._hidden_by
        elif tag in _HTML_HIDDEN:
            self._hidden_by, self._hidden_depth = tag, 1
        elif tag == "br":
            self.pieces.append("\n")
        elif tag in _HTML_BLOCKS:
            self.pieces.append(_BLOCK_END)
            self._preformatted |= tag in _HTML_PREFORMATTED

    def handle_endtag(self, tag: str) -> None:
        self._end_pronunciation(tag)
        if self._hidden_depth:
            self._hidden_depth -= tag == self._hidden_by
        elif tag in _HTML_BLOCKS:
            self.pieces.append(_BLOCK_END)
            self._preformatted &= tag not in _HTML_PREFORMATTED

    def _end_pronunciation(self, tag: str) -> None:
        """HTML lets the end tags of `rt` and `rp` be left out."""
        if self._hidden_by in ("rt", "rp") and tag in ("ruby", "rb", "rt", "rp"):
            self._hidden_depth = 0

    def handle_data(self, data: str) -> None:
        if not self._hidden_depth:
            self.pieces.append(data if self._preformatted else data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: Any = 1) -> int:
        """Some versions of Python fail an assertion at `<![` and an unknown word, where browsers see a comment."""
        with suppress(AssertionError):
            return super().parse_marked_section(i, report)
        return self.parse_bogus_comment(i)


class _Document:
    """Gathers the text of XML in `pieces`.

    Tags between two stretches of text end a block, unless the innermost element around both holds running text. So
    `<a>x</a><b>y</b>` is two blocks in a record, and one in a paragraph or after text of the parent's own.
    """

    def __init__(self, file: File) -> None:
        self.pieces: list[str] = []
        self._file = file
        self._bytes_fed = self._characters_gained = 0
        self._running = [False]  # for the document and each open element, whether it holds running text
        self._keeps_lines = [False]  # and whether `xml:space` makes its line breaks count
        self._shallowest = 1  # the least length of those lists since the last text
        self._hidden_depth = 0
        self._page: _Page | None = None  # which takes over if this is XHTML
        self._is_feed = False
        self._feed_entry: _Page | None = None  # which parses the HTML that a feed holds as text
        self._parser = parser = expat.ParserCreate(intern=None)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.SkippedEntityHandler = self._text, self._undeclared_entity
        parser.ExternalEntityRefHandler = self._outside_entity

    def feed(self, text: str, final: bool = False) -> None:
        text = text if self._bytes_fed else text.lstrip()  # XML allows no blank line before its declaration
        self._bytes_fed += len(text.encode())
        if not self._bytes_fed:  # an empty file is no error in any format
            return
        self._characters_gained = 0
        try:
            self._parser.Parse(text, final)
        except expat.ExpatError as error:
            way_out = "Mend it, or give --format html, which forgives faults"
            raise self._file.error(f"broken XML ({expat.ErrorString(error.code)}). {way_out}", error.lineno) from None
        if self._bytes_fed - self._parser.CurrentByteIndex > MAX_RECORD:
            _refuse_long_markup(self._file, self._parser.CurrentLineNumber)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2].lower()
        if len(self._running) > _DEEPEST_NESTING:
            self._refuse(f"its elements are nested over {_DEEPEST_NESTING:,} deep. Give --format html")
        if len(self._running) == 1:
            self._page, self._is_feed = _Page(self.pieces) if name == "html" else None, name in _FEEDS
        if self._is_feed and name in _HTML_IN_FEEDS:
            self._feed_entry = _Page(self.pieces)
        self._running.append(name in _XML_PARAGRAPHS or (self._running[-1] and name not in _XML_BLOCKS))
        space = attributes.get("xml:space")
        self._keeps_lines.append(space == "preserve" if space else self._keeps_lines[-1])
        if self._page:
            self._page.handle_starttag(name, attributes)
        elif self._hidden_depth or name in _XML_HIDDEN:
            self._hidden_depth += 1
        elif name in _XML_BLOCKS:
            self.pieces.append(_BLOCK_END)
        elif name in _XML_WORDS:
            self.pieces.append(" ")

    def _end(self, tag: str) -> None:
        name = tag.rpartition(":")[2].lower()
        if self._feed_entry and name in _HTML_IN_FEEDS:
            self._feed_entry.close()
            self._feed_entry = None
        self._running.pop()
        self._keeps_lines.pop()
        self._shallowest = min(self._shallowest, len(self._running))
        if self._page:
            self._page.handle_endtag(name)
        elif self._hidden_depth:
            self._hidden_depth -= 1
        elif name in _XML_BLOCKS:
            self.pieces.append(_BLOCK_END)

    def _text(self, text: str) -> None:
        self._characters_gained += len(text)
        if self._characters_gained > MAX_RECORD:  # Expat's own limit is a ratio, which a large file can afford
            self._refuse("its entities expand to far more text than the file holds. Take them out")
        if self._page:
            self._page.handle_data(text)
        elif not self._hidden_depth:
            if not text.isspace():
                self._running[-1] = True
                if not self._running[self._shallowest - 1]:
                    self.pieces.append(_BLOCK_END)
                self._shallowest = len(self._running)
            if self._feed_entry:
                _feed(self._feed_entry, text, self._file, self._parser.CurrentLineNumber)
            else:
                self.pieces.append(text if self._keeps_lines[-1] else text.replace("\n", " "))

    def _undeclared_entity(self, name: str, is_parameter: bool) -> None:
        """Its declaration is in another file. Most such files give names the meanings that HTML does."""
        if not is_parameter:
            self._text(html5.get(f"{name};") or self._outside_entity(name))

    def _outside_entity(self, name: str | None, *location: str | None) -> NoReturn:
        self._refuse(f"the entity {name!r} is kept in another file, which is never opened. Write its text in its place")

    def _refuse(self, cause: str) -> NoReturn:
        raise self._file.error(cause, self._parser.CurrentLineNumber)
