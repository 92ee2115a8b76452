"""The statements on hot paths must seek in a table's key. One that scans is right too, but a hundred times slower."""

import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest
from helpers import SAM

from ngramdb import query
from ngramdb.store import tables
from ngramdb.store.read import followers, lookup
from ngramdb.store.write import statements

WHOLE_KEY = "SEARCH ngrams USING PRIMARY KEY (order=? AND context=? AND word=?)"
ONE_CONTEXT = "SEARCH ngrams USING PRIMARY KEY (order=? AND context=?)"
PLANS = {
    "probability": (query._MLE, WHOLE_KEY),
    "many counts": (lookup._counts(True), WHOLE_KEY),
    "many contexts": (lookup._followers((True,)), ONE_CONTEXT),
    "many totals": (lookup._totals(), ONE_CONTEXT),
    "followers": (followers._all_followers(True), ONE_CONTEXT),
    "delete n-grams": (statements._delete(tables.ngrams), ONE_CONTEXT),
    "delete repeats": (statements._delete(tables.repeats), "SEARCH repeats USING PRIMARY KEY (context=? AND word=?)"),
}


@pytest.mark.parametrize("name", PLANS)
def test_it_seeks(store, name):
    store(SAM)
    statement, expected = PLANS[name]
    with closing(sqlite3.connect("test.db")) as connection:
        plan = [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {statement.compiled[0]}", defaultdict(int))]
    assert expected in plan
    assert not [step for step in plan if step.startswith(("SCAN ngrams", "SCAN repeats", "SCAN contexts"))]
