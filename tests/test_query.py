"""The query layer and the views, on whole counts and on counts that are cut off."""

import duckdb
import pytest
from helpers import SAM, as_text, random_sentences, select, table
from pytest import approx

import ngramdb

MLE = "SELECT * FROM mle"


@pytest.fixture
def cut(store):
    """cut(database, name, **options) exports its counts to that file, and returns a store that has imported them."""

    def cut(database, name="cut.csv", **options):
        database.export(name, **options)
        copy = store(name="cut.db", order=database.settings.order, tokenizer=database.settings.tokenizer)
        copy.import_counts(name)
        return copy

    return cut


def test_a_context_keeps_its_count_when_its_rare_followers_go(store, cut, cli):
    cut(store(["a b", "a b", "a c", "a d"]), min_count=2)
    assert cli("query", "cut.db", "a", "b", "--json").rows == [
        {"context": "a", "word": "b", "count": 2, "context_count": 4, "probability": 0.5}
    ]
    assert select("cut.db", f"{MLE} WHERE context = 'a'") == [(2, "a", "b", 2, 4, 0.5)]


@pytest.mark.parametrize("suffix", ["counts", "csv", "parquet"])
@pytest.mark.parametrize("seed", range(3))
def test_a_cut_changes_no_probability_of_a_row_that_stays(store, cut, seed, suffix):
    whole = store(random_sentences(seed, 300, vocabulary=40), order=2 + seed, tokenizer="whitespace")
    copy = cut(whole, f"cut.{suffix}", min_count=2 + seed)
    stayed = table("cut.db")
    expected = [row for row in select("test.db", MLE) if row[:3] in stayed and row[0] > 1]
    assert 50 < len(expected) < len(table("test.db")) / 2
    assert select("cut.db", f'{MLE} WHERE "order" > 1') == expected
    for _, context, word, count, context_count, probability in expected:
        assert copy.query([*context.split(), word]) == (context, word, count, context_count, probability)
        followers = copy.followers(context.split(), 100)
        assert followers.context_count == context_count and (word, count, probability) in followers.followers


@pytest.mark.parametrize(
    ("rows", "context", "expected"),
    [
        ("a b 3; a c 1", "a", 4),  # it has no row of its own
        ("a 2; a b 3; a c 1", "a", 4),
        ("a 90; a b 60; a c 40", "a", 100),
        ("a 900; a b 60; a c 40", "a", 900),
        ("猫 é 9; 猫 é b 3", "猫 é", 9),
        ("é é 9; é 20; é é b 3", "é é", 9),
        ("x<s> 9; </s> 20; x<s> b 3", "x<s>", 9),
        ("</s> 9; <s> b 3", "<s>", 9),
        ("</s> 9; <s> b 3", "<s> <s>", 9),
        ("<s> b 3", "<s>", 3),
    ],
)
def test_a_contexts_count_is_the_larger_of_its_row_and_its_followers(store, write, rows, context, expected):
    database = store(tokenizer="whitespace", order=3)
    database.import_counts(write("a.counts", rows.replace("; ", "\n")))
    assert database.query(f"{context} b").context_count == database.followers(context).context_count == expected
    assert select("test.db", "SELECT DISTINCT context_count FROM mle WHERE context = ?", context) == [(expected,)]


def test_a_context_with_no_follower_left_was_still_seen(store, cut):
    copy = cut(store(["a b", "a c"]), min_count=2)
    assert (copy.probability("b", "a"), copy.followers("a")) == (0, ("a", 2, []))


def test_nothing_follows_the_end_of_a_sentence(store):
    assert store(SAM).query("Sam </s> I")[3:] == (0, None)


@pytest.mark.parametrize("suffix", ["counts", "csv", "parquet"])
def test_a_cut_changes_no_score_of_a_row_that_stays(store, cut, suffix):
    whole = store(random_sentences(1, 400, vocabulary=30), tokenizer="whitespace")
    other = store(random_sentences(2, 400, vocabulary=30), "other.db", tokenizer="whitespace")
    copy = cut(whole, f"cut.{suffix}", min_count=3)
    for measure in ("log-likelihood", "pmi", "t-score", "logdice"):
        options = {"measure": measure, "min_count": 3, "k": 1000}
        assert copy.collocations(**options) == whole.collocations(**options) != []
    for n in (2, 3):
        assert {row.other_count for row in whole.compare(copy, order=n, k=None)} == {0}
        ours, theirs = (
            [row[:5] for row in each.compare(other, order=n, min_count=3, k=1000) if row.score > 0]
            for each in (copy, whole)
        )
        assert ours == theirs != []
    assert copy.top() == whole.top()


def test_classify_and_similar_take_their_totals_from_the_unigrams(store, cut):
    common = ["a cat ran", "a dog ran", "a dog sat"] * 3
    whole = store([*common, "ran sat", "sat a sat"])
    other = store(["a cat sat"] * 5, "other.db")
    copy = cut(whole, min_count=3)
    assert not copy.stats()["complete"]
    for ask in (
        lambda each: next(ngramdb.classify(["a dog ran"], {"x": each, "y": other})).margin,
        lambda each: next(each.similarities([("cat", "dog")], window=1)).score,
    ):
        assert ask(copy) == approx(ask(whole))


@pytest.mark.parametrize("view", ["mle", "phrases", "texts"])
def test_duckdb_can_run_each_view(store, write, view):
    """Its SQLite extension, which needs a download, hands it a view's SQL. If that fails, every column is text."""
    store(SAM, keep_text=True).ingest(write("a.txt", as_text(random_sentences(1, 20, vocabulary=4))))
    duck = duckdb.connect()
    for name in ("ngrams", "contexts", "sources", "documents", "sentences"):
        columns = select("test.db", "SELECT name, type FROM pragma_table_info(?)", name)
        declared = ", ".join(f'"{column}" {kind}' for column, kind in columns)
        duck.execute(f"CREATE TABLE {name} ({declared})")
        places = ", ".join("?" * len(columns))
        duck.executemany(f"INSERT INTO {name} VALUES ({places})", select("test.db", f"SELECT * FROM {name}"))
    duck.execute(select("test.db", "SELECT sql FROM sqlite_master WHERE name = ?", view)[0][0])
    statement = f"SELECT * FROM {view}"
    assert sorted(duck.execute(statement).fetchall()) == sorted(select("test.db", statement))


@pytest.mark.parametrize("smoothing", ["mle", "kneser-ney"])
@pytest.mark.parametrize("more", [[], ["a <unk> b"]])
def test_many_queries_get_the_answers_of_single_ones(store, smoothing, more):
    db = store([*SAM, "Sam, I don't!", *more])
    phrases = ["I am Sam", " Sam ", "I  zebra", "zebra am", "<s> I", "Sam, I don't!", "x\nI", "I\tam", ["I", "am"]] * 40
    assert list(db.queries(phrases, smoothing=smoothing)) == [db.query(each, smoothing=smoothing) for each in phrases]
    assert [each.word for each in db.queries(["I am", " ", "Sam"], smoothing=smoothing)] == ["am", "", "Sam"]


def test_queries_are_streamed_and_may_use_the_store(store):
    db = store(SAM)
    assert next(db.queries(iter(lambda: db.top(1, order=1)[0].word, None))).count == 3


def test_a_file_of_queries(store, cli, write):
    store(SAM)
    write("phrases.csv", "n,phrase\r\n1,I am\r\n2,Sam I\r\n")
    rows = cli("query", "test.db", "--file", "phrases.csv", "--field", "phrase", "--json").rows
    assert [(row["word"], row["count"]) for row in rows] == [("am", 2), ("I", 1)]
    rows = cli("query", "test.db", "--file", "-", "--json", stdin="I am\n\nSam\n").rows
    assert [row["word"] for row in rows] == ["am", "Sam"]
    for wrong in ([], ["I", "--file", "phrases.csv"], ["I", "--field", "phrase"]):
        assert cli("query", "test.db", *wrong).failed("--file", status=2)
