"""The same sentences in other forms: as records, marked up, wrapped, compressed, or in many files."""

import gzip
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import Corpora, read, stretches

TIMES = "00:00:01.000 --> 00:00:02.000"
SENTENCES_IN_A_PARAGRAPH = 5


def _json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)


def _quoted(line: str) -> str:
    return '"' + line.replace('"', '""') + '"'


def _word_rows(line: str) -> str:
    return "".join(f"{number}\t{word}" + "\t_" * 8 + "\n" for number, word in enumerate(line.split(), 1))


# For each suffix: the lines that start the file, how a sentence is written, and the lines that end the file.
LAYOUTS = {
    "txt": ([], str, []),
    "jsonl": ([], lambda line: _json(text=line), []),
    "json": (["["], lambda line: _json(text=line) + ",", ['{"text": ""}]']),
    "kaldi": ([], lambda line: f"utt-001 {line}", []),
    "csv": (["id,text"], lambda line: f"1,{_quoted(line)}", []),
    "tsv": (["id\ttext"], lambda line: f"1\t{_quoted(line)}", []),
    "html": (["<html>"], lambda line: f"<p>{escape(line)}</p>", ["</html>"]),
    "xml": (["<corpus>"], lambda line: f"<s>{escape(line)}</s>", ["</corpus>"]),
    "srt": ([], lambda line: f"1\n{TIMES}\n{escape(line)}\n", []),
    "vtt": (["WEBVTT\n"], lambda line: f"{TIMES}\n{escape(line)}\n", []),
    "conllu": ([], lambda line: f"# text = {line}\n{_word_rows(line)}", []),
}


def laid_out(lines: Iterable[str], suffix: str, times: int = 1) -> Iterator[str]:
    start, spell, end = LAYOUTS[suffix]
    yield from start
    yield from ["\n".join(map(spell, lines))] * times
    yield from end


def in_format(corpora: Corpora, corpus: Path, suffix: str) -> Path:
    name = f"{corpus.stem}.{suffix}"
    if suffix == "gz":
        return corpora.make(name, lambda path: path.write_bytes(gzip.compress(corpus.read_bytes(), 3, mtime=0)))
    if suffix == "parquet":
        return corpora.make(name, lambda path: pq.write_table(pa.table({"text": list(read(corpus))}), path))
    return corpora.file(name, laid_out(read(corpus), suffix))


def as_files(corpora: Corpora, corpus: Path, count: int) -> Path:
    return corpora.files(f"{corpus.stem}-in-{count}-files", filter(None, stretches(corpus, count)))


def as_chats(corpora: Corpora, corpus: Path) -> Path:
    records = (_json(messages=[{"role": "user", "content": line}]) for line in read(corpus))
    return corpora.file(f"{corpus.stem}-chats.jsonl", records)


def as_pages(corpora: Corpora, corpus: Path, count: int) -> Path:
    """Web pages with a script, a menu, links and emphasis. As in real ones, the text is about a sixth of the bytes."""
    head = (
        "<!DOCTYPE html><meta charset=utf-8><script>" + "if (a < b) show('menu');\n" * 100 + "</script><body><nav><ul>"
    )
    head += (
        '<li class="menu-item"><a href="/section/index.html" title="Go"><span>Home</span></a></li>\n' * 30
        + "</ul></nav>"
    )

    def paragraph(line: str) -> str:
        words = list(map(escape, line.split()))
        words[3::7] = map('<a class="reference internal" href="/pages/other.html#part">{}</a>'.format, words[3::7])
        words[5::14] = map('<span class="term"><em>{}</em></span>'.format, words[5::14])
        return f'<div class="row"><div class="column">\n  <p class="text">{" ".join(words)}</p>\n</div></div>'

    pages = ([head, *map(paragraph, lines)] for lines in stretches(corpus, count) if lines)
    return corpora.files(f"{corpus.stem}-in-{count}-pages", pages)


def as_documents(corpora: Corpora, corpus: Path, count: int) -> Path:
    """JSON Lines with so many records, which are spread over a hundred years."""
    records = (
        _json(year=1900 + 100 * number // count, text="\n".join(lines))
        for number, lines in enumerate(stretches(corpus, count))
        if lines
    )
    return corpora.file(f"{corpus.stem}-in-{count}-documents.jsonl", records)


def as_prose(corpora: Corpora, corpus: Path) -> Path:
    """Hard-wrapped paragraphs, with no space before a punctuation mark."""

    def paragraphs() -> Iterator[str]:
        lines = list(read(corpus))
        for start in range(0, len(lines), SENTENCES_IN_A_PARAGRAPH):
            paragraph = re.sub(r" ([.,;:!?])", r"\1", " ".join(lines[start : start + SENTENCES_IN_A_PARAGRAPH]))
            yield textwrap.fill(paragraph, 72, break_long_words=False, break_on_hyphens=False) + "\n"

    return corpora.file(f"{corpus.stem}-prose.txt", paragraphs())


def write_word_document(path: Path, lines: list[str]) -> None:
    import docx

    document = docx.Document()
    last = document.add_paragraph()  # to add each at the end would take time with the square of their number
    for line in filter(str.isprintable, lines):
        last.insert_paragraph_before(line)
    document.save(path)


def write_workbook(path: Path, lines: list[str]) -> None:
    """Each row has a height, as it has when LibreOffice saves it."""
    import openpyxl

    book = openpyxl.Workbook()
    for number, line in enumerate(["text", *filter(str.isprintable, lines)], 1):
        book.active.cell(number, 1, line).data_type = "s"
        book.active.row_dimensions[number].height = 13
    book.save(path)
