"""ARPA files as models, as other tools write them and as they get damaged, and the stand-in for `kenlm`."""

import copy
import gzip
import lzma
import math
import pickle
import random
import re
from pathlib import Path

import pytest
from helpers import G, files, random_sentences
from pytest import approx
from reference import arpa_log10, read_arpa, sums_by_context

import ngramdb
from ngramdb import kenlm

ARPA = """\\data\\
ngram 1=6
ngram 2=5
ngram 3=2

\\1-grams:
-1.5\t<unk>\t0
0\t<s>\t-0.3
-0.7\t</s>\t0
-0.5\ta\t-0.25
-0.6\tb\t-0.2
-0.9\tc\\d\t0

\\2-grams:
-0.2\t<s> a\t-0.1
-0.3\ta b\t-0.15
-0.4\tb </s>\t0
-0.8\tb a\t0
-0.45\t<unk> b\t0

\\3-grams:
-0.05\t<s> a b
-0.12\ta b </s>

\\end\\
"""
# What KenLM's `full_scores` gives for "a b zz b c\d": the log10 probability, and the length of the match.
FROM_KENLM = [(-0.2, 2), (-0.05, 3), (-1.85, 1), (-0.45, 2), (-1.1, 1), (-0.7, 1)]

AS_WRITTEN = {
    "a.arpa": ARPA,
    "preamble.arpa": "# made by a tool\nIt says \\data\\ below.\n\\title{x}\n\n" + ARPA,
    "crlf.arpa": "\ufeff" + ARPA.replace("\n", "\r\n"),
    "utf16.lm": ARPA.encode("utf-16"),
    "spaces.arpa": ARPA.replace("\t", "  ").replace("\n", " \n"),
    "irstlm.arpa": "\n" + re.sub(r"ngram (\d)=", r"ngram  \1=     ", ARPA).replace("\\end", "\n\n\\end").rstrip(),
    "exponents.arpa": ARPA.replace("-0.05", "-5e-02").replace("-0.45", "-4.5E-1").replace("\t0\n", "\t-0\n"),
    "srilm.arpa": ARPA.replace("\t0\n", "\n").replace("0\t<s>\t", "-99\t<s>\t"),
    "infinite.arpa": ARPA.replace("0\t<s>\t", "-inf\t<s>\t"),
    "kaldi.arpa": ARPA.replace("<unk>", "<UNK>"),
    "empty-order.arpa": ARPA.replace("3=2\n", "3=2\nngram 4=0\n").replace("\\end", "\\4-grams:\n\n\\end"),
    "tight.arpa": ARPA.replace("\n\n", "\n"),
    "a.arpa.gz": gzip.compress(ARPA.encode()),
    "no-suffix": lzma.compress(ARPA.encode()),
}


@pytest.mark.parametrize("squeezed", [False, True])
@pytest.mark.parametrize("name", AS_WRITTEN)
def test_it_loads_as_tools_write_it(write, cli, squeeze, name, squeezed):
    if squeezed:
        squeeze(10**9)
    rows = cli("score", write(name, AS_WRITTEN[name]), "--tokens", "--json", stdin="a b zz b c\\d").rows
    assert [(row["log10_prob"], row["length"]) for row in rows] == [(approx(p), length) for p, length in FROM_KENLM]
    assert [row["word"] for row in rows if row["unknown"]] == ["zz"]


def test_a_file_without_unk_gives_it_what_kenlm_does(write):
    text = re.sub(r".*<unk>.*\n", "", ARPA).replace("1=6", "1=5").replace("2=5", "2=4")
    assert ngramdb.load(write("a.arpa", text)).probability("zz") == approx(1e-100, abs=0)


@pytest.mark.parametrize(
    ("word", "if_first", "if_last"),  # KenLM's scores for "b zz a c\d", where the word has a second entry
    [("</s>", -7.25, -4.95), ("<s>", -5.42, -4.95), ("a", -7.97, -4.95), ("<unk>", -4.95, -7.22)],
)
def test_a_word_that_is_listed_twice(write, word, if_first, if_last):
    text, entry = ARPA.replace("1=6", "1=7"), f"-3\t{word}\t-0.77\n"
    for line, expected in (("1-grams:\n", if_first), ("c\\d\t0\n", if_last)):
        model = ngramdb.load(write("a.arpa", text.replace(line, line + entry)))
        assert model.score("b zz a c\\d").log10_prob == approx(expected)


@pytest.mark.parametrize("control", ["\x7f", "\x85", "\x9c"])
def test_words_that_are_control_characters_are_scored_only_as_kenlm_does(write, cli, control):
    write("a.arpa", re.sub(r"\bb\b", control, ARPA))
    for command in ("score", "perplexity"):
        assert cli(command, "a.arpa", stdin=f"a {control}").failed("a.arpa", "control characters", "ngramdb.kenlm")
    assert cli("export", "a.arpa", "b.arpa").status == 0
    assert kenlm.Model("b.arpa").score(f"a {control} zz {control} c\\d") == approx(sum(p for p, _ in FROM_KENLM))


def test_huge_numbers_give_errors_or_infinities(write, cli):
    write("a.arpa", ARPA.replace("-0.25", "99.999"))
    assert cli("export", "a.arpa", "b.arpa", "--max-ngrams", 8).failed("back-off 99.999", "--max-ngrams")
    assert ngramdb.load("a.arpa").score("a a a a a a").probability == math.inf
    assert ngramdb.load(write("a.arpa", ARPA.replace("-0.9", "-1e38"))).perplexity("c\\d").perplexity == math.inf


@pytest.mark.parametrize("seed", range(6))
def test_ngrams_whose_contexts_or_suffixes_are_not_listed(store, write, squeeze, seed):
    store(random_sentences(seed, 150, vocabulary=12), order=4).export("whole.arpa")
    generator = random.Random(seed)
    entries = {g: v for g, v in read_arpa("whole.arpa").items() if " " not in g or generator.random() < 0.6}
    by_order = [[g for g in entries if g.count(" ") == n] for n in range(4)]
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(by_order, 1))]
    for n, grams in enumerate(by_order, 1):
        generator.shuffle(grams)
        lines += [f"\\{n}-grams:", *(" ".join(map(str, (entries[g][0], g, *entries[g][1:]))) for g in grams)]
    squeeze(10**9)
    model = ngramdb.load(write("a.arpa", "\n".join([*lines, "\\end\\"])))
    if seed % 2:
        ngramdb.freeze(model, "a.lm")
        model = ngramdb.load("a.lm")
    for tokens in random_sentences(seed, 60, vocabulary=12):
        padded = ["<s>", *tokens, "</s>"]
        expected = sum(arpa_log10(entries, padded[max(end - 4, 0) : end]) for end in range(2, len(padded) + 1))
        assert model.score(tokens).log10_prob == approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ARPA[: ARPA.index("-0.4\t")], 16, "cut short, after 2 of its 5 2-grams"),
        (ARPA[: ARPA.index("b </s>")], 17, "a number, 2 words"),
        (ARPA.replace("\\end\\\n", ""), 23, "cut short"),
        (ARPA.replace("2=5", "2=7"), 3, "there are 7 2-grams, but there are 5"),
        (ARPA.replace("1=6", "1=2"), 2, "but there are 6"),
        (ARPA.replace("ngram 3=2\n", ""), 20, "\\end\\ must come here"),
        (ARPA.replace("ngram 2=5", "ngram 2=x"), 3, "ngram 2="),
        (ARPA.replace("-0.8\t", "nan\t"), 18, "'nan'"),
        (ARPA.replace("-0.8\t", "-0,8\t"), 18, "'-0,8'"),
        (ARPA.replace("b a\t0", "b a b"), 18, "'b'"),
        (ARPA.replace("b a\t", "b q\t"), 18, "'q' is not among the 1-grams"),
        (ARPA.replace("b a\t0", "b a\t1e38"), 18, "back-off 1e+38"),
        (ARPA + ARPA, 25, "more after"),
        ("iARPA\n" + ARPA, 1, "compile-lm"),
        (ARPA.replace("c\\d", "café").encode("latin-1"), 12, "iconv"),
    ],
)
def test_damage_is_an_error_with_its_line(write, cli, text, line, cause):
    assert cli("score", write("a.arpa", text), stdin="a").failed(f"a.arpa, line {line}:", cause)


def test_files_that_are_no_model(write, cli):
    binary = write("a.bin", b"mmap lm http://kheafield.com/code format version 5\n\0\0")
    assert cli("score", binary, stdin="a").failed("a.bin", "ARPA file")
    assert cli("score", write("a.txt", "the cat\n"), stdin="a").failed("a.txt", "model comes first")
    assert cli("score", write("a.arpa", ""), stdin="a").failed("a.arpa", "not an ARPA model")
    assert cli("score", "b.arpa", stdin="a").failed("b.arpa", "No such file")


def test_a_file_that_is_damaged_at_random_loads_or_is_refused(write):
    generator, outcomes = random.Random(0), []
    scraps = [b"", b"\n", b" ", b"\t", b"\\", b"-", b"9", b"e", b"inf", b"\xff", b"\0", b"<s>", b"=", b"\\2-grams:\n"]
    for _ in range(600):
        data = ARPA.encode()
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(data))
            data = data[:at] + generator.choice(scraps) + data[at + generator.choice([0, 1, 1, 5, 30]) :]
        try:
            model = ngramdb.load(write("a.arpa", data))
        except ngramdb.InputError as error:
            assert re.match(r"a\.arpa(, line \d+: |: it has no line|: it is dense)", str(error))
            outcomes.append("refused")
        else:
            assert not math.isnan(model.score("a b zz").log10_prob)
            assert model.predict("a")
            outcomes.append("loaded")
    assert 20 < outcomes.count("loaded") < outcomes.count("refused")


@pytest.mark.parametrize("order", [1, 2, 4])
def test_an_arpa_file_does_all_that_its_store_does(store, cli, order):
    corpus, text = random_sentences(1, 500, vocabulary=200), random_sentences(2, 30, vocabulary=250)
    database = store(corpus, order=order, tokenizer="whitespace")
    database.export("a.arpa")
    live, model = database.model(), pickle.loads(pickle.dumps(ngramdb.load("a.arpa")))
    assert model.score_many(text) == approx(live.score_many(text), abs=1e-4)
    for tokens, prefix in zip(text, ["", "w1", "zz"] * 10):
        best = model.predict(tokens[:2], 7, prefix)
        assert [p for _, p in best] == approx([p for _, p in live.predict(tokens[:2], 7, prefix)], rel=1e-4)
        assert [p for _, p in best] == approx([live.probability([w], ["<s>", *tokens[:2]]) for w, _ in best], rel=1e-4)
    drawn = model.generate(2000, start="w0", seed=0, max_tokens=1)
    assert drawn.count("w0 w0") / 2000 == approx(live.probability("w0", "<s> w0"), abs=0.04)
    assert not any("<" in line for line in drawn)
    assert model.generate(temperature=0) == live.generate(temperature=0)

    cli("export", "a.arpa", "b.arpa")
    assert read_arpa("b.arpa") == {g: approx(v, abs=2e-6) for g, v in read_arpa("a.arpa").items()}
    cli("freeze", "a.arpa", "a.lm")
    assert ngramdb.load("a.lm").score_many(text) == approx(model.score_many(text))
    lattice = "w0 {w1|w40} w2"
    assert cli("decode", "a.arpa", "--json", stdin=lattice).rows[0]["text"] == next(database.decode(lattice)).text
    for path in ("test.db", "a.lm", "a.arpa"):
        loaded = pickle.loads(pickle.dumps(ngramdb.load(path)))
        assert [word in loaded for word in ("w0", "</s>", "<s>", "<unk>", "zz", "w0 w1", "")] == [1, 1, 1, 0, 0, 0, 0]


def test_text_is_split_at_spaces_unless_told_otherwise(write, cli, store):
    write("a.arpa", ARPA)
    assert cli("score", "a.arpa", "--json", stdin="A, b").rows[0]["tokens"] == 3
    (row,) = cli("score", "a.arpa", "--tokenizer", "words", "--lowercase", "--json", stdin="A, b").rows
    assert (row["tokens"], row["unknown"]) == (4, 1)
    cli("freeze", "a.arpa", "a.lm", "--tokenizer", "words", "--lowercase")
    assert cli("score", "a.lm", "--json", stdin="A, b").rows == [row]
    assert cli("score", "a.lm", "--tokenizer", "chars").failed("frozen with the tokenizer words", status=2)
    assert cli("score", "a.arpa", "--smoothing", "mle").failed("is fixed", status=2)
    store(G)
    assert cli("score", "test.db", "--lowercase").failed("cannot change")


def test_what_cannot_be_done_with_a_file(write, cli):
    write("a.arpa", ARPA)
    cli("freeze", "a.arpa", "a.lm")
    for command in (
        ["export", "a.lm", "b.arpa"],
        ["freeze", "a.lm", "b.lm"],
    ):
        assert cli(*command).failed("a.lm", "only hashes")
    assert cli("export", "a.arpa", "a.csv").failed("no counts", status=2)
    assert cli("export", "a.arpa", "b.arpa", "--prune", "0,1").failed("--max-ngrams", status=2)
    assert cli("export", "a.arpa", "a.arpa", "--max-ngrams", 7).failed("is an input")
    assert cli("freeze", "a.arpa", "a.arpa").failed("would be overwritten")
    assert (files(), Path("a.arpa").read_text("utf-8")) == ({"a.arpa", "a.lm"}, ARPA)


def test_exports_that_kenlm_would_refuse_or_misread(store, cli, write):
    store(G, order=7)
    assert "KenLM" not in cli("export", "test.db", "a.arpa.gz", "--order", 6).err
    for arguments in (["a.arpa"], ["a.arpa", "--order", 1], ["a.arpa.zst", "--order", 3]):
        assert "a stock KenLM" in cli("export", "test.db", *arguments).err
    store(["a <UNK> b"], "b.db", tokenizer="whitespace")
    assert cli("export", "b.db", "b.arpa").failed("<UNK>", "--vocab")
    assert cli("export", "b.db", "b.arpa", "--vocab", write("words.txt", "a\nb\n<UNK>\n")).status == 0


@pytest.mark.parametrize("model", ["test.db", "whole.arpa"])
@pytest.mark.parametrize(
    "listing",
    [
        "w0\nw1\nw2\nabsent\n",
        "w0 w1 w2 absent",
        "<eps> 0\r\n<UNK> 1\r\nabsent 2\r\nw0 3\r\nw1 4\r\nw2 5\r\n#0 6\r\n<s> 7\r\n</s> 8\r\n",
        ";;; a comment\nabsent\tAE B w5\nw0  W OW\nw0(2)  W AA\nw1 W\nw2 T UW\n",
    ],
)
def test_a_closed_vocabulary(store, cli, write, model, listing):
    store(random_sentences(4, 300)).export("whole.arpa")
    write("words.txt", listing)
    assert cli("export", model, "a.arpa", "--vocab", "words.txt").status == 0
    entries = read_arpa("a.arpa")
    assert {ngram for ngram in entries if " " not in ngram} == {"w0", "w1", "w2", "absent", "<s>", "</s>", "<unk>"}
    assert entries["absent"][0] > -5
    assert set(entries) - {"absent"} == {g for g in read_arpa("whole.arpa") if set(g.split()) <= set(entries)}
    assert (sums := sums_by_context(entries)) == approx([1] * len(sums), abs=1e-5)
    cli("freeze", model, "a.lm", "--vocab", "words.txt")
    assert cli("perplexity", "a.lm", "--json", stdin="w0").rows[0]["vocabulary"] == 6


@pytest.mark.parametrize("name", ["a.arpa", "a.lm"])
def test_a_program_written_for_kenlm(write, name):
    ngramdb.freeze(write("a.arpa", ARPA), "a.lm")
    model = pickle.loads(pickle.dumps(kenlm.Model(name, kenlm.Config())))
    sentence, total = "a b zz\tb c\\d", sum(p for p, _ in FROM_KENLM)
    assert list(model.full_scores(sentence)) == [(approx(p), n, p == -1.85) for p, n in FROM_KENLM]
    assert [model.score(sentence), model.score(sentence.encode())] == approx([total] * 2)
    assert model.perplexity(sentence) == approx(10 ** (-total / 6))
    assert model.score("a b", bos=False, eos=False) == approx(-0.5 - 0.3)
    assert [model.score("a b", eos=False), model.score("", bos=False), model.score("", False, False)] == approx(
        [-0.25, -0.7, 0]
    )
    assert (model.order, model.path) == (3, bytes(Path(name).absolute()))
    assert [word in model for word in ("a", b"b", "<s>", "<unk>", "a b", "", "A")] == [1, 1, 1, 0, 0, 0, 0]

    def after(words, begin=model.BeginSentenceWrite):
        state, scores = kenlm.State(), []
        begin(state)
        for word in words.split():
            earlier, state = state, kenlm.State()
            scores.append(model.BaseScore(earlier, word, state))
        return state, scores

    assert after(f"{sentence} </s>")[1] == approx([p for p, _ in FROM_KENLM])
    assert after("b", model.NullContextWrite)[1] == approx([-0.6])
    states = [after(words)[0] for words in ("a b", "b a b", "zz", "b yy")]
    assert len({*states, copy.copy(states[0]), copy.deepcopy(states[2])}) == 2
    full = model.BaseFullScore(states[0], "</s>", kenlm.State())
    assert (full.log_prob, full.ngram_length, full.oov) == (approx(-0.12), 3, False)
    with pytest.raises(OSError, match=r"absent\.arpa"):
        kenlm.Model("absent.arpa")


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_stand_in_takes_a_store_too(store, order):
    store(random_sentences(1), order=order).export("a.arpa")
    live, exported = kenlm.Model("test.db"), kenlm.Model("a.arpa")
    for line in map(" ".join, random_sentences(2, 20, vocabulary=80)):
        expected = list(exported.full_scores(line))
        assert list(live.full_scores(line)) == [(approx(p, abs=1e-5), n, oov) for p, n, oov in expected]
        assert [live.score(line), exported.score(line)] == approx([sum(p for p, _, _ in expected)] * 2, abs=1e-4)
