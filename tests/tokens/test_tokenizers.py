import json
import sqlite3
import sys

import pytest
from helpers import table

import ngramdb
from ngramdb.settings import Settings
from ngramdb.tokens.tokenizers import load_tokenizer


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("words", "It's a well-known fact--isn’t it?", "It's a well-known fact - - isn't it ?"),
        ("words", "'Pay $3.14, or 1,000.' 5. snake_case", "' Pay $ 3.14 , or 1,000 . ' 5 . snake_case"),
        ("words", "我爱cats和3只狗。", "我 爱 cats 和 3 只 狗 。"),
        ("words", "e\u0301te\u0301 हिन्दी می\u200cخواهم", "été हिन्दी می\u200cخواهم"),
        ("words", "hi👍🏽👨\u200d👩\u200d👧🇫🇷🇩🇪❤️", "hi 👍🏽 👨\u200d👩\u200d👧 🇫🇷 🇩🇪 ❤️"),
        ("words", "a\u200bb \u200e c\x85d", "ab c d"),
        ("words", "a <unk> b<unk> x<s>y", "a <unk> b < unk > x < s > y"),
        ("whitespace", "e\u0301 a,b\u2003c\0d", "e\u0301 a,b c d"),
        ("chars", " a b\xa0 c ", "a ▁ b ▁ c"),
        ("chars", "<s> a <unk></s>", "a ▁ <unk>"),
        ("jieba", "我爱北京天安门。我 喜欢 猫", "我 爱 北京 天安门 。 我 喜欢 猫"),
    ],
)
def test_tokens(name, text, tokens):
    assert load_tokenizer(Settings(tokenizer=name)).tokens(text) == tokens.split(" ")


def test_lowercasing_makes_no_words_that_look_like_markers(store):
    assert store(["A <S> B <UNK>"], lowercase=True, tokenizer="whitespace").count("<s>") == 2
    assert {word for _, _, word in table("test.db")} == {"a", "b", "<unk>", "</s>"}


def test_a_query_by_characters_adds_no_spaces(store):
    database = store(["我喜欢猫", "我喜 a"], tokenizer="chars")
    assert database.query("我 喜欢").probability == 0.5
    assert database.count("喜 ▁ a") == 1


def word_pieces(*pieces, **options):
    vocabulary = {piece: number for number, piece in enumerate(["[UNK]", *pieces])}
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": vocabulary}
    parts = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    return json.dumps(parts | options)


TRUNCATION = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
PADDING = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[UNK]"}


@pytest.mark.parametrize("options", [{}, {"truncation": TRUNCATION}, {"padding": PADDING}])
def test_a_hugging_face_tokenizer_neither_cuts_nor_pads_and_keeps_its_fingerprint(write, options):
    write("pieces.json", word_pieces("un", "##do", "it", **options))
    tokenizer = load_tokenizer(Settings(tokenizer="hf:pieces.json", rules=1))
    assert tokenizer.tokens("undo it now") == ["un", "##do", "it", "[UNK]"]
    assert tokenizer.fingerprint() == "f3eb41c7095cc89b"  # as in stores made by 0.1.0, with tokenizers 1.0


def test_every_allowed_rjieba_has_the_fingerprint_of_existing_stores():
    assert load_tokenizer(Settings(tokenizer="jieba")).fingerprint() == "83661f9c46c9db11"


def test_a_hugging_face_tokenizer_and_a_change_to_it(cli, write, monkeypatch):
    write("pieces.json", word_pieces("un", "##do", "it"))
    assert cli("ingest", "a.db", "-", "--tokenizer", "hf:pieces.json", stdin="undo it\n<s> un it </s>").status == 0
    assert table("a.db")[3, "un ##do", "it"] == 1
    write("elsewhere/x", "")
    monkeypatch.chdir("elsewhere")
    assert cli("query", "../a.db", "<s>", "undo", "--json").rows[0]["probability"] == 0.5
    write("../pieces.json", word_pieces("undo", "it"))
    assert cli("ingest", "../a.db", "-", stdin="undo").failed("has changed")
    assert cli("stats", "../a.db").status == 0
    write("broken.json", "{")
    assert cli("ingest", "b.db", "-", "--tokenizer", "hf:broken.json").failed("cannot load the tokenizer")


@pytest.mark.parametrize(
    ("module", "name", "extra"),
    [("rjieba", "jieba", "jieba"), ("tokenizers", "hf:gpt2", "hf"), ("icu4py.breakers", "icu", "icu")],
)
def test_a_missing_extra_gives_the_install_command(cli, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert cli("ingest", "a.db", "-", "--tokenizer", name).failed(f'pip install ".[{extra}]"')


def test_a_built_in_tokenizer_that_has_changed_is_noticed(store):
    store(["a"]).close()
    with sqlite3.connect("test.db") as connection:
        connection.execute("UPDATE settings SET fingerprint = 'from another version'")
    connection.close()
    with ngramdb.open("test.db") as database, pytest.raises(ngramdb.StoreError, match="has changed"):
        database.count("a")
