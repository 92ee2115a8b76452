"""A real scheduler and real worker processes, on loopback."""

import gzip
import json
import os
import pickle
import socket
import sys
from pathlib import Path

import pytest
from helpers import WORDS, as_text, contents, random_sentences

import ngramdb
from ngramdb.cluster import assignments, summing, worker
from ngramdb.cluster import client as cluster_client
from ngramdb.cluster.bundles import TaskBudget
from ngramdb.ledger.jobs import Job
from ngramdb.reading.deciding import decide
from ngramdb.reading.files import named_file
from ngramdb.reading.options import ReadOptions
from ngramdb.reading.text_digest import TextDigest
from ngramdb.store.read.sources import Source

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


@pytest.fixture
def small_tasks(monkeypatch):
    """Files take several segments, and ranges are divided more than once."""
    monkeypatch.setattr(cluster_client, "TaskBudget", lambda memory, *rest: TaskBudget(6 * 2**20, *rest))
    monkeypatch.setattr(summing, "_MOST_SLICES", 4)


@pytest.mark.parametrize("tasks", ["small_tasks", "corpus"])
def test_the_same_store_as_one_machine(store, cluster, corpus, request, tasks):
    request.getfixturevalue(tasks)
    database = store(order=4)
    assert database.ingest(corpus, cluster=cluster).sources == 5
    assert database.ingest(corpus, cluster=cluster).skipped == 5
    assert_same_as_local(store, corpus, database)


def test_the_workers_cut_as_one_machine_does(store, cluster, corpus, write, small_tasks, monkeypatch):
    fetched, add_up = [], cluster_client.add_up

    def noting(bundles, *rest):
        bundles = list(bundles)
        fetched.append(sum(run.size for bundle in bundles for run in bundle.runs.values()))
        return add_up(bundles, *rest)

    monkeypatch.setattr(cluster_client, "add_up", noting)
    database, local, rows = store(), store(name="local.db"), []
    for source in (corpus, write("more.txt", as_text(random_sentences(9, 3000, 500)))):
        rows.append(database.ingest(source, cluster=cluster, min_count=3).rows)
        local.ingest(source, min_count=3)
        assert contents("test.db") == contents("local.db")
    assert fetched[0] == rows[0]
    assert fetched[1] < store(name="whole.db").ingest("more.txt").rows / 2


def test_a_segment_is_the_same_wherever_it_is_counted(write):
    """A worker that lacks the reading of the segment before must start again from the top."""
    file = named_file(write("a.txt.gz", gzip.compress(as_text(random_sentences(3, 40_000)).encode())))
    job = Job(
        file, Source(None, "text", "", "", 0, **vars(decide(file, ReadOptions(), WORDS.settings))), "", TextDigest()
    )
    assignment = worker.Assignment("id", 0, [job], WORDS.settings, TaskBudget(2**20, Path(), 3), ngramdb.__version__)
    in_turn = [worker.count_segment(assignment, number, None) for number in range(3)]
    assert in_turn[2].report.digests is None
    assert pickle.dumps(worker.count_segment(assignment._replace(id="other"), 2, None)) == pickle.dumps(in_turn[2])
    worker._unfinished.clear()


def test_the_command_and_a_grown_file(store, cli, cluster, corpus):
    assert cli("ingest", "test.db", corpus, "--cluster", cluster.scheduler.address).status == 0
    for more in ("half a wo", "rd\n" + as_text(random_sentences(5, 3000))):
        with open("corpus/large.txt", "a", encoding="utf-8") as file:
            file.write(more)
        assert cli("ingest", "test.db", corpus, "--cluster", cluster.scheduler.address).status == 0
    store(name="local.db").ingest(corpus)
    assert contents("test.db") == contents("local.db")


@pytest.mark.posix("under Wine, Dask does not always start a killed worker again")
@pytest.mark.parametrize("stage", ["Reading", "Summing", "Writing"])
def test_a_worker_is_killed(store, cluster, corpus, small_tasks, stage):
    cluster.wait_for_workers(2, timeout=120)
    victims = [max(cluster.run(os.getpid).values())]

    def progress(now, share):
        if now == stage and victims:
            os.kill(victims.pop(), 9)

    database = store(progress=progress)
    database.ingest(corpus, cluster=cluster)
    assert not victims
    assert_same_as_local(store, corpus, database)
    cluster.wait_for_workers(2, timeout=120)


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
