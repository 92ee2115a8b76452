"""Models that do not fit their text, or their list of words: in another case, or split in another way."""

import pickle
import re
from pathlib import Path

import pytest
from helpers import G
from pytest import approx
from reference import read_arpa

import ngramdb
from ngramdb import kenlm

PROSE = ["The cat sat, and ran.", "The dog's (old) bed.", "İt sat."]


def without_comments(name):
    Path(name).write_text(re.sub("(?m)^#.*\n", "", Path(name).read_text(encoding="utf-8")), encoding="utf-8")


@pytest.fixture
def _models(store):
    """Each case as a store, an ARPA file of another tool, and a frozen model."""
    for case, fold in (("upper", str.upper), ("lower", str.lower)):
        store([fold(line) for line in [*G, "a _ sat"]], f"{case}.db", tokenizer="whitespace").export(f"{case}.arpa")
        without_comments(f"{case}.arpa")
        ngramdb.freeze(f"{case}.arpa", f"{case}.lm")


@pytest.mark.parametrize(
    "settings", [{}, {"lowercase": True}, {"tokenizer": "chars"}, {"tokenizer": "words-1", "lowercase": True}]
)
def test_an_exported_file_splits_text_as_its_store_does(store, settings):
    database = store(PROSE, **settings)
    database.export("a.arpa")
    ngramdb.export("a.arpa", "b.arpa")
    ngramdb.freeze("b.arpa", "b.lm")
    expected = database.model().perplexity(PROSE).perplexity
    for name in ("a.arpa", "b.arpa", "b.lm"):
        assert ngramdb.load(name).perplexity(PROSE).perplexity == approx(expected, rel=1e-4)


def test_options_and_stores_come_before_what_the_file_says(store, cli):
    store(PROSE, lowercase=True).export("a.arpa")
    store(PROSE, "spaces.db", tokenizer="whitespace").export("spaces.arpa")
    for model, tokens, unknown in (
        (ngramdb.load("a.arpa"), 4, 0),
        (ngramdb.load("a.arpa", lowercase=False), 4, 1),
        (ngramdb.load("a.arpa", "whitespace"), 3, 1),
        (ngramdb.mix(["a.arpa", "spaces.db"]), 3, 1),
    ):
        assert model.score("The bed,")[2:] == (tokens, unknown)
    assert cli("mix", "b.arpa", "a.arpa", "spaces.arpa").failed("cannot be mixed", "--tokenizer")
    assert cli("mix", "b.arpa", "a.arpa", "spaces.arpa", "--tokenizer", "words", "--no-lowercase").status == 0


@pytest.mark.parametrize("name", ["hf:some/model", "hf:tokenizer.json", "of-a-later-release"])
def test_a_tokenizer_that_must_be_fetched_is_not_loaded_unasked(store, cli, name):
    store(G).export("a.arpa")
    Path("a.arpa").write_text(Path("a.arpa").read_text("utf-8").replace("tokenizer: words", f"tokenizer: {name}"))
    assert cli("score", "a.arpa", stdin="the cat").failed("a.arpa", name, "--tokenizer")
    with pytest.raises(ngramdb.InputError, match="--tokenizer"):
        ngramdb.load("a.arpa")
    assert cli("mix", "b.arpa", "a.arpa", "test.db").status == 0
    assert kenlm.Model("a.arpa").score("the cat") == ngramdb.load("a.arpa", "whitespace").score("the cat").log10_prob


@pytest.mark.usefixtures("_models")
@pytest.mark.parametrize("suffix", ["arpa", "lm", "db"])
@pytest.mark.parametrize(("case", "text"), [("upper", "A cat sat\nthe dog ran\n"), ("lower", "THE CAT SAT\n")])
def test_text_in_another_case_is_refused(cli, write, suffix, case, text):
    model, other = f"{case}.{suffix}", "upper.db" if case == "lower" else "lower.db"
    write("a.txt", text)
    for command in (
        ["perplexity", model, "a.txt"],
        ["score", model, "a.txt", "--documents"],
        ["filter", model, "a.txt", "b.txt", "--best", 0.5],
        ["filter", other, "a.txt", "b.txt", "--best", 0.5, "--against", model],
        ["mix", "b.arpa", model, model, "--tune", "a.txt"],
    ):
        assert cli(*command).failed(model, f"{case} case", "a.txt", "--lowercase")
    assert not Path("b.txt").exists()


def test_odd_text_is_not_taken_for_another_case(store):
    assert store(PROSE).model().perplexity("THE CAT SAT").unknown == 3
    assert store(G, "lower.db").model().perplexity("XX YY").unknown == 2


@pytest.mark.usefixtures("_models")
def test_lowercase_folds_the_words_of_a_file(store, cli):
    folded = pickle.loads(pickle.dumps(ngramdb.load("upper.arpa", lowercase=True)))
    assert folded.perplexity("The cat ran")[:4] == approx(ngramdb.load("lower.arpa").perplexity("the cat ran")[:4])
    cli("export", "upper.arpa", "a.arpa", "--lowercase")
    assert read_arpa("a.arpa") == read_arpa("lower.arpa")

    store(["The owl sat"], "mine.db", lowercase=True)
    cli("mix", "a.arpa", "upper.arpa", "mine.db")
    cli("mix", "b.arpa", "lower.arpa", "mine.db")
    assert read_arpa("a.arpa") == read_arpa("b.arpa")
    assert ngramdb.mix([ngramdb.load("upper.arpa"), "mine.db"]).score("The dog ran").unknown == 0
    for other in ("lower.db", "lower.arpa"):
        assert cli("mix", "c.arpa", "upper.arpa", other).failed("upper.arpa is in upper case", "--lowercase")


def test_words_that_would_collide_are_not_folded(store, cli):
    letters = " ".join(f"W{number}" for number in range(30))
    store([letters, "w1"], tokenizer="whitespace").export("a.arpa")
    assert [word in ngramdb.load("a.arpa", lowercase=True) for word in ("W1", "W2")] == [True, False]
    assert cli("perplexity", "a.arpa", "--lowercase", stdin=letters).failed("leave out --lowercase")


@pytest.mark.usefixtures("_models")
@pytest.mark.parametrize(
    ("model", "listing", "cause"),
    [
        ("lower.db", "THE DH AH\nCAT K AE T\n", "in lower case"),
        ("lower.arpa", "The\nCat\nSat\na\n", "in lower case"),
        ("upper.arpa", "the\ncat\n", "in upper case"),
        ("lower.db", '["the", "cat"]', "JSON"),
        ("lower.db", '{\n "the": 0,\n "cat": 1\n}', "JSON"),
        ("lower.db", '{"word": "the"}\n{"word": "cat"}\n', "JSON"),
        ("lower.db", "word,count\nthe,3\ncat,2\n", "CSV"),
        ("lower.db", "the, cat, sat", "CSV"),
        ("lower.db", '"the"\n"cat"\n', "none of these words"),
        ("lower.db", "0 the\n1 cat\n", "none of these words"),
        ("test.db", "[noise]\nthe\ncat\n", "--tokenizer whitespace"),
    ],
)
def test_a_vocabulary_that_does_not_fit_is_refused(store, cli, write, model, listing, cause):
    store([*G, "the [noise] cat"])
    assert cli("export", model, "a.arpa", "--vocab", write("words", listing)).failed("words", cause)


def test_a_vocabulary_takes_the_case_of_a_lowercase_model(store, write):
    store(G, lowercase=True, tokenizer="whitespace").export("a.arpa", vocab=write("words", "[NOISE]\nTHE\nCAT\n"))
    assert {"the cat", "[noise]"} <= set(read_arpa("a.arpa"))
