"""Word, EPUB, PDF and Excel files."""

import datetime
import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
import reference
from helpers import sentences_of, split, table

from ngramdb.errors import InputError
from ngramdb.reading.formats import office

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def word_document():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "no"
    document.add_heading("Tea")
    paragraph = document.add_paragraph("gar")
    paragraph.add_run("den\tparty").bold = True
    for change in (
        "<w:del {}><w:r><w:delText>no</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>!</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(docx.oxml.parse_xml(change.format(WORD)))
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].merge(cells[1]).text, cells[2].text = "green", "black"
    document.save("a.docx")
    return "a.docx", ["Tea", "garden party!", "green", "black"]


def book(**more):
    package = """<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="n" href="n.xhtml" properties="nav"/>
    <item id="a" href="a%20a.xhtml"/><item id="b" href="../b.xhtml"/></manifest>
    <spine><itemref idref="n"/><itemref idref="b"/><itemref idref="a"/></spine></package>"""
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
        "book/content.opf": package,
        "book/n.xhtml": "<p>no</p>",
        "book/a a.xhtml": "<html><head><title/></head><body><p>Then café.</p></body></html>",
        "b.xhtml": "<html><head><title>no</title></head><body><h1>First</h1></body></html>",
    }
    with zipfile.ZipFile("a.epub", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (parts | more).items():
            archive.writestr(name, content)
    return "a.epub", ["First", "Then café."]


def pdf(*pages):
    """Each page is a list of lines, in which ^ raises the digits that follow."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for lines in pages:
        shown = "".join(f"({line}) ' " for line in lines)
        shown = re.sub(r"\^(\d+)", r") Tj /F 8 Tf 4 Ts (\1) Tj /F 12 Tf 0 Ts (", shown)
        stream = f"BT /F 12 Tf 14 TL 50 700 Td {shown} ET"
        contents = f"/Contents {len(objects) + 2} 0 R /Resources {font}"
        objects.append(f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {contents} >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    Path("a.pdf").write_bytes(f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode())
    return "a.pdf"


def report():
    first = ["A heading", "The tea was poured out in the gar-", "den, and the guests sat down. It was", "1"]
    second = ["hot, and nobody drank any of it yet.", "2"]
    sentences = ["The tea was poured out in the garden, and the guests sat down."]
    return pdf(first, second), ["A heading", *sentences, "It was hot, and nobody drank any of it yet."]


def workbook():
    book = openpyxl.Workbook()
    for row in (["A survey"], [], ["day", "Text"], [datetime.date(2027, 1, 1), "hot\ntea"], [None, 1984], ["x"]):
        book.active.append(row)
    book.create_sheet("notes").append(["no"])
    for name, state, text in (("more", "visible", "=cold"), ("secret", "hidden", "no")):
        sheet = book.create_sheet(name)
        sheet.sheet_state, sheet["A1"], sheet["B1"], sheet["A2"] = state, "text", "day", text
        sheet["A2"].data_type = "s"
    book.save("a.xlsx")
    return "a.xlsx", ["hot", "tea", "1984", "=cold"]


@pytest.mark.parametrize("make", [word_document, book, report, workbook])
def test_the_text_and_nothing_else(store, cli, make):
    name, expected = make()
    assert sentences_of(name) == expected
    content = Path(name).read_bytes()
    database = store(tokenizer="whitespace")
    assert cli("ingest", "test.db", "-", stdin=content).failed("--format")
    database.ingest(name)
    assert table("test.db") == reference.count(split(expected), 3)
    scored = cli("score", "test.db", "--format", name[2:], "--json", stdin=content)
    assert [row["text"] for row in scored.rows] == expected
    database.remove(name)
    assert table("test.db") == {}


@pytest.mark.parametrize("make", [word_document, book, report, workbook])
def test_a_file_that_is_cut_short(cli, write, make):
    name, _ = make()
    write(name, Path(name).read_bytes()[:100])
    assert cli("ingest", "a.db", name).failed(name, "whole copy")


def test_a_workbooks_other_fields(store, cli):
    name, _ = workbook()
    assert cli("ingest", "test.db", name, "--field", "body").failed("'day', 'Text'")
    assert "notes" in cli("ingest", "test.db", name, "--keep-text", "--keep", "day").err
    assert store().trend("hot", "day")[0][1:3] == ("2027-01-01 00:00:00", 1)


def test_a_pdf_with_no_text():
    with pytest.raises(InputError, match=r"no text.*OCR"):
        sentences_of(pdf([], []))


def test_a_book_with_drm():
    name, _ = book(**{"META-INF/encryption.xml": '<a><CipherReference URI="b.xhtml"/></a>'})
    with pytest.raises(InputError, match="DRM"):
        sentences_of(name)


def test_an_archive_may_expand_only_so_far(cli, monkeypatch):
    name, _ = book(**{"b.xhtml": " " * 10**8})
    assert cli("ingest", "a.db", name, "--memory", "300M").failed(name, "--memory")
    monkeypatch.setattr(office, "MOST_EXPANDED", 10**7)
    assert cli("ingest", "a.db", name).failed(name, "expand")


def test_a_footnotes_number_is_apart_from_its_word():
    assert sentences_of(pdf(["stress^12 and mp3 and H2O"])) == ["stress 12 and mp3 and H2O"]
