"""KenLM's binary files.

Those in kenlm/ were made by its `build_binary` from the ARPA file of the same stem, with no option (`probing`), `trie`,
`-q 8 -b 7 trie` (`quantized`), `-a 22 trie` (`short`) and `-q 8 -a 22 trie` (`both`). The ARPA files are
`train --lowercase` of scripts/sample.txt. From `gaps`, <unk> and the suffixes of some 4-grams were then taken out.
"""

import gzip
import pickle
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, G
from pytest import approx

import ngramdb
import ngramdb.kenlm

FOLDER = ROOT / "tests/models/kenlm"
FILES = sorted(FOLDER.glob("*.bin"))
TRIES = [path for path in FILES if "probing" not in path.name]
SAMPLE = (ROOT / "scripts/sample.txt").read_text("utf-8").lower().replace(".", " .").splitlines()
WORDS = [*" ".join(SAMPLE).split(), "never", "<unk>"]
TEXT = [*SAMPLE, "", *(" ".join(random.Random(seed).choices(WORDS, k=6)) for seed in range(200))]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def arpa_of(path):
    return ngramdb.load(FOLDER / f"{path.name.partition('.')[0]}.arpa", "whitespace")


@each(FILES)
def test_it_answers_as_its_arpa_file(path):
    """The codes of so small a model are exact."""
    model, expected = pickle.loads(pickle.dumps(ngramdb.load(path))), arpa_of(path)
    assert list(model.token_scores(TEXT)) == [
        token._replace(log10_prob=approx(token.log10_prob, abs=1e-5)) for token in expected.token_scores(TEXT)
    ]
    assert model.score(TEXT[0]).log10_prob == approx(expected.score(TEXT[0]).log10_prob)
    assert model.vocabulary() == expected.vocabulary()
    openings = [" ".join(line.split()[:length]) for line in TEXT[:20] for length in (0, 1, 3, 5)]
    assert model.distribution(openings) == approx(expected.distribution(openings), abs=1e-5)
    assert model.predict("the cat", 1) == [approx(tuple(expected.predict("the cat", 1)[0]))]
    assert model.generate(temperature=0) == expected.generate(temperature=0)


@each(TRIES)
def test_a_trie_becomes_arpa_again(cli, write, path):
    assert cli("export", write("model.klm", path.read_bytes()), "a.arpa").status == 0
    assert ngramdb.load("a.arpa").score_many(TEXT) == approx(arpa_of(path).score_many(TEXT), abs=1e-4)


def test_a_trie_is_adapted_and_shrunk_but_hash_tables_only_mix_exactly(cli, store):
    store(G, tokenizer="whitespace")
    for source, out in (("sample.trie.bin", "a.arpa"), ("sample.arpa", "b.arpa")):
        assert cli("mix", out, FOLDER / source, "test.db", "--tokenizer", "whitespace", "--no-lowercase").status == 0
    assert ngramdb.load("a.arpa").score_many(TEXT) == approx(ngramdb.load("b.arpa").score_many(TEXT), abs=1e-4)
    assert cli("freeze", FOLDER / "sample.both.bin", "a.lm", "--max-ngrams", 60).status == 0
    assert ngramdb.load("a.lm").size() == 60
    assert cli("export", FOLDER / "sample.probing.bin", "c.arpa").failed("only hashes", "ARPA file")
    exact = ngramdb.mix([FOLDER / "sample.probing.bin", "test.db"])
    assert (10 ** exact.distribution("the")).sum() == approx(1)


def test_its_words_can_be_folded_and_need_not_be_utf_8(write):
    body, marker, words = (FOLDER / "sample.trie.bin").read_bytes().rpartition(b"<unk>\0")
    upper = words.upper().replace(b"S>", b"s>").replace(b"GARDEN", b"G\xc4RDEN")
    path, expected = write("upper.bin", body + marker + upper), arpa_of(FOLDER / "sample").score("the cat").log10_prob
    assert ngramdb.load(path).score("THE CAT").log10_prob == approx(expected)
    assert ngramdb.load(path, lowercase=True).score("The cat").log10_prob == approx(expected)
    assert r"G\xc4RDEN" in ngramdb.load(path).vocabulary()


def test_the_stand_in_takes_every_model(store):
    database, path = store(G), FOLDER / "sample.probing.bin"
    mixture = ngramdb.mix([path, database])
    for given, model in ((path, ngramdb.load(path)), (database, database.model()), (mixture, mixture)):
        stand_in = pickle.loads(pickle.dumps(ngramdb.kenlm.Model(given)))
        assert stand_in.score("the cat sat") == approx(model.score("the cat sat").log10_prob)


@pytest.mark.parametrize(
    ("place", "new", "words"),
    [
        (34, b"incomplete\n", "did not finish"),
        (49, b"4", "version 5"),
        (88, b"\x01", "order is 1"),
        (92, b"\xff\xff\xff\x7f", "no size"),
        (96, b"\x01", "type 1"),
        (100, b"\x00", "-v"),
        (122, b"\x7f", "cut short"),
        (116, b"\x01", "words are not where"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(cli, write, place, new, words):
    sound = (FOLDER / "sample.probing.bin").read_bytes()
    assert cli("score", write("a.bin", sound[:place] + new + sound[place + len(new) :]), stdin="a").failed(
        "a.bin", words
    )


def test_a_compressed_file(cli, write):
    assert cli("score", write("a.bin.gz", gzip.compress(FILES[0].read_bytes())), stdin="a").failed("Decompress")


@each(FILES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_gives_an_error_or_wrong_scores(path):
    generator, sound, opened = random.Random(path.name), path.read_bytes(), 0
    for number in range(60):
        content = bytearray(sound)
        for _ in range(generator.choice([1, 1, 5, 50])):
            place = generator.randrange(88, generator.choice([200, len(content), len(content), len(content)]))
            size = min(generator.choice([1, 1, 8, 64]), len(content) - place)
            content[place : place + size] = generator.choice([b"\xff" * size, bytes(size), generator.randbytes(size)])
        (damaged := Path(f"{number}.bin")).write_bytes(content[: generator.choice([None] * 9 + [place])])
        with suppress(ngramdb.NgramdbError):
            model = ngramdb.load(damaged)
            assert np.shape(model.score_many(TEXT)) == (len(TEXT),)
            opened += 1
            model.distribution(["the cat sat"])
            model.predict("the")
            model.generate(max_tokens=5, seed=1)
            ngramdb.export(model, "a.arpa")
    assert opened
