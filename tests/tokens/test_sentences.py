"""Every command gets the same sentences from a file."""

import json

import pytest
from helpers import G, select
from pytest import approx

import ngramdb

COLOURED = "The cat sat.\x1b[0m \x1b[1mThe dog\x1b[0m ran. \x1b[31mMr.\x1b[0m Lee sat."
FILES = {"a.txt": COLOURED + "\n", "a.jsonl": json.dumps({"text": COLOURED}) + "\n", "a.html": f"<p>{COLOURED}"}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize("sentences", ["line", "prose", "document"])
def test_counting_scoring_and_keeping_agree(store, cli, write, name, tokenizer, sentences):
    database = store(G, keep_text=True, tokenizer=tokenizer)
    change = database.ingest(write(name, FILES[name]), sentences=sentences)
    whole = database.model().file_perplexity(name, sentences=sentences)
    rows = cli("score", "test.db", name, "--sentences", sentences, "--json").rows
    (document,) = ngramdb.score_documents(database, name, sentences=sentences)
    assert len(rows) == change.sentences == select("test.db", "SELECT count(*) FROM sentences")[0][0] - len(G)
    assert sum(row["tokens"] for row in rows) == document.tokens == whole.tokens == change.tokens + change.sentences
    assert sum(row["log10_prob"] for row in rows) == approx(document.log10_prob) == whole.log10_prob
