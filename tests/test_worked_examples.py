"""The worked examples in the package's docstrings."""

import doctest
from importlib import import_module

import pytest
from helpers import ROOT

WITH_EXAMPLES = [path for path in sorted(ROOT.glob("ngramdb/**/*.py")) if ">>> " in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("name", [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in WITH_EXAMPLES])
def test_the_examples_are_right(name):
    results = doctest.testmod(import_module(name))
    assert results.attempted
    assert not results.failed
