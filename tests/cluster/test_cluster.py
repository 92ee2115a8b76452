"""A real scheduler and real worker processes, on loopback."""

import gzip
import json
import os
import socket
import sys
from pathlib import Path

import pytest
from helpers import as_text, contents, random_sentences

import ngramdb
from ngramdb.cluster import assignments
from ngramdb.cluster import client as cluster_client

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def corpus(write, monkeypatch):
    monkeypatch.setattr(assignments, "_SMALLEST", 1000)
    write("corpus/large.txt", "\ufeff" + as_text(random_sentences(1, 6000, 2000)).replace("\n", "\r\n"))
    write("corpus/large.jsonl", "\n".join(json.dumps({"text": " ".join(s)}) for s in random_sentences(2, 4000)))
    write("corpus/packed.txt", gzip.compress(as_text(random_sentences(3, 4000)).encode()))
    write("corpus/wide.txt", as_text(random_sentences(4, 2000)).encode("utf-16"))
    write("corpus/empty.txt", "")
    return "corpus"


def assert_same_as_local(store, corpus, database):
    local = store(name="local.db", order=database.settings.order)
    local.ingest(corpus)
    assert contents(database.path) == contents("local.db")
    timeless = {"counted_at": "", "stamp": ""}
    ours, theirs = ([source._replace(**timeless) for source in each.sources()] for each in (database, local))
    assert ours == theirs


@pytest.mark.parametrize("group_bytes", [200_000, 10**9])
def test_the_same_store_as_one_machine(store, cluster, corpus, monkeypatch, group_bytes):
    monkeypatch.setattr("ngramdb.support.budget.Budget.group_bytes", group_bytes)
    database = store(order=4)
    assert database.ingest(corpus, cluster=cluster).sources == 5
    assert database.ingest(corpus, cluster=cluster).skipped == 5
    assert_same_as_local(store, corpus, database)


def test_the_command_and_a_grown_file(store, cli, cluster, corpus):
    assert cli("ingest", "test.db", corpus, "--cluster", cluster.scheduler.address).status == 0
    for more in ("half a wo", "rd\n" + as_text(random_sentences(5, 3000))):
        with open("corpus/large.txt", "a", encoding="utf-8") as file:
            file.write(more)
        assert cli("ingest", "test.db", corpus, "--cluster", cluster.scheduler.address).status == 0
    store(name="local.db").ingest(corpus)
    assert contents("test.db") == contents("local.db")


@pytest.mark.parametrize("stage", ["Reading", "Writing"])
def test_a_worker_is_killed(store, cluster, corpus, stage):
    cluster.wait_for_workers(2)
    victims = [max(cluster.run(os.getpid).values())]

    def progress(now, share):
        if now == stage and victims:
            os.kill(victims.pop(), 9)

    database = store(progress=progress)
    database.ingest(corpus, cluster=cluster)
    assert not victims
    assert_same_as_local(store, corpus, database)
    cluster.wait_for_workers(2)


def fails_with_nothing_written(cli, address, source, *words):
    assert cli("ingest", "test.db", source, "--cluster", address, stdin="a").failed(*words)
    return not list(Path().glob("test.db*"))


def test_an_unreachable_scheduler(cli, corpus, monkeypatch):
    monkeypatch.setattr(cluster_client, "_PATIENCE", 0.2)
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        assert fails_with_nothing_written(cli, f"127.0.0.1:{reserved.getsockname()[1]}", corpus, "cannot reach")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a file that differs for each process")
def test_files_that_workers_cannot_see(cli, cluster, corpus, monkeypatch):
    address = cluster.scheduler.address
    assert fails_with_nothing_written(cli, address, "-", "cannot read a stream")
    # Each process finds a different file at this path.
    monkeypatch.setattr(cluster_client, "sizes", lambda jobs: [("/proc/self/stat", 20)])
    assert fails_with_nothing_written(cli, address, "corpus/large.txt", "large.txt", "cannot see it")


def test_another_version_on_a_worker(cli, cluster, corpus):
    cluster.run(exec, "import ngramdb; ngramdb.__version__ = '0.0.1'")
    try:
        assert fails_with_nothing_written(cli, cluster.scheduler.address, corpus, "ngramdb 0.0.1")
    finally:
        cluster.run(exec, f"import ngramdb; ngramdb.__version__ = {ngramdb.__version__!r}")


def test_a_fault_in_a_byte_range_has_its_true_line(cli, cluster, corpus, write):
    write("bad.txt", b"a b\n" * 200_000 + b"\xff")
    assert fails_with_nothing_written(cli, cluster.scheduler.address, "bad.txt", "bad.txt, line 200001")


def test_text_is_kept_on_a_cluster_too(store, cluster, corpus):
    database = store(keep_text=True)
    database.ingest(corpus, cluster=cluster)
    assert (database.stats()["documents"], database.check()) == (4004, [])
