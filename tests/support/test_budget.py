"""How much of a model the default memory has room for."""

import re
from pathlib import Path

import pytest

from ngramdb.errors import ModelError
from ngramdb.models import edit, mix
from ngramdb.support.budget import budget_for


def test_the_default_memory_mixes_and_shrinks_ten_million_ngrams():
    budget = budget_for("1G", None, Path("a.lm"))
    budget.require_for_model(mix.BYTES_PER_NGRAM * 10**7, "a.db")
    edit.require_memory(10**7, "a.db", budget)
    with pytest.raises(ModelError):
        edit.require_memory(2 * 10**7, "a.db", budget)


@pytest.mark.parametrize("beside_columns", [False, True])
def test_the_memory_that_a_refusal_names_is_enough_and_little_more(beside_columns):
    def require(megabytes):
        budget_for(f"{megabytes}M", None, Path("a.lm")).require_for_model(10**9, "a.db", beside_columns)

    with pytest.raises(ModelError) as refusal:
        require(1024)
    named = int(re.search(r"--memory (\d+)M", str(refusal.value))[1])
    require(named)
    with pytest.raises(ModelError):
        require(named - 50)
