"""A table's dialect is decided once, so that a file gives the same text whether it is read whole or as it grows."""

import json
from itertools import accumulate, pairwise, product

import pytest

from ngramdb.errors import InputError
from ngramdb.reading.files import File
from ngramdb.reading.options import Reading
from ngramdb.reading.records import with_dialect
from ngramdb.settings import Settings
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.tokenizers import load_tokenizer

TSV = Reading("tsv", field="text")
TOKENIZER = load_tokenizer(Settings())
QUOTED = 'id\ttext\n1\t"yes"\n'
WITH_LINE_BREAK = 'id\ttext\n1\t"one\ntwo"\n'


def as_file(text, **span):
    return File("a.tsv", "a.tsv", content=text.encode(), **span)


def sentences(file, reading):
    return [line for line in "".join(read_chunks(file, reading, TOKENIZER)).split("\n") if line]


def as_it_grows(*parts):
    """The sentences of each part when it has just been appended, and those of the whole file afterwards."""
    text, reading = "".join(parts), with_dialect(as_file(parts[0]), TSV)
    edges = pairwise([0, *accumulate(map(len, parts))])
    by_part = [sentences(as_file(text, start=start, stop=stop), reading) for start, stop in edges]
    return by_part, sentences(as_file(text), reading)


@pytest.mark.parametrize(
    ("format", "text", "delimiter", "quoting", "header_line"),
    [
        ("csv", "sep=;\n;;\nid;text\n1;a\n", ";", "strict", 3),
        ("csv", "a,b,c;text\n", ";", "strict", 1),
        ("tsv", QUOTED, "\t", "within-lines", 1),
        ("tsv", WITH_LINE_BREAK, "\t", "across-lines", 1),
        ("tsv", QUOTED + '2\t"no" he said\n', "\t", "none", 1),
    ],
)
def test_the_recorded_dialect(format, text, delimiter, quoting, header_line):
    dialect = with_dialect(as_file(text), Reading(format, field="text")).dialect
    assert json.loads(dialect) == {"delimiter": delimiter, "quoting": quoting, "header_line": header_line}


def test_nothing_is_decided_twice_or_for_other_formats_or_without_a_header():
    decided = with_dialect(as_file(QUOTED), TSV)
    assert with_dialect(as_file(WITH_LINE_BREAK), decided) == decided
    assert with_dialect(as_file(QUOTED), Reading("jsonl", field="text")) == Reading("jsonl", field="text")
    assert with_dialect(as_file("\n"), TSV) == TSV
    assert sentences(as_file("\n"), TSV) == []


def test_a_recorded_delimiter_and_header_are_not_guessed_again():
    reading = Reading("csv", field="text", dialect='{"delimiter": ";", "quoting": "strict", "header_line": 2}')
    assert sentences(as_file("text,title\nid;text\n1;a, b\n"), reading) == ["a, b"]


@pytest.mark.parametrize(("first", "expected"), [(QUOTED, ["yes"]), (WITH_LINE_BREAK, ["one", "two"])])
def test_a_quoted_tsv_grows_by_a_badly_quoted_cell(first, expected):
    by_part, whole = as_it_grows(first, '2\t"no" he said\n"3" x\t"a ""b""\tc"\n')
    assert by_part == [expected, ['"no" he said', 'a "b"\tc']]
    assert whole == [*expected, '"no" he said', 'a "b"\tc']


def test_a_later_row_does_not_close_a_quote():
    by_part, whole = as_it_grows(QUOTED, '2\t"Wait here\n', '3\tCome back"\n')
    assert by_part == [["yes"], ['"Wait here'], ['Come back"']]
    assert whole == ["yes", '"Wait here', 'Come back"']


def test_a_tsv_with_line_breaks_in_cells_may_grow_by_more_but_not_end_inside_one():
    assert as_it_grows(WITH_LINE_BREAK, '2\t"a\nb"\n3\t"c\n4\t"d"\n')[1] == ["one", "two", "a", "b", '"c', "d"]
    with pytest.raises(InputError, match=r"line 4: .* Close each quote"):
        as_it_grows(WITH_LINE_BREAK, '2\t"open\n')


@pytest.mark.parametrize("first", [QUOTED, WITH_LINE_BREAK, 'id\ttext\n1\t"a" b\n', "id\ttext\n"])
def test_the_whole_is_the_sum_of_the_parts(first):
    cells = ["a", '"a"', '"a" b', '"a', 'a"', '"', '""', '"a\nb"', ' "a"']
    for added in product(cells, repeat=3):
        try:
            by_part, whole = as_it_grows(first, *(f"2\t{cell}\n" for cell in added))
        except InputError:
            assert {'"a', '"'} & set(added) if first == WITH_LINE_BREAK else '"a\nb"' in added
        else:
            assert [sentence for part in by_part for sentence in part] == whole, added


def test_with_no_dialect_all_the_content_up_to_stop_decides():
    grown = as_file(QUOTED + '2\t"no" he said\n')
    assert sentences(grown._replace(stop=len(QUOTED)), TSV) == ["yes"]
    assert sentences(grown, TSV) == ['"yes"', '"no" he said']
    plain = 'id\ttext\n1\t"no" he said\n'
    assert sentences(as_file(plain + '2\t"yes"\n', start=len(plain)), TSV) == ['"yes"']
