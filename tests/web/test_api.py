"""The JSON API, in this process."""

import math
import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from helpers import REPLACES_OPEN_FILE, SAM, G, random_sentences
from pytest import approx

from ngramdb.database import Database
from ngramdb.store.store import Store
from ngramdb.support.budget import Budget
from ngramdb.web.app import create_app
from ngramdb.web.guard import Hosts


@pytest.fixture
def client():
    """client(path) talks to an app that serves the store."""
    with ExitStack() as stack:

        def client(path, seconds=30):
            database = stack.enter_context(Database(Store(path, time_limit=seconds), Budget(2**30, Path())))
            return stack.enter_context(TestClient(create_app(database, Hosts()), "http://localhost:8000"))

        yield client


def ask(web, route, **parameters):
    response = web.get(f"/api/{route}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def test_backing_off_passes_a_context_whose_followers_were_cut_off(store, client, write):
    db = store(tokenizer="whitespace")
    db.import_counts(write("a.counts", "a b 2\nb 5\nb c 3\nx y z 2\n"))
    found = ask(client(db.path), "followers", ngram="a b", back_off=True)
    assert found == {"context": "b", "context_count": 5, "followers": [{"word": "c", "count": 3, "probability": 0.6}]}


def test_counts(store, client):
    db = store(SAM)
    web = client(db.path)
    assert ask(web, "stats").items() >= {"name": "test.db", "tokens": 14, "sentences": 3}.items()
    assert ask(web, "search", pattern="I *", k=1) == {
        "matches": [{"ngram": "I am", "count": 2, "per_million": 2e6 / 14}]
    }
    assert ask(web, "zipf")["curves"][0] == {"order": 1, "points": [[1, 3], [2, 3], [3, 2], [4, 2], [5, 1], [11, 1]]}
    assert ask(web, "followers", ngram="Sam I am", k=1) == {
        "context": "I am",
        "context_count": 2,
        "followers": [{"word": "</s>", "count": 1, "probability": 0.5}],
    }
    assert ask(web, "followers", ngram="unseen") == {"context": "unseen", "context_count": 0, "followers": []}


def test_suggestions_and_surprise_are_the_models(store, client):
    db = store(G)
    web, model = client(db.path), db.model()
    suggested = ask(web, "suggest", text="the dog\nthe cat ", k=2)["suggestions"]
    assert [(row["word"], row["probability"]) for row in suggested] == model.predict("the cat", 2)
    answer = ask(web, "surprise", text="the owl\n\nsat")
    assert answer["smoothing"] == "kneser-ney"
    assert [[token["word"] for token in line] for line in answer["sentences"]] == [["the", "owl"], ["sat"]]
    owl = answer["sentences"][0][1]
    assert owl["unknown"] and owl["bits"] == approx(-math.log2(model.probability("owl", "<s> the")))


@pytest.mark.parametrize(
    ("settings", "text", "append"),
    [
        ({}, "", "the"),
        ({}, "the c", "at"),
        ({}, "the ", "cat"),
        ({}, "the dog", " sat"),
        ({}, "我爱", "猫"),
        ({"lowercase": True}, "THE D", "og"),
        ({"order": 1}, "the c", "at"),
        ({"tokenizer": "chars"}, "the ", "c"),
        ({"tokenizer": "chars"}, "the", " "),
    ],
)
def test_a_suggestion_says_what_to_type(store, client, settings, text, append):
    web = client(store([*G, "我爱猫"], **settings).path)
    assert ask(web, "suggest", text=text)["suggestions"][0]["append"] == append


def test_new_ingests_show_at_once(store, client):
    db = store()
    db.close()
    web = client(db.path)
    empty = ask(web, "stats")
    assert ask(web, "zipf")["curves"][0]["points"] == []
    assert web.get("/api/suggest").status_code == 409
    db.add(["red fox"])
    assert ask(web, "suggest")["suggestions"][0]["word"] == "red"
    db.add(["blue jay"] * 2)
    assert ask(web, "suggest")["suggestions"][0]["word"] == "blue"
    assert ask(web, "surprise", text="red")["smoothing"] == "kneser-ney"
    assert ask(web, "zipf")["curves"][0]["points"][0] == [1, 3]
    assert ask(web, "stats")["generation"] != empty["generation"]


@REPLACES_OPEN_FILE
def test_the_page_follows_a_store_that_takes_its_place(store, client):
    web = client(store(SAM).path)
    assert (ask(web, "suggest")["suggestions"][0]["word"], len(ask(web, "zipf")["curves"])) == ("I", 3)
    store(G, "other.db", order=2, lowercase=True).close()
    os.remove("test.db")
    assert web.get("/api/stats").status_code == 500
    os.replace("other.db", "test.db")
    assert (ask(web, "suggest", text="TH")["suggestions"][0]["word"], len(ask(web, "zipf")["curves"])) == ("the", 2)
    assert ask(web, "zipf")["curves"][0]["points"][-1] == [6, 1]


def test_imported_counts_get_a_model_that_suits_them(cli, write, client):
    cli("import", "cut.db", write("cut.counts", "a b\t3\na c\t1\n"))
    web = client("cut.db")
    assert (
        ask(web, "suggest", text="a ")["suggestions"][0].items()
        >= {"word": "b", "probability": 0.75, "append": "b"}.items()
    )
    answer = ask(web, "surprise", text="a c a")
    assert (answer["smoothing"], [token["bits"] for token in answer["sentences"][0]]) == (
        "mle",
        [None, approx(2), None],
    )


@pytest.mark.parametrize(
    ("status", "method", "address", "options"),
    [
        (400, "GET", "/", {"headers": {"host": "other.example"}}),
        (403, "GET", "/api/stats", {"headers": {"sec-fetch-site": "cross-site"}}),
        (405, "POST", "/api/stats", {}),
        (413, "GET", "/api/stats", {"content": b"x"}),
        (414, "GET", "/api/suggest", {"params": {"text": "x" * 40_000}}),
        (400, "GET", "/api/surprise", {"params": {"text": "x" * 2001}}),
        (400, "GET", "/api/search?pattern=*&k=1001", {}),
        (400, "GET", "/api/search?pattern=a+b+c+d", {}),
        (400, "GET", "/api/search", {}),
        (404, "GET", "/%2e%2e/app.py", {}),
        (404, "GET", "/docs", {}),
    ],
)
def test_refusals(store, client, status, method, address, options):
    response = client(store(SAM).path).request(method, address, **options)
    assert response.status_code == status and response.json()["error"]
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_host_names():
    local, shared = Hosts(), Hosts(["Lab.example"], any_address=True)
    assert all(name in local for name in ("localhost", "LOCALHOST:80", "127.0.0.1:8000", "[::1]:8000"))
    assert not any(name in local for name in ("", "localhost.example", "127.0.0.1.example", "192.0.2.1", "a@localhost"))
    assert "lab.example:8000" in shared and "192.0.2.1:8000" in shared and "other.example" not in shared


def test_a_read_past_the_time_limit_is_stopped(store, client, monkeypatch):
    web = client(store(random_sentences(1)).path, seconds=1e-9)
    monkeypatch.setattr("ngramdb.store.store._STEPS_BETWEEN_CLOCK_CHECKS", 2000)
    response = web.get("/api/search", params={"pattern": "* * *z*"})
    assert response.status_code == 503 and "--time-limit" in response.json()["error"]
    monkeypatch.setattr("ngramdb.store.store._STEPS_BETWEEN_CLOCK_CHECKS", 10**9)
    assert ask(web, "search", pattern="* * *")["matches"]


def test_a_server_that_cannot_start_says_why(store, cli):
    store(SAM)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("serve", "test.db", "--port", taken.getsockname()[1]).failed("another --port")
    assert cli("serve", "test.db", "--port", 70000).failed("65535", status=2)
    assert cli("serve", "test.db", "--time-limit", 0).failed("more than 0", status=2)
    assert cli("serve", "typo.db").failed("no such store")
