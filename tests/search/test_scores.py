"""Collocations and keywords, against NLTK's association measures on the same counts."""

import math
from collections import Counter

import pytest
from helpers import SAM, G, random_sentences, table
from nltk.metrics import BigramAssocMeasures as Nltk
from pytest import approx

import ngramdb

NLTK = {
    "log-likelihood": Nltk.likelihood_ratio,
    "pmi": Nltk.pmi,
    "t-score": Nltk.student_t,
    "logdice": lambda *counts: 14 + math.log2(Nltk.dice(*counts)),
}
CORPUS = random_sentences(1, 700) + [["strong", "tea"]] * 30 + [["rare", "pair"]] * 9


def counts_of(path, order):
    return {(*context.split(), word): count for (n, context, word), count in table(path).items() if n == order}


def unmarked(counts):
    return {ngram: count for ngram, count in counts.items() if not {"<s>", "</s>"} & set(ngram)}


def plain_collocations(path, measure, min_count=1, word=None):
    bigrams, firsts, seconds = counts_of(path, 2), Counter(), Counter()
    for (first, second), count in bigrams.items():
        firsts[first] += count
        seconds[second] += count
    total = firsts.total()
    return {
        f"{first} {second}": NLTK[measure](count, (firsts[first], seconds[second]), total)
        for (first, second), count in unmarked(bigrams).items()
        if count >= min_count and word in (None, first, second)
        if measure != "log-likelihood" or count * total >= firsts[first] * seconds[second]
    }


def assert_top(found, truth, k):
    scores = [abs(row.score) if hasattr(row, "typical_of") else row.score for row in found]
    assert scores == approx(sorted(truth.values(), reverse=True)[:k], abs=1e-9)
    assert scores == approx([truth[row.ngram] for row in found], abs=1e-9)


@pytest.mark.parametrize("measure", NLTK)
def test_collocations_are_the_true_top_k(store, squeeze, measure):
    db = store(CORPUS, tokenizer="whitespace")
    squeeze(2**20)
    for word, min_count, k in [
        (None, 1, 1),
        (None, 1, 2),
        (None, 3, 25),
        (None, 20, 5),
        ("w1", 1, 7),
        (None, 1, 10**30),
    ]:
        found = db.collocations(word, measure=measure, min_count=min_count, k=k)
        assert_top(found, plain_collocations(db.path, measure, min_count, word), k)


@pytest.mark.parametrize("measure", NLTK)
def test_totals_come_from_the_bigrams_where_the_unigrams_fall_short(cli, write, measure):
    cli("import", "cut.db", write("cut.counts", "a\t999\na b\t23135851162\na c\t1\nd c\t40\nd b\t2\ne f\t7\n"))
    with ngramdb.open("cut.db") as db:
        assert [row.score for row in db.collocations(measure=measure, min_count=1)] == approx(
            sorted(plain_collocations("cut.db", measure).values(), reverse=True), rel=1e-6, abs=1e-4
        )
        assert db.collocations("f", measure=measure)[0][3:] == (7, 7)


def test_too_many_imported_words_are_refused(cli, write, monkeypatch):
    cli("import", "cut.db", write("cut.counts", "a b\t3\na c\t1\n"))
    monkeypatch.setattr("ngramdb.search.collocations._BYTES_A_WORD", 2**30)
    assert cli("collocations", "cut.db").failed("--memory")


@pytest.mark.parametrize("measure", NLTK)
@pytest.mark.parametrize("text", ["ha ha ha ha ha ho", "ha ho"])
def test_a_repeated_word_has_finite_scores(store, measure, text):
    found = store([text]).collocations(measure=measure, min_count=1)
    assert "ha ho" in [row.ngram for row in found]
    assert all(math.isfinite(row.score) for row in found)


def test_the_collocations_command(store, cli):
    store(SAM, lowercase=True)
    # 17 bigrams: 2 are "i am", 1 is "i" then another word, and no other ends in "am".
    score = 2 * (2 * math.log(2 * 17 / (3 * 2)) + math.log(17 / (3 * 15)) + 14 * math.log(14 * 17 / (14 * 15)))
    assert cli("collocations", "test.db", "AM", "-k", 1, "--json").rows == [
        {"ngram": "i am", "count": 2, "score": approx(score), "first_count": 3, "second_count": 2}
    ]
    rare = cli("collocations", "test.db", "--measure", "logDice", "--json")
    assert rare.rows == [] and "--min-count" in rare.err
    assert cli("collocations", "test.db", "unseen", "--json").rows == []
    assert cli("collocations", "test.db", "--measure", "chi").failed("t-score", status=2)
    assert cli("collocations", "test.db", "I am").failed("one token", status=2)
    store(SAM, "one.db", order=1)
    assert cli("collocations", "one.db").failed("--order 2")
    assert store(name="empty.db").collocations() == []


def plain_keywords(ours, theirs, min_count):
    total, other_total = sum(ours.values()), sum(theirs.values())
    return {
        " ".join(ngram): Nltk.likelihood_ratio(count, (count + theirs.get(ngram, 0), total), total + other_total)
        for ngram, count in unmarked(ours).items()
        if count >= min_count and count * other_total > theirs.get(ngram, 0) * total
    }


@pytest.mark.parametrize(("order", "min_count", "k"), [(1, 1, 2), (1, 1, 1000), (2, 1, 2), (2, 4, 30), (3, 1, 10)])
def test_keywords_are_the_true_top_k_of_each_store(store, squeeze, order, min_count, k):
    db = store(CORPUS, tokenizer="whitespace")
    other = store(random_sentences(2, 300, vocabulary=80), "other.db", tokenizer="whitespace", order=4)
    squeeze(2**20)
    ours, theirs = counts_of(db.path, order), counts_of(other.path, order)
    found = db.compare(other, order=order, min_count=min_count, k=k)
    assert_top([row for row in found if row.score > 0], plain_keywords(ours, theirs, min_count), k)
    assert_top([row for row in found if row.score < 0], plain_keywords(theirs, ours, min_count), k)
    for row in found:
        count, other_count = (side.get(tuple(row.ngram.split()), 0) for side in (ours, theirs))
        ratio = (count or 0.5) / sum(ours.values()) * sum(theirs.values()) / (other_count or 0.5)
        typical_of = "test.db" if row.score > 0 else "other.db"
        assert row[2:] == (approx(math.log2(ratio)), count, other_count, typical_of)


def test_the_compare_command(store, cli):
    store(SAM)
    store(G, "g.db", order=2)
    rows = cli("compare", "test.db", "g.db", "-k", 1, "--json").rows
    assert [(row["ngram"], row["typical_of"]) for row in rows] == [("I", "test.db"), ("the", "g.db")]
    assert cli("compare", "test.db", "test.db", "--json").rows == []
    assert cli("compare", "test.db", "g.db", "--order", 3).failed("g.db", "1 to 2", status=2)
    assert cli("compare", "test.db", "typo.db").failed("no such store")
    store(G, "lower.db", lowercase=True)
    assert cli("compare", "test.db", "lower.db").failed("lowercase")
    store(name="empty.db").stats()
    assert cli("compare", "test.db", "empty.db").failed("empty.db", "no counts")
