"""The worked examples in the docstrings of the array code."""

import doctest

import pytest

from ngramdb import arrays
from ngramdb.counting import packing, rows, vocabulary
from ngramdb.text import markers, padding, token_ids


@pytest.mark.parametrize("module", [arrays, markers, token_ids, padding, packing, rows, vocabulary])
def test_the_examples_are_right(module):
    results = doctest.testmod(module)
    assert results.attempted
    assert not results.failed
