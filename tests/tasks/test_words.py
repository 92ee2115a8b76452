"""`tag` and `similar`, and what holds for all the applications."""

import csv
import io

import pytest
from helpers import G

TAGGED = [
    "they/PRP can/MD fish/VB ./.",
    "the/DT fish/NN swims/VBZ ./.",
    "the/DT can/NN rusts/VBZ ./.",
    "they/PRP saw/VBD Anna/NNP ./.",
    "they/PRP saw/VBD Boris/NNP ./.",
    "they/PRP saw/VBD 1/2/CD ./.",
    "they/PRP saw/VBD 30/CD ./.",
    "they/PRP saw/VBD clearly/RB ./.",
    "they/PRP saw/VBD dimly/RB ./.",
]
PETS = [
    f"{owner} {pet} {verb} here" for owner in ("my", "a") for pet in ("cat", "dog") for verb in ("sleeps", "eats")
] + ["we drink tea hot", "we drink coffee hot", "a coffee spills"]


def tags(db, *sentences):
    return [" ".join(row.tags) for row in db.tag(sentences)]


@pytest.mark.parametrize(("order", "copies"), [(2, 3), (3, 3), (5, 3), (3, 30)])
def test_context_decides_a_tag(store, order, copies):
    db = store(TAGGED * copies, order=order, tokenizer="whitespace")
    assert tags(db, "they can fish .", ["the", "can", "swims", "."], "") == ["PRP MD VB .", "DT NN VBZ .", ""]


def test_a_new_word_is_tagged_by_its_shape_and_ending(store):
    db = store(TAGGED, tokenizer="whitespace")
    assert tags(db, *(f"they saw {word} ." for word in ("Ёлка", "3/4", "oddly"))) == [
        f"PRP VBD {tag} ." for tag in ("NNP", "CD", "RB")
    ]


def test_tag_returns_the_words_as_they_were_given(store, cli):
    store([*TAGGED, "stray <unk>"], tokenizer="whitespace", lowercase=True)
    assert cli("tag", "test.db", "--json", stdin="The  FISH swims .\n\n").rows == [
        {"words": ["The", "FISH", "swims", "."], "tags": ["dt", "nn", "vbz", "."]}
    ]


@pytest.mark.parametrize(("text", "tokenizer"), [(TAGGED, "words"), (G, "whitespace"), ([], "whitespace")])
def test_tag_needs_a_store_of_tagged_words(store, cli, text, tokenizer):
    store(text, tokenizer=tokenizer).stats()
    assert cli("tag", "test.db", stdin="the cat").failed("test.db", "--tokenizer whitespace")


def test_neighbours_share_contexts(store):
    db = store(PETS, lowercase=True)
    assert db.similar("CAT", k=1) == [("dog", pytest.approx(1))]
    found = dict(db.similar("coffee", k=100))
    assert list(found) == ["tea", "cat", "dog"]
    assert 1 > found["tea"] > found["cat"] > 0


def test_an_unknown_word_has_no_score(store, cli):
    store(PETS)
    outcome = cli("similar", "test.db", "owl", "--json")
    assert outcome.rows == [{"word": "owl", "score": None}]
    assert "owl" in outcome.err


@pytest.mark.parametrize("order", [2, 3, 5])
def test_pairs_are_scored_in_order(store, cli, write, order):
    store(PETS, order=order)
    pairs = write("pairs.tsv", 'cat\tdog\t9.5\r\n\n"tea"\t"coffee"\ncoffee\ttea\ntea\tcat\ncat\towl\nmy cat\tdog\n')
    rows = cli("similar", "test.db", "--pairs", pairs, "--json").rows
    assert [row["word"] for row in rows] == ["cat", "tea", "coffee", "tea", "cat", "my cat"]
    same, near, reverse, far, *unknown = (row["score"] for row in rows)
    assert (same, near, unknown) == (pytest.approx(1), pytest.approx(reverse), [None, None])
    assert same > near > far >= 0


def test_a_wider_window_sees_further(store):
    db = store(["red a x c sun", "red b y d sun"], order=3)
    assert [next(db.similarities([("x", "y")], window=window)).score > 0 for window in (1, 2)] == [False, True]


def test_similar_refuses_what_it_cannot_do(store, cli):
    store(PETS)
    store(PETS, "words.db", order=1)
    assert cli("similar", "words.db", "cat").failed("--order 2")
    assert cli("similar", "test.db").failed("WORD", status=2)
    assert cli("similar", "test.db", "--pairs", "-", "--window", "3", stdin="a\tb").failed("1 to 2", status=2)
    assert cli("similar", "test.db", "--pairs", "-", stdin="cat\tdog\ncat,dog").failed("line 2", "tab")


@pytest.mark.parametrize(
    "command",
    [
        "correct test.db",
        "rerank test.db",
        "decode test.db",
        "classify - test.db tags.db",
        "tag tags.db",
        "similar test.db --pairs -",
    ],
)
def test_every_format_and_empty_input(store, cli, command):
    store(PETS, tokenizer="whitespace")
    store(TAGGED, "tags.db", tokenizer="whitespace")
    arguments, line = command.split(), "my\tcat\n"
    assert cli(*arguments, "--json", stdin=" \n").rows == []
    (row,) = cli(*arguments, "--json", stdin=line).rows
    header, cells = csv.reader(io.StringIO(cli(*arguments, "--csv", stdin=line).out))
    assert (header, len(cells)) == (list(row), len(row))
    assert len(cli(*arguments, stdin=line).out.splitlines()) == 3


def test_a_large_store_is_judged_by_its_commoner_bigrams(store, monkeypatch):
    noise = [f"x{number} y{number}" for number in range(300)]
    database = store([*["the cat sat", "the dog sat", "a bird flew"] * 9, "the owl sat", *noise])
    assert {word for word, _ in database.similar("cat", 2)} == {"dog", "owl"}
    monkeypatch.setattr("ngramdb.store.read.windows._MOST_BIGRAMS", 100)
    assert [word for word, _ in database.similar("cat", 2)] == ["dog"]
    assert {word for word, _ in database.similar("owl", 2)} == {"cat", "dog"}
    assert next(database.rerank(["sat the cat", "the cat sat"])).text == "the cat sat"
