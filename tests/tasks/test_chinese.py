import pickle
import random
import sys
from itertools import product

import pytest

import ngramdb
from ngramdb.tasks.chinese import lexicon

SEGMENTED = [
    *[
        "我们 建设 社会主义 国家 。",
        "中国 人民 热爱 和平 。",
        "他 在 西安 的 银行 工作 。",
        "先 吃 绿色 食品 ， 再 谈 战略 。",
    ]
    * 30,
    *["这 是 一个 好 主意 。", "方案 让 人 反感 。"] * 10,
]


@pytest.fixture(params=["words", "chars", "jieba", "whitespace"])
def chinese(request, store):
    spaced = request.param == "whitespace"
    return store([line if spaced else line.replace(" ", "") for line in SEGMENTED], tokenizer=request.param)


def decoded(model, lines):
    return [row.text for row in ngramdb.decode(model, lines, pinyin=True)]


def test_pinyin_however_it_is_typed(chinese):
    expected = {
        "zhong guo ren min re ai he ping": "中国人民热爱和平",
        "zhongguorenminreaiheping": "中国人民热爱和平",
        "\x1b[31mzhongguo\x1b[0m renmin": "中国人民",
        "Zhōngguó rénmín, re4ai4 he2ping2.": "中国人民，热爱和平。",
        "ta zai xi'an de yinhang gongzuo": "他在西安的银行工作",
        "tazaixiandeyinhang": "他在西安的银行",
        "xian chi lvse lüse lu:se shipin": "先吃绿色绿色绿色食品",
        "zai tan zhanlue": "再谈战略",
        "fanganrangrenfangan": "方案让人反感",
        "1998 中国 renmin 3.5 NBA": "1998中国人民3.5 NBA",
        "": "",
    }
    assert dict(zip(expected, decoded(chinese, expected))) == expected


def test_a_mixture_keeps_its_lexicon_until_a_part_changes(store):
    store(SEGMENTED, tokenizer="whitespace").export("general.arpa")
    with ngramdb.open("typed.db", create=True, tokenizer="whitespace") as typed:
        keyboard = ngramdb.mix(["general.arpa", typed])
        assert decoded(keyboard, ["heping", "xiongmao"]) == ["和平", "xiongmao"]
        assert lexicon.Lexicon.of(keyboard) is lexicon.Lexicon.of(keyboard)
        typed.add("熊猫")
        assert decoded(keyboard, ["xiongmao"]) == ["熊猫"]
        assert decoded(pickle.loads(pickle.dumps(keyboard)), ["xiongmao"]) == ["熊猫"]


@pytest.mark.parametrize(
    ("counted", "typed"), [("我们建设社会主义", "我們建設社會主義"), ("我們建設社會主義", "我们建设社会主义")]
)
def test_the_other_script_is_no_slip(store, cli, counted, typed):
    store([counted] * 300)
    result = cli("correct", "test.db", "--caution=-2", "--json", stdin=f"{typed}\n{counted[:-1]}意")
    assert [row["corrected"] for row in result.rows] == [typed, counted]
    assert "another script" in result.err


def test_the_search_finds_the_best_of_all_wordings(store):
    generator, characters = random.Random(1), {"shi": "是十市", "yi": "一以义", "li": "力里"}
    text = ["".join(generator.choices("".join(characters.values()), k=6)) + "。" for _ in range(60)]
    database = store(text)
    model = database.model()
    for _ in range(20):
        sounds = generator.choices(list(characters), k=4)
        wordings = ["".join(each) + "。" for each in product(*map(characters.get, sounds))]
        # A text may start a sentence, or follow a comma.
        after_comma = [model.score(f"，，{each}").log10_prob - model.score("，，").log10_prob for each in wordings]
        offset = model.score("，，").log10_prob - sum(row.log10_prob for row in [*model.token_scores(["，，"])][:2])
        scores = [max(model.score(each).log10_prob, other + offset) for each, other in zip(wordings, after_comma)]
        (row,) = database.decode(" ".join(sounds) + ".", pinyin=True)
        assert scores[wordings.index(row.text)] == pytest.approx(max(scores))
        assert row.score == pytest.approx(model.score(row.text).log10_prob)


def test_the_pinyin_command_takes_an_arpa_file_and_names_what_is_not_pinyin(store, cli):
    store([line.replace(" ", "") for line in SEGMENTED]).export("chinese.arpa")
    result = cli("decode", "chinese.arpa", "--tokenizer", "words", "--pinyin", "--json", stdin="hello zhongguo\n")
    assert [row["text"] for row in result.rows] == ["hello中国"]
    assert "'hello' is not pinyin" in result.err


def test_homophones_are_mended_and_all_else_stays(chinese):
    texts = ["我们建设社会主意国家。 中国人民热爱和平！\n他在西安的银行公作", "这是一个好主意。", "王𠀀说：“OK”"]
    rows = list(chinese.correct(texts))
    assert [row.corrected for row in rows] == [texts[0].replace("主意", "主义").replace("公", "工"), *texts[1:]]
    assert [len(row.changes) for row in rows] == [2, 0, 0]
    assert next(chinese.correct(texts, caution=30)).changes == []


def test_chinese_is_never_left_alone_in_silence(store, cli, monkeypatch):
    store(["the cat sat"], "english.db")
    store(SEGMENTED)
    assert "no Chinese words" in cli("correct", "english.db", stdin="社会主意").err
    assert cli("decode", "english.db", "--pinyin", stdin="ni hao").failed("english.db", "no Chinese words")
    japanese = cli("correct", "test.db", "--json", stdin="これは社会主意です")
    assert ("Japanese" in japanese.err, japanese.rows[0]["changes"]) == (True, [])

    monkeypatch.setitem(sys.modules, "pypinyin.constants", None)
    for cached in (lexicon._dictionary, lexicon.readings):
        cached.cache_clear()
    assert cli("correct", "test.db", stdin="社会主意").failed("'pinyin' extra")
    assert cli("correct", "test.db", stdin="the cat").status == 0


@pytest.mark.parametrize("order", [1, 2, 5])
def test_any_order(store, order):
    database = store(SEGMENTED, order=order)
    assert decoded(database, "zhongguo renmin") == ["中国人民"]
    assert [row.corrected for row in database.correct("中国人民")] == ["中国人民"]
