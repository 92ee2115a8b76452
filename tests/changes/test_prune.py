"""Stores that `prune` or `ingest --min-count` have cut."""

import random
from collections import Counter
from pathlib import Path

import pytest
import reference
from helpers import SAM, as_text, contents, random_sentences, select, table

import ngramdb

TEXT = random_sentences(1, 600)
PLAIN = {"tokenizer": "whitespace"}


def cut(counts, min_count):
    return {key: count for key, count in counts.items() if key[0] == 1 or count >= min_count}


@pytest.mark.parametrize("counting", [10**9, 30_000, 3000])
def test_a_cut_ingest_equals_ingest_and_prune(store, write, squeeze, counting):
    squeeze(counting)
    whole, direct = store(name="whole.db", **PLAIN), store(name="direct.db", **PLAIN)
    rows = whole.ingest(write("a.txt", as_text(TEXT[: counting // 20]))).rows
    size, sources = whole.path.stat().st_size, whole.sources()
    assert rows + whole.prune(3).rows == direct.ingest("a.txt", min_count=3).rows
    assert table("direct.db") == cut(reference.count(TEXT[: counting // 20], 3), 3)
    assert contents("whole.db") == contents("direct.db")
    assert whole.sources() == sources
    assert whole.path.stat().st_size < size
    assert [(each.stats()["max_undercount"], each.check()) for each in (whole, direct)] == [(2, [])] * 2


@pytest.mark.parametrize("seed", range(8))
def test_every_count_is_within_the_bound(store, write, seed):
    """Batches, cuts, merges and a growing file, beside a plain model of what each does."""
    generator, order = random.Random(seed), 2 + seed % 3
    database, true, expected, bound, log = store(order=order, **PLAIN), Counter(), Counter(), 0, ""

    def counts_of(text):
        return Counter(reference.count([line.split() for line in text.splitlines()], order))

    for step in range(8):
        text, least = as_text(random_sentences(100 * seed + step, 40, 12)), generator.choice([1, 2, 2, 3])
        action, change = generator.choice(["ingest", "grow", "grow", "merge", "prune"]), counts_of(text)
        if action == "prune":
            database.prune(least)
            expected, change = Counter(cut(expected, least)), Counter()
        elif action == "merge":
            store(name=f"{step}.db", order=order, **PLAIN).ingest(write(f"{step}.txt", text), min_count=least)
            database.merge(f"{step}.db")
        elif action == "grow":  # it stops in mid-line, so that the next run must take something back
            before, log = counts_of(log), log + text[: -generator.randint(2, 6)]
            (change := counts_of(log)).subtract(before)
            database.ingest(write("log.txt", log), min_count=least)
        else:
            database.ingest(write(f"{step}.txt", text), min_count=least)
        true.update(change)
        entering = cut(change, least)
        expected.update(
            {key: by for key, by in change.items() if key in entering or (key in expected and action != "merge")}
        )
        expected, bound = +expected, bound + least - 1
        assert table("test.db") == expected
        assert database.stats()["max_undercount"] == bound
        assert all(0 <= true[key] - expected[key] <= bound * (key[0] > 1) for key in true)
        assert database.check() == []
    database.export("a.arpa")
    assert all(total == pytest.approx(1, 1e-4) for total in reference.sums_by_context(reference.read_arpa("a.arpa")))


def test_a_cut_changes_no_ratio_of_a_row_that_stays(store):
    database = store(TEXT)
    before = set(select("test.db", "SELECT * FROM mle"))
    database.prune(2)
    assert set() < set(select("test.db", "SELECT * FROM mle")) < before


def test_a_rerun_cuts_nothing_more(store, write):
    database = store()
    for _ in range(2):
        database.ingest(write("a.txt", as_text(TEXT)), min_count=4)
    assert database.stats()["max_undercount"] == 3


def test_text_cannot_be_taken_out_but_imported_counts_can(store, write, cli):
    store(SAM, "other.db").export("sam.parquet")
    database = store(SAM * 2)
    database.ingest(write("a.txt", as_text(TEXT)), min_count=2)
    before = contents("test.db")
    assert cli("remove", "test.db", "a.txt").failed("cut off", "new store")
    with pytest.raises(ngramdb.StoreError, match="cut off"):
        database.subtract(SAM)
    database.import_counts("sam.parquet")
    database.remove("sam.parquet")
    assert (contents("test.db"), database.stats()["max_undercount"]) == (before, 1)
    database.import_counts("sam.parquet")
    database.prune(4)
    assert cli("remove", "test.db", "sam.parquet").failed("cut off")


def test_the_bound_travels_in_parquet_and_an_unknown_one_wins(store, cli):
    def bound_after_import(name, **settings):
        (imported := store(name=f"{name}{len(settings)}.db", **settings)).import_counts(name)
        return imported.stats()["max_undercount"]

    database = store(TEXT, **PLAIN)
    database.export("whole.csv")
    database.prune(2)
    for name in ("cut.parquet", "cut.csv"):
        database.export(name, min_count=3)
    database.export("words.parquet", order=1, min_count=3)
    database.export("longer.parquet", min_order=2)
    names = ["whole.csv", "cut.parquet", "words.parquet", "cut.csv", "longer.parquet"]
    assert list(map(bound_after_import, names)) == [0, 3, 3, None, None]
    assert bound_after_import("cut.parquet", order=4) is None
    database.merge("cut.csv0.db")
    assert cli("stats", "test.db", "--json").rows[0]["max_undercount"] is None
    assert cli("remove", "cut.csv0.db", "cut.csv").status == 0
    assert cli("stats", "cut.csv0.db", "--json").rows[0]["max_undercount"] == 0


def test_what_cannot_be_cut(store, write, cli):
    store(SAM, "text.db", keep_text=True)
    store(SAM, "words.db", order=1)
    for command in (["prune"], ["ingest", write("a.txt", "a b")]):
        verb, *rest = command
        assert cli(verb, "text.db", *rest, "--min-count", 2).failed("keeps its text", "export")
        assert cli(verb, "words.db", *rest, "--min-count", 2).failed("order is 1", status=2)
        for wrong in (0, 10**20):
            assert cli(verb, "words.db", *rest, "--min-count", wrong).failed("min-count must", status=2)
    assert cli("prune", "missing.db", "--min-count", 2).failed("missing.db")
    assert not Path("missing.db").exists()


@pytest.mark.parametrize("change", ["count = count + 1", "word = 'other'"])
def test_check_still_notices_a_changed_row(store, cli, change):
    store(TEXT).close()
    assert "Dropped" in cli("prune", "test.db", "--min-count", 2).err
    select("test.db", f"UPDATE ngrams SET {change} WHERE context = 'w0 w0' AND word = 'w1'")
    assert cli("check", "test.db").status == 1
    assert cli("check", "test.db", "--repair").status == (change == "word = 'other'")
