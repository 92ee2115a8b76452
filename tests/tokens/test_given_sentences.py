"""What a program may hand over as sentences."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import reference
from helpers import SAM, contents, split, table

from ngramdb.errors import InputError


class DataFrame:
    """Like that of pandas, a loop over it gives the names of its columns."""

    columns = ("id", "text")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    ("given", "way_out"),
    [
        (DataFrame(), 'frame["text"]'),
        (pa.table({"text": SAM}), 'frame["text"]'),
        (pa.record_batch({"text": SAM}), 'frame["text"]'),
        ({"text": SAM}, 'data["text"]'),
        (["a b", {"text": "c d"}], 'record["text"]'),
        ([DataFrame()], 'record["text"]'),
        (Path("corpus.txt"), "`ingest`"),
        ([Path("corpus.txt")], "`ingest`"),
        (None, "a list of strings"),
    ],
)
def test_what_is_not_sentences_is_refused(store, given, way_out):
    database = store(SAM)
    before = contents("test.db")
    model = database.model()
    for take in (database.add, database.subtract, model.score_many, model.perplexity):
        with pytest.raises(InputError) as error:
            take(given)
        assert way_out in str(error.value)
    assert contents("test.db") == before


@pytest.mark.parametrize(
    "given",
    [np.array(SAM), np.array(SAM, object), dict(enumerate(SAM)).values(), [np.array(words) for words in split(SAM)]],
)
def test_columns_of_text_are_sentences(store, given):
    store().add(given)
    assert table("test.db") == reference.count(split(SAM), 3)


def test_half_a_surrogate_pair_is_a_question_mark_in_text_tokens_and_queries(store):
    database = store(["a\ud83d", ["a\ud83d"]], tokenizer="whitespace")
    assert database.count("a?") == database.count("a\ud83d") == 2
