"""Files of counts as people have them, and the settings that go with an export."""

import json
import logging
import shlex
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import SAM, contents, table

import ngramdb
from ngramdb.exchange.exported_settings import import_options
from ngramdb.settings import Settings


@pytest.mark.parametrize("name", ["vocab.csv", "vocab.counts", "vocab.parquet", "2gm-0001.csv"])
def test_an_export_with_a_name_from_web_1t(store, cli, name):
    store(["<S> a <UNK>"], tokenizer="whitespace").export(name)
    assert cli("import", "copy.db", name).status == 0
    assert table("copy.db") == table("test.db")


@pytest.mark.parametrize("years", [2, 4, 5])  # these wrap round to a negative number, to 0 and to a positive one
def test_years_that_sum_past_the_largest_count(cli, write, years):
    write("1-00000", "a\t1999,1,1\nb" + f"\t2000,{2**62},1" * years + "\n")
    assert cli("import", "a.db", "1-00000").failed("line 2", "sum to over")
    assert not Path("a.db").exists()


def test_years_that_sum_to_the_largest_count(cli, write):
    cli("import", "a.db", write("1-00000", f"a\t1999,{2**62},1\t2000,{2**62 - 1},1\na b\t1999,5,1\n"))
    assert table("a.db") == {(1, "", "a"): 2**63 - 1, (2, "a", "b"): 5}


@pytest.mark.parametrize("options", [[], ["--format", "google-books"]])
def test_zipped_counts(cli, options):
    with zipfile.ZipFile("1gram.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1gram.csv", "a\t1999\t7\t3\t2\n")
    outcome = cli("import", "a.db", "1gram.csv.zip", *options)
    assert outcome.failed("1gram.csv.zip")
    assert "zip archive" in outcome.err.lower() and "unzip" in outcome.err


@pytest.mark.parametrize("word", ["10\xa0000", "\u3000", "a\x01b", "x" * 1_000_001], ids=len)
@pytest.mark.parametrize("name", ["a.counts", "a.csv"])
def test_rows_with_bad_words_can_be_skipped_and_removed(store, cli, write, word, name):
    store(SAM, order=2, lowercase=True)
    before = contents("test.db")
    rows = [("", "Owl", 2), ("", word, 1), (word, "Owl", 1), ("<s>", "Owl", 2)]
    if name == "a.csv":
        write(name, "order,context,word,count\n" + "".join(f"{1 + bool(c)},{c},{w},{n}\n" for c, w, n in rows))
    else:
        write(name, "".join(f"{c} {w}\t{n}\n" for c, w, n in rows))
    assert cli("import", "test.db", name).failed(repr(word)[:20], "--skip-bad-words")
    assert contents("test.db") == before

    expected = table("test.db") | {(1, "", "owl"): 2, (2, "<s>", "owl"): 2}
    assert "bad words: 2" in cli("import", "test.db", name, "--skip-bad-words").err
    assert table("test.db") == expected
    assert cli("remove", "test.db", name).status == 0
    assert contents("test.db") == before


@pytest.mark.parametrize("name", ["a.txt", "a.counts"])
@pytest.mark.parametrize("width", [4, 7])  # of BSD and of GNU
def test_counts_from_uniq(cli, write, name, width):
    rows = [(12345678, "1990"), (30, ""), (3, "in\t1990"), (2, "7 8")]
    cli("import", "a.db", write(name, "".join(f"{count:{width}} {ngram}\n" for count, ngram in rows)))
    assert table("a.db") == {(1, "", "1990"): 12345678, (2, "in", "1990"): 3, (2, "7", "8"): 2}
    cli("remove", "a.db", name)
    assert table("a.db") == {}


@pytest.mark.parametrize(("text", "word"), [("      3 1990\n", "1990"), ("      3 cat\n", "cat"), ("3\tcat\n", "cat")])
def test_a_count_that_comes_first_is_not_taken_for_a_word(cli, text, word):
    assert cli("import", "a.db", "-", "--format", "counts", stdin=text).failed("wrong order", "--format uniq")
    cli("import", "a.db", "-", "--format", "uniq", stdin=text)
    assert table("a.db") == {(1, "", word): 3}


@pytest.mark.parametrize("text", ["1990\t3\n", "1990 3\n", "  1990\t3\n"])
def test_a_number_may_be_a_word(cli, write, text):
    cli("import", "a.db", write("a.counts", text))
    assert table("a.db") == {(1, "", "1990"): 3}


@pytest.mark.parametrize("tokenizer", ["words", "chars", "whitespace"])
def test_parquet_holds_the_settings(store, tokenizer):
    original = store(["The cat sat."], order=4, tokenizer=tokenizer, lowercase=True)
    original.export("a.parquet")
    copy = store(name="copy.db")
    copy.import_counts("a.parquet")
    assert copy.settings == original.settings
    assert copy.count("The") == 1


def test_a_damaged_parquet_export_never_gives_other_counts(store, write):
    store(SAM).export("a.parquet")
    sound = Path("a.parquet").read_bytes()
    counts = pq.read_metadata("a.parquet").row_group(0).column(3)
    refusals = 0
    for place in range(counts.dictionary_page_offset, counts.data_page_offset, 3):
        damaged = write("b.parquet", sound[:place] + bytes([sound[place] ^ 2]) + sound[place + 1 :])
        try:
            store(name=f"{place}.db").import_counts(damaged)
        except ngramdb.InputError as error:
            refusals += "b.parquet" in str(error)
        else:
            assert table(f"{place}.db") == table("test.db")
    assert refusals


def test_parquet_holds_the_order_that_was_exported(store):
    original = store(SAM, order=4)
    original.export("a.parquet", order=3, min_count=3)  # only unigrams are left
    copy = store(name="copy.db")
    copy.import_counts("a.parquet")
    assert copy.settings == replace(original.settings, order=3)


def with_settings(name, **changes):
    counts = pq.read_table(name)
    settings = json.loads(counts.schema.metadata[b"ngramdb"]) | changes
    pq.write_table(counts.replace_schema_metadata({"ngramdb": json.dumps(settings)}), name)


def test_parquet_holds_the_rules_of_the_first_release(store, cli):
    store(SAM).export("a.parquet")
    old = Settings(3, "words", False, "6a842a750194ceb7", rules=1)
    with_settings("a.parquet", **asdict(old))
    cli("import", "copy.db", "a.parquet")
    with ngramdb.open("copy.db") as copy:
        assert copy.settings == old
    assert import_options(old) == "--tokenizer words-1"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rules": 99}, "newer release"),
        ({"tokenizer": None}, "damaged"),
        ({"order": 0}, "damaged"),
        ({"fingerprint": "0123"}, "split text differently"),
        ({"tokenizer": "other"}, "--tokenizer whitespace"),
    ],
)
def test_settings_that_cannot_be_followed(store, cli, changes, cause):
    store(SAM).export("a.parquet")
    with_settings("a.parquet", **changes)
    assert cli("import", "copy.db", "a.parquet").failed("a.parquet", cause)
    assert not Path("copy.db").exists()


def test_parquet_from_elsewhere_has_no_settings(store):
    store(SAM, order=2, lowercase=True).export("a.parquet")
    pq.write_table(pq.read_table("a.parquet").replace_schema_metadata(), "a.parquet")
    copy = store(name="copy.db")
    copy.import_counts("a.parquet")
    assert (copy.settings.order, copy.settings.tokenizer, copy.settings.lowercase) == (2, "whitespace", False)


@pytest.mark.parametrize(
    ("settings", "option"), [({"lowercase": True}, "--no-lowercase"), ({"tokenizer": "chars"}, "--tokenizer words")]
)
def test_an_export_that_does_not_fit_needs_an_option(store, cli, settings, option):
    store(["a b"], "other.db", **settings).export("a.parquet")
    store(SAM)
    before = contents("test.db")
    assert cli("import", "test.db", "a.parquet").failed("do not fit", option)
    assert contents("test.db") == before
    for name in ("test.db", "new.db"):
        assert "will not match" in cli("import", name, "a.parquet", *option.split()).err
        assert table(name)[1, "", "a"] == 1


def test_exports_that_do_not_fit_each_other(store, cli):
    store(SAM, "a.db").export("a.parquet")
    store(SAM, "b.db", tokenizer="chars").export("b.parquet")
    assert cli("import", "new.db", "a.parquet", "b.parquet").failed("b.parquet", "tokenizers differ")


def test_a_lowercase_store_folds_an_export(store):
    store(["The cat, the dog."]).export("a.parquet")
    copy = store(name="copy.db", lowercase=True)
    copy.import_counts("a.parquet")
    store(["The cat, the dog."], "direct.db", lowercase=True)
    assert (copy.settings.tokenizer, table("copy.db")) == ("words", table("direct.db"))


@pytest.mark.parametrize("name", ["a.csv", "a.counts"])
def test_export_prints_the_options_to_import_with(store, cli, name):
    original = store(SAM, order=2, lowercase=True)
    options = cli("export", "test.db", name).err.partition("Import it with")[2]
    cli("import", "copy.db", name, *shlex.split(options))
    with ngramdb.open("copy.db") as copy:
        assert copy.settings == original.settings


def test_export_is_silent_when_no_option_is_needed(store, caplog):
    with caplog.at_level(logging.INFO, "ngramdb"):
        store(SAM, "a.db", tokenizer="whitespace").export("a.csv")
        store(SAM, "b.db", lowercase=True).export("b.parquet")
    assert not caplog.records
