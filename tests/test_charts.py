import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import SAM, random_sentences, table

from ngramdb import charts


def labels(file):
    return [node.text for node in ElementTree.parse(file).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_zipf_curve_passes_through_every_ngram(store, n):
    db = store(random_sentences(1))
    rows = table(db.path).items()
    counts = sorted((count for (order, context, _), count in rows if order == n and context != "<s> <s>"), reverse=True)
    ranks, heights = zip(*db.zipf(n))
    assert ranks[-1] == len(counts)
    assert np.interp(range(1, len(counts) + 1), ranks, heights).tolist() == counts


def test_each_kind_of_chart(store, cli):
    store(SAM)
    assert cli("plot", "test.db", "zipf.svg", "--order", 2).status == 0
    assert [label for label in labels("zipf.svg") if "grams" in label] == ["1-grams", "2-grams"]
    assert cli("plot", "test.db", "top.svg", "--kind", "top", "--order", 1, "-k", 2).status == 0
    assert {"I", "Sam", "am"} & set(labels("top.svg")) == {"I", "Sam"}
    assert cli("plot", "test.db", "next.svg", "--context", "I").status == 0
    assert {"am", "66.7%", "do", "33.3%"} <= set(labels("next.svg"))
    assert cli("plot", "test.db", "zipf.PNG").status == 0
    assert Path("zipf.PNG").read_bytes().startswith(b"\x89PNG")


def test_tokens_stay_text(store):
    tokens = ["$x^$", r"$\frac$", "<script>&", "_a", "猫"]
    db = store([["$", token] for token in [*tokens, "\uffff", "x" * 500]], "$a$.db", tokenizer="whitespace")
    db.plot("next.svg", context="$")
    assert {*tokens, "x" * 39 + "…", "After “$” in $a$.db (seen 7 times)"} <= set(labels("next.svg"))


def test_chinese_is_drawn_with_a_font_that_has_it(store, cli):
    if not any("CJK" in family for family in charts._installed_families()):
        pytest.skip("no Chinese font is installed")
    pictures = set()
    for animal in "猫狗":
        store([animal], f"{animal}.db").close()
        Path(f"{animal}.db").replace("pet.db")
        assert cli("plot", "pet.db", "pet.png", "--kind", "top", "--order", 1) == (0, "", "")
        pictures.add(Path("pet.png").read_bytes())
    assert len(pictures) == 2  # two boxes would be alike


def test_a_missing_font_is_named_once(store, cli, monkeypatch):
    monkeypatch.setattr(charts, "_installed_families", list)
    store(["猫"])
    outcome = cli("plot", "test.db", "top.png", "--kind", "top", "--order", 1)
    assert outcome.status == 0 and outcome.err.count("猫") == 1


@pytest.mark.parametrize(
    ("options", "ignored"),
    [
        ("-k 5", "-k"),
        ("Sam --by file -k 5", "-k"),
        ("Sam --by file --order 2", "--order"),
        ("Sam --by file --words-only", "--words-only"),
        ("--context I --order 1", "--context"),
    ],
)
def test_an_option_that_the_chart_has_no_use_for(store, cli, options, ignored):
    store(SAM, keep_text=True)
    assert cli("plot", "test.db", "x.svg", *options.split()).failed(ignored, status=2)


def test_refusals_leave_no_file(store, cli, monkeypatch):
    store(SAM, "store.png")
    store(name="empty.db").stats()
    before = table("store.png")
    assert cli("plot", "store.png", "store.png").failed("is a store")
    assert cli("plot", "store.png", "x.jpg").failed(".svg", status=2)
    assert cli("plot", "store.png", "x.png", "--kind", "pie").failed("zipf", status=2)
    assert cli("plot", "store.png", "x.png", "--kind", "next").failed("--context", status=2)
    assert cli("plot", "store.png", "x.png", "--kind", "top", "-k", 201).failed("200", status=2)
    assert cli("plot", "store.png", "x.png", "--context", "unseen").failed("nothing follows")
    assert cli("plot", "store.png", "missing/x.svg").failed("cannot write")
    assert cli("plot", "empty.db", "x.png").failed("Ingest")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert cli("plot", "store.png", "x.png").failed("[plot]")
    assert not list(Path().glob("*x.*")) and table("store.png") == before
