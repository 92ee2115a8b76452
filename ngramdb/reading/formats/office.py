"""Read Word, EPUB and Excel files. Each is a zip archive of XML."""

import posixpath
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

from ngramdb.errors import require
from ngramdb.reading.fields import MOST_TOP_ROWS, Record, field_column, find_field, locate_kept, missing_field
from ngramdb.reading.files import File
from ngramdb.reading.formats.html import html_text
from ngramdb.settings import log

MOST_EXPANDED = 4 * 10**9  # bytes, for all the parts of one archive
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Text that was deleted or moved away, the pronunciation above a word, and the copy of a text box for old programs.
_NOT_SHOWN = (*(_WORD + name for name in ("del", "moveFrom", "rt")), "{*}Fallback")
_CHARACTERS = {_WORD + "tab": "\t", _WORD + "br": "\n", _WORD + "cr": "\n", _WORD + "noBreakHyphen": "-"}
_MEMORY_FOR_A_BYTE_OF_XML = 16
_MEMORY_FOR_A_ROW = 550  # openpyxl streams the cells, but keeps the height and style of each row


@contextmanager
def _unzipped(file: File, kind: str) -> Iterator[tuple[IO[bytes], ZipFile]]:
    """An archive says how large each part is, and `zipfile` reads no more than that."""
    with file.for_library(kind) as stream, ZipFile(stream) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_EXPANDED:
            raise file.error(f"it would expand to over the limit of {MOST_EXPANDED:,} bytes. Split it")
        yield stream, archive


def word_text(file: File) -> Iterator[str]:
    """The paragraphs of the body and its tables, then of its text boxes and notes, with tracked changes accepted."""
    docx = require("docx", "office")
    with _unzipped(file, "a Word document") as (stream, archive):
        sizes = ((part.file_size, part.filename.endswith((".xml", ".rels"))) for part in archive.infolist())
        file.require_memory(sum(size * _MEMORY_FOR_A_BYTE_OF_XML**is_xml for size, is_xml in sizes))
        document = docx.Document(stream)
        notes = (each for each in document.part.rels.values() if each.reltype.endswith(("/footnotes", "/endnotes")))
        for root in (document.element, *(docx.oxml.parse_xml(each.target_part.blob) for each in notes)):
            for element in list(root.iter(*_NOT_SHOWN)):
                element.getparent().remove(element)
            root.extend(list(root.iter(_WORD + "txbxContent")))  # this moves each out of the paragraph that it lies in
            for paragraph in root.iter(_WORD + "p"):
                pieces = (_CHARACTERS.get(each.tag) or each.text for each in paragraph.iter(_WORD + "t", *_CHARACTERS))
                yield "".join(filter(None, pieces)) + "\n\n"


def epub_text(file: File) -> Iterator[str]:
    """The chapters in reading order, without the table of contents."""
    with _unzipped(file, "an EPUB book") as (_, archive):

        def read(name: str) -> bytes:
            file.require_memory(archive.getinfo(name).file_size * 2)
            return archive.read(name)

        def elements(part: str, name: str) -> list[dict[str, str]]:
            file.require_memory(archive.getinfo(part).file_size * _MEMORY_FOR_A_BYTE_OF_XML)
            return [element.attrib for element in ElementTree.fromstring(read(part)).iterfind(f".//{{*}}{name}")]

        package = elements("META-INF/container.xml", "rootfile")[0]["full-path"]
        items = {item["id"]: item for item in elements(package, "item")}
        ciphers = "META-INF/encryption.xml"
        encrypted = elements(ciphers, "CipherReference") if ciphers in archive.namelist() else []
        for item in (items[entry["idref"]] for entry in elements(package, "itemref")):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(package), unquote(item["href"])))
            if any(unquote(each["URI"]) == name for each in encrypted):
                raise file.error("its text is encrypted, by DRM. Get a copy that is not, or leave it out")
            if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split():
                chapter = File(f"{file.label}, {name}", name, content=read(name), memory=file.memory)
                yield from html_text(chapter._replace(way_to_decode="Convert the book again"), True, hidden="title")


def sheet_records(file: File, field: str, keep: Sequence[str]) -> Iterator[Record]:
    """The rows of each visible sheet that has the field. A formula gives the value that was last worked out."""
    openpyxl = require("openpyxl", "office")
    warnings.filterwarnings("ignore", module="openpyxl")  # they are about styles and the like, which it would not save
    with _unzipped(file, "an Excel workbook") as (stream, archive):
        held = 4 * sum(part.file_size for part in archive.infolist() if "worksheets/" not in part.filename)
        file.require_memory(held)
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False).worksheets
        others, has_field = dict[str, list[str]](), False
        for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # which some programs record wrongly
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            names, places = _header(file, rows, field, keep)
            if not places:
                others |= {sheet.title: names} if any(names) else {}
                continue
            has_field = True
            for number, row in (each for each in rows if any(cell is not None for cell in each[1])):
                file.require_memory(held + number * _MEMORY_FOR_A_ROW)
                text, *kept = (row[place] if place < len(row) else None for place in places)
                yield number, "" if text is None else openpyxl.utils.escape.unescape(str(text)), tuple(kept)
    if others and not has_field:
        raise missing_field(file, field, [name for names in others.values() for name in names if name])
    if others and file.gives_notices:
        log.warning("%s: these sheets lack the field %r: %s", file.label, field, ", ".join(others))


def _header(file: File, rows: Iterator[Any], field: str, keep: Sequence[str]) -> tuple[list[str], list[int]]:
    """Read up to the header. Return its names, and the places of the field and of those to keep, if it has the field.

    Titles may stand above it, if they have fewer cells or a blank row sets them apart.
    """
    if column := field_column(field):
        return [], [column - 1, *((field_column(f"#{name}") or locate_kept(file, [name], [])[0]) - 1 for name in keep)]
    widest, is_set_apart = list[str](), True
    for _, row in islice(rows, MOST_TOP_ROWS):
        names = ["" if cell is None else str(cell) for cell in row]
        is_widest = sum(map(bool, names)) > sum(map(bool, widest))
        if (place := find_field(field, names)) is not None and (is_widest or is_set_apart):
            return names, [place, *locate_kept(file, keep, names)]
        widest, is_set_apart = names if is_widest else widest, not any(names)
    return widest, []
