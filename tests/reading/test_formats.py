"""Each format gives its text and nothing else, and a file that is not what its name says is refused."""

import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
import reference
from helpers import ROOT, SAM, SYMLINKS, WORDS, contents, read_lines, sentences_of, split, table

from ngramdb.errors import InputError, NotTextError
from ngramdb.reading.deciding import decide
from ngramdb.reading.files import File, named_file
from ngramdb.reading.formats import json_records, xml
from ngramdb.reading.options import Reading, ReadOptions

LINES = ["Tea & café for two.", "The pond froze.", "1984"]
TEXT = "\n".join(LINES) + "\n"
EXPECTED = reference.count(split(["Tea & café for two .", "The pond froze .", "1984"]), 3)
RECORDS = [{"id": number, "text": line, "tags": ["x", {"text": "no"}]} for number, line in enumerate(LINES)]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
HTML = """<!DOCTYPE html>
<html><head><meta charset="utf-8"><style>p {color: red}</style><script>if (a<b) write("<p>no</p>")</script></head>
<body><!-- no --><![odd]><p class="a>b">Tea &amp; <b>caf</b>&eacute;
for <ruby>two<rp>(<rt>no</ruby>.<p>The pond froze.<br>1984<svg><svg></svg><text>no</text></svg>
<template><p>no</template><a href="cut"""
XML = """<?xml version="1.0"?>
<!DOCTYPE corpus SYSTEM "absent.dtd" [<!ENTITY drink "Tea">]>
<corpus xmlns="urn:x"><teiHeader><title>no</title></teiHeader><!-- no --><?style no?>
<note id="no">&drink; <![CDATA[&]]> <hi>caf</hi>&eacute;
for two.</note><row><s><w>The</w><w>pond</w><w>froze</w><c>.</c></s></row>
<row><year>1984</year><empty/></row></corpus>"""
SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>Tea & café</i>
for <font color="red">two</font>.

2
00:00:03.000 --> 00:00:04.000 X1:1
The pond froze.
3
00:00:04,000 --> 00:00:05,000

4
00:00:05,000 --> 00:00:06,000
1984
"""
VTT = """WEBVTT - no
Kind: captions

STYLE
::cue {color: red}

opening
00:01.000 --> 00:02.000 align:start
<v Pat>Tea &amp; café
for<00:00:01.500><c> two.</c>

NOTE no
no

2
00:00:03.000 --> 00:00:04.000
The pond froze.

00:05.000 --> 00:06.000
1984

"""


def word_rows(*words):
    """Each word is its id, its form and perhaps its last cell."""
    cells = (word.split() for word in words)
    return "".join("\t".join([id, form, "lemma", "X", *"_____", *(misc or "_")]) + "\n" for id, form, *misc in cells)


CONLLU = "\n".join(
    [
        f"# sent_id = 1\n# text = {LINES[0]}\n# text_en = no\n" + word_rows("1 Tea", "2 and"),
        word_rows("1-2 The", "1 Th", "2 e", "3 pond", "3.1 no", "4 froze SpaceAfter=No", "5 ."),
        "# text = 1984\n" + word_rows("1 1984"),
    ]
)
DOCUMENTS = {"html": HTML, "xml": XML, "srt": SRT, "vtt": VTT, "conllu": CONLLU}
DOCUMENTS |= {"json": json.dumps(RECORDS, indent=2), "jsonl": JSON_LINES}
ROWS = "".join(f"{number},{line}\n" for number, line in enumerate(LINES))
FIRST, SECOND = TEXT[:20].encode(), TEXT[20:].encode()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


SAME_TEXT = {f"a.{format}": content for format, content in DOCUMENTS.items()} | {
    "lines.json": JSON_LINES,
    "array.json.gz": gzip.compress(json.dumps([*RECORDS, None, {}, {"text": None}]).encode("utf-8-sig")),
    "strings.json": json.dumps(LINES),
    "one.json": json.dumps({"Text": TEXT}, indent=1),
    "joined.json": "".join(map(json.dumps, RECORDS)),
    "pretty.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "arrays.json": "[]" + json.dumps(RECORDS[:1]) + '\n[{"text": "The pond froze."}, {"text": 1984, "n": NaN}]',
    "declared.htm": HTML.replace("utf-8", "iso-8859-1").replace("&eacute;", "é").encode("latin-1"),
    "saved-again.html": HTML.replace("utf-8", "iso-8859-1").replace("&eacute;", "é"),
    "undeclared.html": "<pre>" + TEXT + "</pre>",
    "declared.xml": XML.replace("?>", ' encoding="gbk"?>', 1).replace("&eacute;", "é").encode("gbk"),
    "wide.xml": XML.replace("?>", ' encoding="UTF-16"?>', 1).encode("utf-16"),
    "lines.xml": f'<a xml:space="preserve">{TEXT.replace("&", "&#38;")}</a>',
    "a.xhtml": "<html><style>no</style><script/><p>Tea &amp; café for two.</p><i>The</i> pond froze.<br/>1984</html>",
    "feed.xml": "<rss><title>Tea &amp; café for two.</title><description><![CDATA[<p>The <b>pond</b> froze.]]>"
    "&lt;br&gt;1984</description></rss>",
    "windows.srt": SRT.replace("\n", "\r\n").encode("utf-8-sig"),
    "a.jsonl.1": JSON_LINES,
    "a.jsonl.2027-01-01": JSON_LINES,
    "a.jsonl.1.gz": gzip.compress(JSON_LINES.encode()),
    "a.jsonl-20270101.gz": gzip.compress(JSON_LINES.encode()),
    "a.csv.2027-01-01T10:00:00Z": "id,text\n" + ROWS,
    "title.csv": "Ponds, 2027\nA survey,\n\nid,text\n" + ROWS,
    "notes.csv": "exported,today\n\nid,text\n" + ROWS,
    "comments.csv": '# made by "hand, mostly\n# columns,text\nid,text\n' + ROWS,
    "hash.csv": "#,text\n" + ROWS,
    "break.csv": '"row\nnumber",text\n' + ROWS,
    "break-after.csv": 'text,"row\nnumber"\n' + TEXT,
    "title.tsv": '"Ponds" in winter\n"row\nnumber"\ttext\n' + ROWS.replace(",", '\t"').replace("\n", '"\n'),
    "padded.xz": lzma.compress(FIRST) + bytes(2**17) + lzma.compress(SECOND) + bytes(4),
    "two.bz2": bz2.compress(FIRST) + bz2.compress(b"") + bz2.compress(SECOND),
    "two.gz": gzip.compress(FIRST) + gzip.compress(SECOND) + bytes(8),
    "two.zst": zstd(FIRST) + zstd(SECOND),
}


@pytest.mark.parametrize("name", SAME_TEXT)
def test_the_text_and_nothing_else(store, write, name):
    database = store()
    database.ingest(write(name, SAME_TEXT[name]))
    assert table("test.db") == EXPECTED
    database.remove(name)
    assert table("test.db") == {}


@pytest.mark.parametrize("format", DOCUMENTS)
def test_where_a_file_is_cut_into_blocks_does_not_matter(write, monkeypatch, format):
    write(f"a.{format}", DOCUMENTS[format])
    for size in range(5, 30):
        monkeypatch.setattr("ngramdb.support.budget.Budget.read_bytes", size)
        assert sentences_of(f"a.{format}") == LINES, size


@pytest.mark.parametrize("format", DOCUMENTS)
def test_a_reader_stops_where_the_counted_part_did(write, format):
    file = named_file(write("a", DOCUMENTS[format] + "<p>later"))
    reading = Reading(format, field="text" * ("json" in format))
    assert read_lines(file._replace(stop=len(DOCUMENTS[format].encode())), reading) == LINES


@pytest.mark.parametrize("format", DOCUMENTS)
def test_a_format_that_the_name_hides_is_an_error_with_a_way_out(cli, write, format):
    name = write("RC_2005-12.zst", zstd(DOCUMENTS[format].encode()))
    assert cli("ingest", "a.db", name).failed(name, f"--format {format}")
    assert cli("ingest", "a.db", name, "--format", format).status == 0
    assert table("a.db") == EXPECTED
    assert sentences_of(name, format="text") == [
        " ".join(line.split()) for line in DOCUMENTS[format].split("\n") if line
    ]
    scored = cli("score", "a.db", "--format", format, "--json", stdin=DOCUMENTS[format])
    assert [row["text"] for row in scored.rows] == LINES


@pytest.mark.parametrize("command", ["score", "perplexity", "correct", "rerank", "decode", "classify", "tag"])
def test_every_command_reads_a_stream_in_any_format(store, cli, command):
    for name, tagged in (("test.db", "a/X b/Y"), ("other.db", "c/X")):
        store([tagged], name, tokenizer="whitespace").close()
    arguments = (
        [command, "-", "test.db", "other.db", "--json"] if command == "classify" else [command, "test.db", "--json"]
    )
    expected = cli(*arguments, stdin=TEXT).rows
    assert expected
    assert cli(*arguments, stdin=JSON_LINES).failed("standard input", "--format jsonl")
    assert cli(*arguments, "--format", "jsonl", stdin=JSON_LINES).rows == expected
    assert cli(*arguments, "--format", "csv", "--field", "b", stdin="a,b\n" + ROWS).rows == expected
    assert cli(*arguments, "--column", 2, stdin=ROWS.replace(",", "\t")).rows == expected


def test_looking_at_a_long_stream_loses_none_of_it(store, cli):
    store(SAM).close()
    lines = [f"é{number}" for number in range(30_000)]
    scored = cli("score", "test.db", "--json", stdin=bz2.compress("\n".join(lines).encode()))
    assert [row["text"] for row in scored.rows] == lines


def test_a_number_at_the_end_of_a_cue_is_text(write):
    cues = "WEBVTT\n\n{0}\n \nin\n1984\n\n{0}\nthen\n \nname\n{0}".format("00:01.000 --> 00:02.000")
    assert sentences_of(write("a.vtt", cues)) == ["in 1984", "then"]


@pytest.mark.parametrize("format", DOCUMENTS)
def test_an_empty_file_has_no_sentences(write, format):
    assert sentences_of(write(f"a.{format}", "")) == []


@SYMLINKS
def test_a_link_has_the_format_of_its_file(store, write):
    os.symlink(write("a.jsonl", JSON_LINES), "current")
    assert sentences_of("current") == LINES
    store().ingest("current")
    assert table("test.db") == EXPECTED


@pytest.mark.parametrize(
    ("content", "format"),
    [(JSON_LINES, "jsonl"), (JSON_LINES + '{"te', "jsonl"), ('{"te', "jsonl"), ("{}{}", "json"), ("[{}]\n", "json")],
)
def test_json_with_an_object_on_each_line_can_grow(content, format):
    assert decide(File("a.json", "a.json", content=content.encode()), ReadOptions()).format == format


@pytest.mark.parametrize("name", ["a.log", "a.jsonl", "a.tsv", "a.csv", "a.html"])
def test_half_a_character_at_the_end_does_not_stop_a_decision(name):
    assert (
        decide(File(name, name, content="text\ncafé".encode()[:-1]), ReadOptions(), WORDS.settings).encoding == "utf-8"
    )


def test_a_recorded_reading_is_followed_whatever_the_file_looks_like(write):
    assert read_lines(named_file(write("a.json", '{"text": "a"}\n')), Reading(field="", rules=1)) == ['{"text": "a"}']
    assert read_lines(named_file(write("a.csv", 'text,"row\nnumber"\na\n')), Reading("csv", field="text", rules=1)) == [
        'number"',
        "a",
    ]
    quoted = named_file(write("a.tsv", 'id\ttext\n1\t"a\n2\tb"\n'))
    assert read_lines(quoted, Reading("tsv", field="text", rules=1)) == ["a", "2 b"]


def archive(kind):
    sink = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(sink, "w") as zipped:
            zipped.writestr("a.txt", TEXT)
    else:
        with tarfile.open(fileobj=sink, mode="w:gz") as tar:
            tar.addfile(tarfile.TarInfo("a.txt"))
    return sink.getvalue()


def entity_bomb(padding=0):
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return f'<!DOCTYPE a [<!ENTITY e0 "{"ha " * 99}">{levels}]><a>{"<!-- -->" * padding}&e9;</a>'


SECOND_BZ2 = bz2.compress(SECOND)
BAD_FILES = {
    "a.zip": (archive("zip"), "unzip"),
    "a.tgz": (archive("tar"), "tar archive"),
    "second.bz2": (bz2.compress(FIRST) + SECOND_BZ2[:5] + b"?" + SECOND_BZ2[6:], "damaged"),
    "garbage.xz": (lzma.compress(FIRST) + b"and some more bytes", "damaged"),
    "garbage.gz": (gzip.compress(FIRST) + b"and some more bytes", "damaged"),
    "garbage.zst": (zstd(FIRST) + b"and some more bytes", "damaged"),
    "cut.json": (json.dumps(RECORDS)[:-1], "ends inside an array"),
    "comma.json": ('[\n{"text": "a"}\n{"text": "b"}]', "line 3"),
    "broken.json": ('[\n{"text": "a"},\n{"id": 1,\n"text": b}]', "line 4"),
    "numbers.json": ("[1, 2]", "not a JSON object"),
    "wrapped.json": (json.dumps({"data": RECORDS}), "'data.text'"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "broken.xml": ("<a>\n<b></a>", "line 2"),
    "deep.xml": ("<a>" * 20_000, "nested"),
    "outside.xml": ('<!DOCTYPE a [<!ENTITY e SYSTEM "good.txt">]><a>&e;</a>', "never opened"),
    "undeclared.xml": ('<!DOCTYPE a SYSTEM "good.txt"><a>&mine;</a>', "'mine'"),
    "bomb.xml": (entity_bomb(), "entities"),
    "large-bomb.xml": (entity_bomb(padding=100_000), "entities"),
    "prose.srt": (TEXT, "not SRT"),
    "prose.vtt": (TEXT, "not WebVTT"),
    "prose.conllu": (TEXT, "line 1"),
    "data-says-text.csv": ("id,kind,body\na,text,hello\n", "'body'"),
    "word-list.csv": ("word\ncat\ntext\ndog\n", "'word'"),
    "title.csv": ("A survey\nid,body\n1,a\n", "'id', 'body'"),
    "numbered.txt": ("1\tThe pond froze.\n2\tIt is cold.\n", "--column"),
    "google.txt": ("the cat\t1999,3,1\t2000,4,1\nthe dog\t1999,3,1\n", "import"),
    "uniq.txt": ("     12 the cat\n      3 the dog\n", "import"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_and_nothing_changes(store, cli, write, name):
    store(SAM).close()
    before = contents("test.db")
    content, cause = BAD_FILES[name]
    assert cli("ingest", "test.db", write("good.txt", TEXT), write(name, content)).failed(name, cause)
    assert contents("test.db") == before


@pytest.mark.parametrize(("name", "start"), [("a.json", '{\n"text": "'), ("a.xml", "<a><!--")])
def test_what_cannot_be_streamed_has_a_limit(write, monkeypatch, name, start):
    for module in (json_records, xml):
        monkeypatch.setattr(module, "MAX_RECORD", 1000)
    with pytest.raises(InputError, match="over the limit"):
        sentences_of(write(name, start + "a " * 10_000))


@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz", "a.counts", "a.csv.xz", "a.parquet", "a.parquet.bz2", "a.lm"])
def test_models_and_exports_are_not_text(store, name):
    database = store(SAM)
    (database.freeze if name == "a.lm" else database.export)(name)
    kind = "an ARPA model" if "arpa" in name else "a frozen model" if name == "a.lm" else "a file of counts"
    for path in [name] if "parquet" in name else [name, Path("renamed")]:
        Path(name).rename(path)
        with pytest.raises(NotTextError, match=kind) as refusal:
            sentences_of(path)
        assert refusal.value.kind == kind


@pytest.mark.parametrize(
    "text",
    [
        "BZh is how bzip2 starts\nBZh9 too\n",
        "1\tone line alone\n",
        "1\tChapter one\nIt was cold.\n",
        "1 In the beginning\n2 And then\n",
        "We won 3\nThey won 2\n",
        '{"a": 1} is an object\nand this is not\n',
        '["Hush," she said]\n',
        "[1] A note\n{sea|see} you\n",
        "<s> a b </s>\n<html> starts a page\n",
        "A model starts so:\n\\data\\\nngram 1=5\nand then goes on.\n",
        "1\n12:30 to 13:00\n",
    ],
)
def test_ordinary_text_raises_no_alarm(write, text):
    assert sentences_of(write("a.txt", text)) == [" ".join(line.split()) for line in text.splitlines()]


def test_a_column_of_a_table_with_no_header(cli, write):
    write("a.txt", "".join(f"{number}\teng\t{line}\n" for number, line in enumerate(LINES)))
    assert cli("ingest", "a.db", "a.txt", "--column", 4).failed("no column 4")
    assert cli("ingest", "a.db", "a.txt", "--column", 0).failed("from 1", status=2)
    assert cli("ingest", "a.db", write("a.jsonl", JSON_LINES), "--column", 1).failed("no numbered columns")
    assert cli("ingest", "a.db", "a.txt", "--column", 3).status == 0
    assert table("a.db") == EXPECTED
    assert cli("perplexity", "a.db", "a.txt").failed("--column")
    assert len(cli("score", "a.db", "a.txt", "--json").rows) == 3
    assert cli("remove", "a.db", "a.txt", "--column", 3).status == 0
    assert table("a.db") == {}
    assert sentences_of(write("a.csv", ROWS), column=2) == LINES
    assert sentences_of(write("c.csv", "1,a; b\n2,c; d\n"), column=2) == ["a; b", "c; d"]
    assert sentences_of(write("b.csv", "1;a, b, c\n2;d\n"), column=2) == ["a, b, c", "d"]


@pytest.mark.parametrize("row", ["{0}\t{1}\n", "{1}\t{0}\n", "{0}\t{1}\ten\n"])
def test_a_quote_that_another_row_closes_is_text(write, row):
    cells = ['"Wait here', "It is cold.", 'Come back"']
    text = row.format("id", "sentence") + "".join(row.format(*pair) for pair in enumerate(cells))
    assert sentences_of(write("a.tsv", text), field="sentence") == cells


def test_a_tsv_that_gains_its_first_line_break_in_a_cell(cli, write):
    cli("ingest", "a.db", write("a.tsv", "id\ttext\n1\ta b\n"))
    write("a.tsv", 'id\ttext\n1\ta b\n2\t"c\nd"\n')
    assert cli("ingest", "a.db", "a.tsv").failed("line 4", "`remove` it and ingest it again")
    assert cli("remove", "a.db", "a.tsv").status == cli("ingest", "a.db", "a.tsv").status == 0
    assert table("a.db") == reference.count(split(["a b", "c", "d"]), 3)


def test_a_document_is_one_sentence(store, write, cli):
    write("a.jsonl", '{"text": "a\\r\\nb\\n\\nc"}\n{"text": "d"}\n')
    store().ingest([write("a.txt", "e\n\nf\n"), "a.jsonl", write("a.html", "<p>g<p>h")], sentences="document")
    assert table("test.db") == reference.count(split(["a b c", "d", "e f", "g h"]), 3)
    assert [row["text"] for row in cli("score", "test.db", "a.txt", "--sentences", "document", "--json").rows] == [
        "e f"
    ]


def test_captions_that_roll_give_each_line_once(write):
    cues = [
        ("00.000", "02.000", " \npour<00:00:01.000><c> the</c>"),
        ("02.000", "02.010", "pour the\n "),
        ("02.010", "04.000", "pour the\ntea<00:00:03.000><c> now</c>"),
        ("04.000", "04.010", "tea now\n "),
        ("04.010", "05.000", "tea now\nno"),
        ("06.000", "07.000", "a<00:00:06.500> cup"),
        ("07.000", "07.500", "a cup"),
        ("08.000", "09.000", "no"),
        ("09.000", "10.000", "no"),
    ]
    write("a.vtt", "WEBVTT\n\n" + "".join("00:00:{} --> 00:00:{}\n{}\n\n".format(*cue) for cue in cues))
    assert sentences_of("a.vtt") == ["pour the", "tea now", "no", "a cup", "no", "no"]


@pytest.mark.parametrize("keep_text", [False, True])
def test_prose_whose_lines_end_in_cr_cr_lf(store, write, keep_text):
    text = (ROOT / "LICENSE").read_text("utf-8")
    store(name="clean.db").ingest(write("clean.txt", text))
    database = store(keep_text=keep_text)
    database.ingest(write("a.txt", text.replace("\n", "\r\r\n")))
    assert table("test.db") == table("clean.db")
    assert (database.sources()[0].sentences, database.check()) == ("prose", [])
