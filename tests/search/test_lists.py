"""Lists without punctuation and stop words, whole lists, and tokens as people write them."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from helpers import SAM, random_sentences, table
from pytest import approx

NOT_WORDS = {"<s>", "</s>", "<unk>", "_", "-", ","}
STOPWORDS = {"w0", "w2", "it's"}
FILTERS = [({"words_only": True}, NOT_WORDS), ({"stopwords": "stop.txt"}, STOPWORDS), ({}, set())]


@pytest.fixture
def corpus(store, write):
    write("stop.txt", "\ufeff# common words\r\nW0\r\nw2 | a comment about w1\r\nIt's\r\n")
    sentences = [
        [{"w1": ",", "w3": "<unk>"}.get(word, word) for word in tokens] for tokens in random_sentences(1, 3000, 30)
    ]
    return store(sentences, tokenizer="whitespace")


def without(rows, banned):
    return [
        row for row in rows if not banned & set(" ".join(cell for cell in row[:2] if isinstance(cell, str)).split())
    ]


@pytest.mark.parametrize(("options", "banned"), FILTERS)
def test_a_filtered_list_is_the_whole_list_without_those_rows(corpus, store, options, banned):
    other = store(random_sentences(2, 300, 30), "other.db", tokenizer="whitespace")
    by_count = sorted(table("test.db").items(), key=lambda row: (-row[1], row[0]))
    tokens = corpus.stats()["tokens"]
    base = tokens - sum(map(corpus.count, NOT_WORDS - {"<s>", "</s>"})) * options.get("words_only", False)
    for n in (1, 2, 3):
        whole = [(*key[1:], count, 1e6 * count / tokens) for key, count in by_count if key[0] == n]
        assert list(corpus.top(None, order=n)) == whole
        matches = list(corpus.search("* " * n, None))
        assert matches == [(" ".join(row[:2]).strip(), *row[2:]) for row in without(whole, {"<s>", "</s>"})]
        assert corpus.count_matches("* " * n, **options) == len(without(matches, banned))
        for k in (1, 7, 500, None):
            for found, rows in (
                (corpus.top(k, order=n, **options), whole),
                (corpus.search("* " * n, k, **options), matches),
            ):
                assert list(found) == [(*row[:-1], 1e6 * row[-2] / base) for row in without(rows, banned)[:k]]
        counts = [row.count for row in without(matches, banned)]
        assert all(counts[rank - 1] == count for rank, count in corpus.zipf(n, markers=False, **options))
        assert corpus.zipf(n, markers=False, **options)[-1][0] == len(counts)
        counts = [row[2] for row in without(whole, banned) if row[0] != "<s> <s>"]
        assert all(counts[rank - 1] == count for rank, count in corpus.zipf(n, **options))
        assert corpus.zipf(n, **options)[-1][0] == len(counts)
    pairs, keywords = corpus.collocations(k=10**6), corpus.compare(other, order=2, k=10**6)
    assert corpus.collocations(k=9, **options) == without(pairs, banned)[:9]
    assert list(corpus.collocations(k=None, **options)) == without(pairs, banned)
    assert list(corpus.compare(other, order=2, k=None, **options)) == without(keywords, banned)


def test_words_that_were_asked_for_are_not_filtered(corpus):
    options = {"words_only": True, "stopwords": ["W0"]}
    assert (
        corpus.top(1, context="w0 ,", **options)[0].word == corpus.search("w0 , *", 1, **options)[0].ngram[5:] == "w2"
    )
    pairs = corpus.collocations("w0", measure="pmi", k=100)
    assert corpus.collocations("w0", measure="pmi", k=100, **options) == without(pairs, NOT_WORDS) not in ([], pairs)


def test_the_commands(corpus, cli):
    rows = cli("top", "test.db", "--order", 1, "--words-only", "--stopwords", "stop.txt", "--all", "--json").rows
    assert len(rows) == 30 - len(NOT_WORDS - {"<s>", "</s>"}) - len(STOPWORDS)
    assert sum(row.per_million for row in corpus.top(None, order=1, words_only=True)) == approx(1e6)
    assert cli("search", "test.db", "w4", "--json").rows == [
        {
            "ngram": "w4",
            "count": rows[0]["count"],
            "per_million": approx(1e6 * rows[0]["count"] / corpus.stats()["tokens"]),
        }
    ]
    assert len(cli("collocations", "test.db", "--all", "--words-only", "--json").rows) > 100
    for kind in (["--kind", "top", "--order", 1], ["--context", "w0"]):
        assert cli("plot", "test.db", "a.svg", *kind, "--words-only", "--stopwords", "stop.txt").status == 0
        assert ">w4<" in Path("a.svg").read_text("utf-8") and ">w2<" not in Path("a.svg").read_text("utf-8")
    assert cli("top", "test.db", "--stopwords", "absent.txt").failed("absent.txt")


def test_options_that_could_have_no_effect(store, cli):
    store(SAM, keep_text=True)
    for verb, *rest in (["top"], ["search", "*"], ["collocations"], ["compare", "test.db"], ["concordance", "I"]):
        assert cli(verb, "test.db", *rest, "--all", "-k", 20).failed("-k or --all", status=2)
    assert cli("top", "test.db", "--order", 1, "--context", "I").failed("--context", status=2)


def test_results_go_straight_into_pandas(store):
    database = store(SAM, keep_text=True)
    for rows, columns in [
        (database.top(), "context word count per_million"),
        (database.search("I *", None), "ngram count per_million"),
        (database.collocations(), "ngram count score first_count second_count"),
        (database.concordance("Sam"), "left match right document fields"),
        (database.trend("Sam", "file"), "ngram value count per_million documents"),
        (database.sql("SELECT n, count(*) FROM phrases GROUP BY n").rows, "n count(*)"),
    ]:
        frame = pd.DataFrame(rows)
        assert (list(frame.columns), len(frame) > 0) == (columns.split(), True)
    assert pickle.loads(pickle.dumps(list(database.sql("SELECT count FROM phrases WHERE ngram = 'I am'").rows))) == [
        (2,)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Wentworth, however, was gone.",
        "他说：“我们走吧。”她没有回答。",
        '"Oh!" said she, "it\'s (nearly) 5% of $3.14; isn\'t it?"',
        "“Yes,” he said—and the dogs' bowls were _very_ full…",
        "He said 'don't go' and/or left--at once.",
        "„Ja“, sagte er. ¿Qué? «Bien»",
        "1998年Python很好，ภาษาไทย",
    ],
)
def test_tokens_become_text_as_people_write_it(store, text):
    database = store([text], order=16)
    assert database.model("mle").generate() == [text]
    assert next(database.decode([database.tokenizer.tokens(text)])).text == text
    assert store([text], "b.db", tokenizer="whitespace").tokenizer.detokenize(["a", ","]) == "a ,"


def test_stop_words_as_a_json_array(store, cli, write):
    database = store(["the cat", "a cat"])
    rows = database.top(order=1, words_only=True, stopwords=write("stop.json", '[\n "the",\n "a"]'))
    assert [row.word for row in rows] == ["cat"]
    assert cli("top", "test.db", "--stopwords", write("all.json", '{"en": ["a"]}')).failed("all.json", "one list")
