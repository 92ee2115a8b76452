"""Take the running text, or the text of some elements, out of XML. Expat streams it, and opens no file or address.

XML has no fixed vocabulary. The names below are those of TEI, JATS, DocBook and the corpora that follow them. Any other
element ends a block, unless it stands in running text: inside a paragraph, or beside its parent's own text or words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html.entities import html5
from typing import NoReturn
from xml.parsers import expat

from ngramdb.reading.fields import MOST_NAMES_LISTED, Record, missing_field
from ngramdb.reading.files import MAX_RECORD, File
from ngramdb.reading.formats.boundaries import APART, BLOCK_END, JOIN, LINE_END, UNLESS_SUFFIX, last_safe_cut, resolved
from ngramdb.reading.formats.html import DEEPEST_NESTING, fragment_text, html_records, html_text
from ngramdb.reading.formats.objects import Numbered, records_of_objects


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PARAGRAPHS = _names("p para s sentence seg l u utterance ab")  # whatever is inside them is running text
_BLOCKS = _names(
    """p para s sentence l ab div head item li note footnote fn table table-wrap tr td th row cell entry fig figure
    caption list list-item listitem disp-quote boxed-text programlisting"""
)
_WORDS = _names("w word tok token")
_BREAKS = _names("lb pb cb br break")
# These may start and end inside a word.
_INLINE = _names(
    """hi b i u em emph emphasis bold italic underline strong sc sub span c pc g m seg anchor choice app subst add del
    corr sic reg orig expan abbr ex lem rdg rdggrp supplied unclear damage"""
)
_HIDDEN = _names("teiheader script style del surplus fw gap incident vocal kinesic")
_CHOICES = _names("choice app rdggrp")  # their children are readings of one passage
_PREFERRED = _names("corr reg expan lem")  # where none of these is among the readings, the first counts
_FEEDS = _names("rss rdf feed")

PROLOG = r"(?s:\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>\s*+)*+)<(?:[\w.-]+:)?"
"""A pattern for all that comes before the name of the root element."""


def _is_xhtml(file: File) -> bool:
    return bool(re.match(rf"{PROLOG}html[\s>]", file.first_text(), re.IGNORECASE))


def xml_text(file: File) -> Iterator[str]:
    if _is_xhtml(file):
        yield from html_text(file, is_xhtml=True)
        return
    document = _Document(file)
    for _ in document.parse():
        yield document.take_text()
    yield resolved("".join(document.pieces))


def xml_records(file: File, field: str, keep: Sequence[str]) -> Iterator[Record]:
    """A record for each element that `field` names, as NAME or NAME@ATTRIBUTE. Its attributes are its other fields."""
    if _is_xhtml(file):
        return html_records(file, field, keep, is_xhtml=True)

    def objects() -> Iterator[Numbered]:
        document, found = _Document(file, field), 0
        for _ in document.parse():
            found += len(document.records)
            yield from document.records
            document.records.clear()
        if not found and document.names:
            raise missing_field(file, field, list(document.names))

    return records_of_objects(file, field.rpartition("@")[2], keep, objects())


@dataclass(slots=True)
class _Element:
    name: str
    is_running: bool  # whether it holds running text
    is_hidden: bool
    keeps_lines: bool  # as `xml:space` says
    first_piece: int  # where its text starts among the pieces
    holds_html: bool = False
    has_reading: bool = False  # for a choice, whether one of its readings has been taken
    record: Numbered | None = None  # if it is one


class _Document:
    """Gathers the marked text in `pieces` or, if a field is named, the finished `records`."""

    def __init__(self, file: File, field: str = "") -> None:
        self.pieces: list[str] = []
        self.records: list[Numbered] = []
        self.names: dict[str, None] = {}  # of the first few kinds of element, for an error
        self._file, self._field = file, field
        wanted, _, self._attribute = field.partition("@")
        self._wanted = wanted.rpartition(":")[2].lower()
        self._open = [_Element("", False, is_hidden=bool(field), keeps_lines=False, first_piece=0)]
        self._shallowest = 1  # the fewest elements that were open since the last text
        self._just_ended = ""  # the element whose end tag was the last thing read
        self._is_in_record, self._characters_gained = False, 0
        self._parser = parser = expat.ParserCreate(intern=None)
        parser.buffer_text = True
        parser.UseForeignDTD(True)  # so that `&nbsp;` is no error in a file without a DTD. None is ever read
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.SkippedEntityHandler = self._text, self._undeclared_entity
        parser.ExternalEntityRefHandler = self._outside_entity

    def parse(self) -> Iterator[None]:
        """Parse a block of the file at each step. An empty file is no error in any format."""
        bytes_fed = 0
        try:
            for text in self._file._replace(decodes_as_browser=True).text():
                text = text if bytes_fed else text.lstrip()  # XML allows no blank line before its declaration
                bytes_fed, self._characters_gained = bytes_fed + len(text.encode()), 0
                self._parser.Parse(text, False)
                yield
                if bytes_fed - self._parser.CurrentByteIndex + sum(map(len, self.pieces)) > MAX_RECORD:
                    self._refuse(f"a tag, comment or record is over the limit of {MAX_RECORD:,} characters. Split it")
            self._parser.Parse("", bool(bytes_fed))
            yield
        except expat.ExpatError as error:
            way_out = "Mend it, or give --format html, which forgives faults"
            raise self._file.error(f"broken XML ({expat.ErrorString(error.code)}). {way_out}", error.lineno) from None

    def take_text(self) -> str:
        """As much of the text so far as nothing later can change."""
        if any(element.name in _CHOICES or element.holds_html for element in self._open):
            return ""
        marked = "".join(self.pieces)
        cut = last_safe_cut(marked)
        self.pieces[:] = [marked[cut:]]
        for element in self._open:
            element.first_piece = -1
        return resolved(marked[:cut])

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name, parent = tag.rpartition(":")[2].lower(), self._open[-1]
        if len(self._open) > DEEPEST_NESTING:
            self._refuse(f"its elements are nested over {DEEPEST_NESTING:,} deep. Close them, or split the file")
        is_hidden = parent.is_hidden or name in _HIDDEN or (parent.name in _CHOICES and self._loses(name, parent))
        if not parent.is_hidden and parent.name not in _CHOICES:
            self.pieces.append(self._mark_before(name, attributes, parent))
        is_running = name in _PARAGRAPHS or (parent.is_running and name not in _BLOCKS)
        keeps_lines = attributes["xml:space"] == "preserve" if "xml:space" in attributes else parent.keeps_lines
        element = _Element(name, is_running, is_hidden, keeps_lines, len(self.pieces))
        self._open.append(element)
        self._just_ended = ""
        if self._open[1].name in _FEEDS:  # RSS always escapes HTML in two elements, and Atom says where it does
            is_html = attributes.get("type") in ("html", "text/html")
            element.holds_html = is_html or name in ("description", "encoded")
        if self._field:
            self._start_record(element, attributes)

    def _loses(self, name: str, choice: _Element) -> bool:
        """Whether this reading is left out. A preferred one takes the place of any before it."""
        if name in _PREFERRED:
            del self.pieces[choice.first_piece :]
        loses, choice.has_reading = choice.has_reading and name not in _PREFERRED, True
        return loses

    def _mark_before(self, name: str, attributes: dict[str, str], parent: _Element) -> str:
        if name in _BLOCKS:
            return BLOCK_END
        if name in _WORDS:
            parent.is_running = True
            return " "
        if name in _BREAKS:
            return JOIN if attributes.get("break") == "no" else " "
        if name in _INLINE:
            parent.is_running |= self.pieces[-1:] == [" "]  # as in `<b>green</b> <i>tea</i>`
            return APART if self._just_ended and self._just_ended not in _INLINE else ""
        return APART if self._just_ended and name != "sup" else UNLESS_SUFFIX

    def _start_record(self, element: _Element, attributes: dict[str, str]) -> None:
        if len(self.names) < MOST_NAMES_LISTED:
            self.names[element.name] = None
        if element.name != self._wanted or self._is_in_record:
            return
        fields = {name.rpartition(":")[2]: value for name, value in attributes.items()} | attributes
        record = self._parser.CurrentLineNumber, fields
        if self._attribute:
            for name, value in fields.items():  # as in Stack Exchange's dumps
                if value.startswith("<") and value.rstrip().endswith(">"):
                    fields[name] = resolved(fragment_text(value, self._file))
            self.records.append(record)
        else:
            element.record, element.is_hidden, self._is_in_record = record, False, True

    def _end(self, tag: str) -> None:
        element = self._open.pop()
        name, start = element.name, element.first_piece
        self._shallowest, self._just_ended = min(self._shallowest, len(self._open)), name
        if element.holds_html and not element.is_hidden:
            self.pieces[start:] = [BLOCK_END, fragment_text("".join(self.pieces[start:]), self._file), BLOCK_END]
        if element.record:
            element.record[1][self._field] = resolved("".join(self.pieces)).strip()
            self.records.append(element.record)
            self.pieces.clear()
            self._is_in_record = False
        elif self._open[-1].is_hidden or self._open[-1].name in _CHOICES or name in _INLINE or name in _BREAKS:
            return
        elif name in _BLOCKS:
            self.pieces.append(BLOCK_END)
        else:  # an empty element is taken to stand for something
            self.pieces.append(APART if len(self.pieces) == start else UNLESS_SUFFIX)

    def _text(self, text: str) -> None:
        self._characters_gained += len(text)
        if self._characters_gained > MAX_RECORD:  # Expat's own limit is a ratio, which a large file can afford
            self._refuse("its entities expand to far more text than the file holds. Take them out")
        element, self._just_ended = self._open[-1], ""
        if element.is_hidden or element.name in _CHOICES:
            return
        if not text.isspace():
            element.is_running = True
            if not self._open[self._shallowest - 1].is_running:
                self.pieces.append(BLOCK_END)
            self._shallowest = len(self._open)
        self.pieces.append(text.replace("\n", LINE_END) if element.keeps_lines else text)

    def _undeclared_entity(self, name: str, is_parameter: bool) -> None:
        """Its declaration is in another file. Most such files give names the meanings that HTML does."""
        if not is_parameter:
            self._text(html5.get(f"{name};") or self._outside_entity(name))

    def _outside_entity(self, name: str | None, *location: str | None) -> NoReturn:
        self._refuse(f"the entity {name!r} is kept in another file, which is never opened. Write its text in its place")

    def _refuse(self, cause: str) -> NoReturn:
        raise self._file.error(cause, self._parser.CurrentLineNumber)
