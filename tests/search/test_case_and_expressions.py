"""Searching in any case and by regular expression, in the counts and in kept text."""

import random
import re
import sys
from collections import Counter
from functools import partial

import pytest

from ngramdb.errors import UsageError
from ngramdb.store.tables import HEAVY
from ngramdb.tokens.patterns import cases_of, folded

WORDS = "the The THE them Them a A ÉTÉ été Été İz iz IZ ΟΔΟΣ οδος мир Мир МИР 猫 * [a] ? a! colour color"


def test_folding_and_its_inverse_agree_on_every_character():
    for character in map(chr, range(sys.maxunicode + 1)):
        assert character == (low := folded(character)) or character in cases_of(low)


@pytest.mark.parametrize(
    ("pattern", "expression", "options"),
    [
        *(
            (pattern, expression, {"ignore_case": True})
            for pattern, expression in [
                ("THE", "the"),
                ("the *", r"the \S+"),
                ("* été", r"\S+ été"),
                ("th* * мир", r"th\S* \S+ мир"),
                ("iz οδος", "iz οδοσ"),
                ("мИ* *", r"ми\S* \S+"),
                ("a the *", r"a the \S+"),
                (r"\* [A]", r"\* \[a\]"),
                ("<s> a", "<s> a"),
                ("* * *", r"\S+ \S+ \S+"),
            ]
        ),
        ("colou?r .+", r"colou?r \S+", {"regex": True}),
        (r"a \p{Lu}+ (a|the)", r"a (THE|A|ÉTÉ|IZ|ΟΔΟΣ|МИР) (a|the)", {"regex": True}),
        ("a|them </s>", "(a|them) </s>", {"regex": True}),
        ("the|a .. the", r"(the|a) \S\S the", {"regex": True, "ignore_case": True}),
        ("[A-Z]Z|[Α-Ω]+ a", "(iz|οδοσ) a", {"regex": True, "ignore_case": True}),
        ("th.", "the", {"regex": True, "ignore_case": True}),
    ],
)
def test_the_list_the_lines_and_the_trend_agree_with_a_plain_count(store, pattern, expression, options):
    chance = random.Random(0)
    sentences = [chance.choices(WORDS.split(), k=12) for _ in range(900)]
    db, n = store(sentences, tokenizer="whitespace", keep_text=True), len(pattern.split())
    fold, spellings = folded if options.get("ignore_case") else str, Counter()
    for tokens in sentences:
        padded = ["<s>"] * ("<s>" in pattern) + tokens + ["</s>"] * ("</s>" in pattern)
        grams = (" ".join(padded[at : at + n]) for at in range(len(padded) - n + 1))
        spellings.update(gram for gram in grams if re.fullmatch(expression, fold(gram)))
    sums, most = Counter(), Counter()
    for gram, count in spellings.items():
        sums[fold(gram)] += count
        most[fold(gram)] = max(most[fold(gram)], count)

    rows = list(db.search(pattern, None, **options))
    assert {fold(row.ngram): row.count for row in rows} == sums != {}
    assert all(spellings[row.ngram] == most[fold(row.ngram)] for row in rows)
    assert [row.count for row in rows] == sorted(sums.values(), reverse=True)
    assert db.search(pattern, 3, min_count=2, **options) == [row for row in rows if row.count > 1][:3]
    assert db.count_matches(pattern, **options) == len(sums)
    assert sum(point.count for point in db.trend(pattern, "file", **options)) == sums.total()
    assert len(db.concordance(pattern, 5, **options)) == min(5, sums.total())


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("pattern", ["* *", "the * *", "* THE *", "<s> * *", "th* * * *", "* * * *", "a|the .+ .+"])
def test_finding_the_common_contexts_first_changes_no_answer(store, pattern, cut):
    chance, words = random.Random(1), WORDS.split()
    weights = [1 / (1 + place % 9) ** 2 for place in range(len(words))]
    db = store([chance.choices(words, weights, k=9) for _ in range(2500)], tokenizer="whitespace", order=4)
    if cut:
        db.prune(3)
    for ignore_case in (True, False):
        search = partial(db.search, pattern, ignore_case=ignore_case, regex="+" in pattern)
        every = list(search(None))
        common = [row for row in every if row.count >= HEAVY]
        assert common or not ignore_case
        assert list(search(None, min_count=HEAVY)) == search(10**6, min_count=HEAVY) == common
        for k in (1, 3, len(common) + 5):
            assert search(k) == every[:k]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("*", r"\.\+ is any token"),
        ("(a b)", "no spaces"),
        ("(a{9999}){9999}", "repeats"),
        ("(a|aa)+(a|aa)+b", "too long"),
    ],
)
def test_a_wrong_or_runaway_expression(store, monkeypatch, pattern, cause):
    monkeypatch.setattr("ngramdb.tokens.patterns._SECONDS", 0.1)
    db = store(["a" * 90 + "cb"], keep_text=True)
    for ask in (db.search, db.concordance):
        with pytest.raises(UsageError, match=cause):
            ask(pattern, regex=True)


def test_on_the_command_line(store, cli):
    store(["The colour", "the Colour", "the color"], keep_text=True)
    options = "THE colou?r", "--regex", "--ignore-case", "--json"
    assert [row["count"] for row in cli("search", "test.db", *options).rows] == [2, 1]
    assert len(cli("concordance", "test.db", *options).rows) == cli("trend", "test.db", *options).rows[0]["count"] == 3


def test_a_star_in_any_case_matches_no_spelling_of_a_marker(store):
    db = store([["<S>", "a", "b"]] * 2 * HEAVY + [["a", "b", "c"]] * HEAVY, tokenizer="whitespace")
    every = list(db.search("* *", None, ignore_case=True))
    assert [row.ngram for row in every] == ["a b", "b c"]
    assert db.search("* *", 2, ignore_case=True) == every
