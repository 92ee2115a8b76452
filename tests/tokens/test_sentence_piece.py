"""`sp:` tokenizers."""

import io

import pytest
import reference
from helpers import ROOT, table

import ngramdb

sentencepiece = pytest.importorskip("sentencepiece")

SAMPLE = (ROOT / "scripts/sample.txt").read_text("utf-8").splitlines()
TEXT = [*SAMPLE, "  Ｔhe  cafe\u0301 ﬁsh, 猫猫!", "a<s>b <b>"]


def trained(write, name="é.model", **options):
    model = io.BytesIO()
    settings = {"vocab_size": 45, "hard_vocab_limit": False, "minloglevel": 2} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(SAMPLE), model_writer=model, **settings)
    write(name, model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


@pytest.mark.parametrize(
    "options",
    [{}, {"model_type": "bpe", "byte_fallback": True, "vocab_size": 320, "normalization_rule_name": "identity"}],
)
def test_the_tokens_are_the_librarys(store, write, options):
    pieces = trained(write, **options).encode([line for line in TEXT if "<s>" not in line], out_type=str)
    database = store(tokenizer="sp:é.model")
    database.ingest(write("a.txt", "\n".join(line for line in TEXT if "<s>" not in line)))
    assert table("test.db") == reference.count(pieces, 3)
    assert database.tokenizer.detokenize(pieces[0]) == SAMPLE[0]
    assert database.tokenizer.phrase(SAMPLE[0]) == pieces[0]


def test_a_marker_inside_a_word_ends_no_sentence(store, write):
    trained(write)
    assert store(["a<s>t t</s>a"], tokenizer="sp:é.model").stats()["sentences"] == 1


def test_a_model_of_pieces_gives_the_perplexity_of_a_data_pipeline(cli, write):
    encode = trained(write).encode
    lines = [" ".join(pieces) for pieces in encode(SAMPLE, out_type=str)]
    ngramdb.train("pieces.arpa", write("pieces.txt", "\n".join(lines)), tokenizer="whitespace")
    document = ["The dog sat.", "A zebra ran"]
    scores = [ngramdb.load("pieces.arpa").score(pieces) for pieces in encode(document, out_type=str)]
    expected = 10 ** (-sum(each.log10_prob for each in scores) / sum(each.tokens for each in scores))
    write("a.jsonl", '{"text": "The dog sat.\\nA zebra ran"}')
    (row,) = cli("score", "pieces.arpa", "a.jsonl", "--documents", "--tokenizer", "sp:é.model", "--json").rows
    assert row["perplexity"] == pytest.approx(expected)


def test_a_file_that_is_missing_wrong_or_changed(cli, write):
    for name in ("missing.model", write("wrong.model", "text"), write("empty.model", "")):
        assert cli("ingest", "a.db", "-", "--tokenizer", f"sp:{name}", stdin="a").failed(name, "SentencePiece")
    trained(write)
    assert cli("ingest", "a.db", "-", "--tokenizer", "sp:é.model", stdin="a").status == 0
    trained(write, vocab_size=35)
    assert cli("query", "a.db", "a").failed("has changed", ".model file")
