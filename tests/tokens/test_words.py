"""The default tokenizer on the world's text, its earlier edition, and the tokenizers that use a library."""

import gzip
import json
import random
from pathlib import Path

import pytest
from helpers import STORES, table

import ngramdb
from ngramdb.settings import Settings
from ngramdb.tokens.tokenizers import load_tokenizer


def tokens(text, **settings):
    return " ".join(load_tokenizer(Settings(**settings)).tokens(text))


@pytest.mark.parametrize("tokenizer", ["words", "icu"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("don’t don't мʼяч м’яч ‘so’ 1990’s", "don't don't м'яч м'яч ‘ so ’ 1990's"),
        ("ﬁsh ＴＥＡ 𝐛𝐨𝐥𝐝 ｺｰﾋｰ ｶﾞｽ ﻻ ⼈ ３．１４ non\u2011stop", "fish TEA bold コーヒー ガス لا 人 3.14 non-stop"),
        ("x² ½ ™ ㅋㅋ ，：（）！", "x² ½ ™ ㅋㅋ ， ： （ ） ！"),
        ("Gar\u00adten Gar\u2060ten Gar\u200bten Gar\u200cten Gar\ufefften", "Garten Garten Garten Garten Garten"),
        ("كتـــاب \u200fשלום\u200e 葛\U000e0100", "كتاب שלום 葛"),
        ("\x1b[1;31mred\x1b(B\x1b[m un\x1b[01m\x1b[Kdo a\x1b[2Cb", "red undo a b"),
        ("\x1b]8;;https://example.org\x1b\\here\x1b]8;;\x1b\\", "here"),
        ('col·lecció צה״ל צה"ל ג׳ירפה ինչո՞ւ EU:ssa ٣٫١٤', 'col·lecció צה״ל צה"ל ג׳ירפה ինչո՞ւ EU:ssa ٣٫١٤'),
        ('key:value 3:30 end.Next a"b', 'key : value 3 : 30 end . Next a " b'),
        ("(https://example.org/a?b=1). www.example.org!", "( https://example.org/a?b=1 ) . www.example.org !"),
        (
            "[a](http://example.org/Cat_(pet)), 看http://a.cn/b。",
            "[ a ] ( http://example.org/Cat_(pet) ) , 看 http://a.cn/b 。",
        ),
        ("<pat@example.org>. mailto:pat.o+x@a-b.co.uk.", "< pat@example.org > . mailto : pat.o+x@a-b.co.uk ."),
        ("#tea, @pat_1: #чай #1 C# a@b", "#tea , @pat_1 : #чай # 1 C # a @ b"),
        ("U.S. e.g., (Ph.D.) non-U.S. А.С.Пушкин I.", "U.S. e.g. , ( Ph.D. ) non-U.S. А.С. Пушкин I ."),
        ("_very_ _very good_ snake_case", "_ very _ _ very good _ snake_case"),
    ],
)
def test_words(text, expected, tokenizer):
    assert tokens(text, tokenizer=tokenizer) == expected


@pytest.mark.parametrize(
    ("text", "by_words", "by_icu"),
    [
        ("แมวกินปลา๒๕", "แ ม ว กิ น ป ล า ๒๕", "แมว กิน ปลา ๒๕"),
        ("私はコーヒーをのみます", "私 は コーヒー を の み ま す", "私 は コーヒー を のみ ます"),
        ("ឆ្មា\u200bស៊ី", "ឆ្ មា ស៊ី", "ឆ្មា ស៊ី"),
        ("我们用Python。", "我 们 用 Python 。", "我们 用 Python 。"),
    ],
)
def test_scripts_without_spaces(text, by_words, by_icu):
    assert (tokens(text), tokens(text, tokenizer="icu")) == (by_words, by_icu)


def test_the_turkish_capital_i():
    assert tokens("İyi I\u0307yi", lowercase=True) == "iyi iyi"
    assert tokens("İ", tokenizer="chars", lowercase=True) == "i"
    assert tokens("İyi", tokenizer="whitespace", lowercase=True) == "i\u0307yi"


@pytest.mark.parametrize("name", ["words", "icu"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_every_token_is_found_again_when_it_is_typed(name, lowercase):
    tokenizer, generator = load_tokenizer(Settings(tokenizer=name, lowercase=lowercase)), random.Random(1)
    parts = [*"aaBU1.,'’ʼ-_:@#/()[]· 我\u0301\u0307\u200d\u200c\u200b\u00adـ👍Σİแมกิコーをｶﾞﬁ．１צ々", "http://", "a@b."]
    for _ in range(3000):
        for token in tokenizer.tokens("".join(generator.choices(parts, k=9))):
            assert tokenizer.phrase(token) == tokenizer.ready([token]) == [token]


def test_all_that_is_typed_is_spelled_as_in_the_store(store, write):
    database = store(["I don't fish", ["I", "don’t", "ﬁsh"], ["\u00ad"]])
    assert database.count("don’t ﬁsh") == database.count(["don’t", "ＦＩＳＨ".lower()]) == 2
    assert database.count(["\u00ad"]) == 1
    assert [row[:2] for row in database.search("*’t ﬁ*")] == [("don't fish", 2)]
    assert database.model().predict("I", prefix="don’")[0].word == "don't"
    database.export("a.arpa", vocab=write("vocab.txt", "don’t"))
    assert "don't" in Path("a.arpa").read_text("utf-8")
    database.import_counts(write("a.counts", "ﬁsh\t5\nfish\t1\n\u00ad\t1\n"))
    assert (table(database.path)[1, "", "fish"], table(database.path)[1, "", "\u00ad"]) == (8, 2)


def test_a_correction_keeps_the_typography(store):
    database = store(["we don't like fish", "แมวกินปลา"] * 20)
    texts = ["we don’t liek ﬁsh", "we dno’t like fish", "แมว"]
    assert [each.corrected for each in database.correct(texts)] == ["we don’t like ﬁsh", "we don’t like fish", "แมว"]


@pytest.mark.parametrize(
    ("settings", "fingerprint"),
    [
        ({"tokenizer": "words"}, "e4915ecd02324f46"),
        ({"tokenizer": "icu"}, "2364dae12e2e93e2"),
        ({"tokenizer": "words-1"}, "6a842a750194ceb7"),
    ],
)
def test_fingerprints_are_those_of_existing_stores(settings, fingerprint):
    assert load_tokenizer(Settings(**settings)).fingerprint() == fingerprint


@pytest.fixture
def old(write):
    return write("old.db", gzip.decompress((STORES / "0001.db.gz").read_bytes()))


@pytest.mark.parametrize("name", [None, "words", "words-1"])
def test_a_store_of_the_first_release_keeps_its_rules(old, name):
    with ngramdb.open(old, tokenizer=name) as database:
        assert database.tokenizer.tokens("don’t _ﬁsh_ U.S. แมว") == ["don’t", "_ﬁsh_", "U", ".", "S", ".", "แมว"]
        assert (database.stats()["tokenizer"], database.stats()["rules"]) == ("words", 1)


def test_only_stores_of_the_same_rules_are_merged_or_compared(old, cli, write):
    write("a.txt", "The cat don’t")
    cli("ingest", "new.db", "a.txt")
    cli("ingest", "like.db", "a.txt", "--tokenizer", "words-1")
    assert [cli("stats", name, "--json").rows[0]["rules"] for name in ("new.db", "like.db")] == [2, 1]
    for command in ("merge", "compare"):
        assert cli(command, "new.db", old).failed("0.1.0", "--tokenizer words-1")
        assert cli(command, old, "new.db").failed("0.1.0", "--tokenizer words-1")
        assert cli(command, old, "like.db").status == 0
    assert table(old)[1, "", "don’t"] == 1
    assert cli("ingest", "new.db", "a.txt", "--tokenizer", "words-1").failed("is words, not words-1")


@pytest.mark.parametrize(("name", "lowercase"), [("whitespace", True), ("chars", False), ("jieba", False)])
def test_editions_that_behave_alike_are_alike(name, lowercase):
    first, second = (load_tokenizer(Settings(3, name, lowercase, rules=rules)).settings for rules in (1, 2))
    assert first.text_mismatch(second) is None


def test_editions_that_lower_the_case_differently_are_not(store):
    first, second = (store(["İ"], f"{name}.db", tokenizer=name, lowercase=True) for name in ("chars-1", "chars"))
    with pytest.raises(ngramdb.StoreError, match="--tokenizer chars-1"):
        second.merge(first.path)
    with pytest.raises(ngramdb.StoreError, match="--tokenizer chars-1"):
        store(tokenizer="chars-1").merge(second.path)


def test_jieba_splits_as_the_version_that_made_the_store():
    text = "well-known e.g. C++和T恤3.5%"
    assert tokens(text, tokenizer="jieba") == "well-known e.g . C++ 和 T恤 3.5%"
    for lowercase, fingerprint in [(False, "facbfa73bf7fe455"), (True, "42887e05a57763f9")]:  # from rjieba 0.2.0
        made_earlier = {"tokenizer": "jieba", "lowercase": lowercase, "fingerprint": fingerprint, "rules": 1}
        assert tokens("well-known e.g. 3.5%", **made_earlier) == "well - known e . g . 3.5%"


@pytest.fixture
def pieces(write):
    def pieces(model, **parts):
        return "hf:" + write("pieces.json", json.dumps({"version": "1.0", "added_tokens": [], "model": model} | parts))

    return pieces


def byte_pairs(letters, merges):
    vocabulary = [*letters, *(merge.replace(" ", "") for merge in merges)]
    return {"type": "BPE", "vocab": {piece: id_ for id_, piece in enumerate(vocabulary)}, "merges": merges}


def test_a_query_is_encoded_as_a_whole(store, pieces):
    steps = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    model = byte_pairs("▁theca", ["▁ t", "▁t h", "▁th e", "▁ c", "▁c a", "▁ca t"])
    database = store(["the cat"], tokenizer=pieces(model, normalizer={"type": "Sequence", "normalizers": steps}))
    assert database.count("the cat") == database.count("<s> the cat") == database.count("cat </s>") == 1
    assert database.query("the cat").probability == database.model("mle").probability("cat", "the") == 1
    assert [row[:2] for row in database.search("* cat")] == [("▁the ▁cat", 1)]


def test_a_space_before_a_query_finds_its_first_word_inside_a_sentence(store, pieces):
    split = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    name = pieces(byte_pairs("Ġabx", ["Ġ a", "Ġ b"]), pre_tokenizer=split)
    database = store(["a b", "b a b", "b a b", "<unk> b"], tokenizer=name)
    assert (database.count("a b"), database.count(" a b"), database.count("<unk> b")) == (1, 2, 1)
    assert (database.query("a b").count, database.query(" a b").count) == (1, 2)
    assert [row[:2] for row in database.search(" a *")] == [("Ġa Ġb", 2)]


WORD_PIECE = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
WORD_PIECE |= {"max_input_chars_per_word": 100, "vocab": {"[UNK]": 0, "a": 1}}
UNIGRAM = {"type": "Unigram", "unk_id": 0, "vocab": [["[UNK]", 0.0], ["a", -1.0]]}


@pytest.mark.parametrize("model", [WORD_PIECE, UNIGRAM])
def test_a_models_unknown_token_is_the_unknown_word(store, pieces, model):
    database = store(
        ["a z", "a z", ["a", "[UNK]"], "a a"], tokenizer=pieces(model, pre_tokenizer={"type": "Whitespace"})
    )
    assert database.count("a <unk>") == database.count("a q") == 3
    assert {word for word, _ in database.model().predict("a")} == {"a", "</s>"}
    assert database.model().score("a q").unknown == 1
