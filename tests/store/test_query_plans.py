"""The statements on hot paths must seek in a table's key. One that scans is right too, but a hundred times slower."""

import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest
from helpers import SAM, select

from ngramdb import query
from ngramdb.store.read import followers, levels, lookup

WHOLE_KEY = "SEARCH ngrams USING PRIMARY KEY (order=? AND context=? AND word=?)"
ONE_CONTEXT = "SEARCH ngrams USING PRIMARY KEY (order=? AND context=?)"
PLANS = {
    "probability": (query._MLE, WHOLE_KEY),
    "many counts": (lookup._counts(True), WHOLE_KEY),
    "many contexts": (lookup._followers((True,)), ONE_CONTEXT),
    "many totals": (lookup._totals(), ONE_CONTEXT),
    "followers": (followers._all_followers(True), ONE_CONTEXT),
    "one smoothed probability": (levels._levels((True, True, False)), WHOLE_KEY),
    "the commonest": (followers._commonest(False, True), ONE_CONTEXT),
}


@pytest.mark.parametrize("name", PLANS)
def test_it_seeks(store, name):
    store(SAM)
    statement, expected = PLANS[name]
    with closing(sqlite3.connect("test.db")) as connection:
        plan = [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {statement.compiled[0]}", defaultdict(int))]
    assert expected in plan
    assert not [step for step in plan if step.startswith(("SCAN ngrams", "SCAN repeats", "SCAN contexts"))]


@pytest.fixture
def steps(monkeypatch):
    """Counts the hundreds of steps that SQLite takes on every new connection. A plan does not show a trigger's."""
    taken, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: taken.append(1), 100)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    return taken


def test_deleting_a_row_does_not_read_its_neighbours(store, steps):
    database = store([["the", f"w{number}"] for number in range(20_000)])
    steps.clear()
    assert database.subtract("the w7", scrub=False).rows == -5
    assert len(steps) < 100
    assert database.check(repair=True) == []


def test_top_does_not_read_the_order(store, steps):
    database = store([["the", f"w{number}"] for number in range(20_000)] + ["a b c"] * 100)
    steps.clear()
    assert [row[1:3] for row in database.top(3)] == [("the", 20_000), ("a", 100), ("b", 100)]
    assert len(steps) < 100


def test_the_view_sums_only_the_contexts_that_are_asked_for(store, steps):
    store([["the", f"w{number}"] for number in range(5_000)])
    costs = []
    for name in ("ngrams", "mle"):
        steps.clear()
        assert len(select("test.db", f"SELECT * FROM {name} WHERE word = 'w7'")) == 3
        costs.append(len(steps))
    assert costs[1] < 1.5 * costs[0]
