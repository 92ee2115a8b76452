"""Pattern search, against matching every row in Python."""

import random
import re

import pytest
from helpers import SAM, random_sentences, table

import ngramdb

GLOBBY = ["a*b", "a?b", "a[b]", "[ab]", "axb", "*", "a\\b", "a%b", "a_b", "]", "^", "<s>x", "<unk>"]


def plain_search(rows, pattern, k):
    def fits(slot, token):
        pieces = [re.escape(piece.replace("\\*", "*")) for piece in re.split(r"(?<!\\)\*", slot)]
        return re.fullmatch(".*".join(pieces), token) and (len(pieces) == 1 or token not in ("<s>", "</s>"))

    slots = pattern.split()
    found = [(-count, context, word) for (n, context, word), count in rows.items() if n == len(slots)]
    found = [row for row in found if all(map(fits, slots, [*row[1].split(), row[2]]))]
    return [(f"{context} {word}".strip(), -count) for count, context, word in sorted(found)[:k]]


def search(db, *arguments):
    return [(match.ngram, match.count) for match in db.search(*arguments)]


def test_search_is_the_true_top_k(store):
    corpus = random_sentences(1, 150, vocabulary=30, longest=5) * 40 + random_sentences(2, 200, vocabulary=40)
    db = store(corpus, order=4, tokenizer="whitespace")
    rows, generator, answered = table(db.path), random.Random(3), 0
    slots = ["*"] * 8 + ["w0", "w0", "w1", "w*", "*1", "*2*", "<s>", "</s>", "<*", "*s*", "猫", "100%", "_"]
    for _ in range(120):
        pattern, k = " ".join(generator.choices(slots, k=generator.randint(1, 4))), generator.choice([1, 3, 20, 10**30])
        found = search(db, pattern, k)
        assert found == plain_search(rows, pattern, k), (pattern, k)
        answered += bool(found)
    assert answered > 50


@pytest.mark.parametrize("pattern", [r"a\*b", "a?b", "a?*", "a[*", "[ab]", r"\*", r"*\**", r"a\b", "*%*", "*_b", "<*"])
def test_only_the_star_is_special(store, pattern):
    db = store([[first, second] for first in GLOBBY for second in GLOBBY], tokenizer="whitespace")
    for whole in (pattern, f"{pattern} *", f"* {pattern}", f"<s> {pattern} axb"):
        assert search(db, whole, 500) == plain_search(table(db.path), whole, 500) != []


def test_the_best_match_may_be_after_a_less_promising_context(store):
    promising = [[f"a{context}", f"b{word}"] for context in range(20) for word in range(4)] * 70
    db = store([*promising, *[["z", "top"]] * 80], order=2)
    assert search(db, "* *", 2) == [("z top", 80), ("a0 b0", 70)]


def test_markers_match_only_by_name(store):
    db = store(["a b"])
    assert search(db, "* *") == [("a b", 1)]
    assert search(db, "* * *") == []
    assert search(db, "<s> * *") == [("<s> a b", 1)]
    assert search(db, "* </s>") == [("b </s>", 1)]


def test_the_stores_case_and_tokenizer_apply(store):
    db = store(["Émile ran, fast", "我喜欢猫", "我喜欢狗"], lowercase=True)
    assert search(db, "E\u0301M* RAN,") == [("émile ran ,", 1)]
    assert search(db, "喜欢 *") == [("喜 欢 狗", 1), ("喜 欢 猫", 1)]
    assert search(store(["Sam sam"], "cased.db"), "S*") == [("Sam", 1)]


def test_an_empty_store_has_no_matches(store):
    assert store().search("* *") == []


def test_imported_counts_need_no_lower_orders(cli, write):
    cli("import", "cut.db", write("cut.counts", "a b c\t900\na x c\t3\n"))
    assert [row["count"] for row in cli("search", "cut.db", "a * c", "--json").rows] == [900, 3]


def test_the_command(store, cli):
    store(SAM)
    assert cli("search", "test.db", "I *", "-k", 1, "--json").rows == [
        {"ngram": "I am", "count": 2, "per_million": 2e6 / 14}
    ]
    assert cli("search", "test.db", "*", "am", "--csv").out == f"ngram,count,per_million\nI am,2,{2e6 / 14}\n"
    assert cli("search", "test.db", "* * * *").failed("4 tokens", "--order", status=2)
    assert cli("search", "test.db", " ").failed("empty", status=2)
    assert cli("search", "test.db", "*", "-k", 0).failed("at least 1", status=2)
    with pytest.raises(ngramdb.UsageError, match="1,000 characters"), ngramdb.open("test.db") as db:
        db.search("*a" * 501)
