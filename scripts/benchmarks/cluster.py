"""Counting on `dask scheduler` and `dask worker` processes, all on this machine."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.building import raw_chinese
from benchmarks.harness import WHITESPACE, Bench, Row, faster, installed, must_have_same_counts, within

CHINESE_BYTES = 100_000_000


def measure(bench: Bench) -> Iterator[Row]:
    if not installed("distributed"):
        return
    if bench.options.chinese and installed("rjieba"):
        once = raw_chinese(bench, times=1).stat().st_size
        corpus, runs = raw_chinese(bench, times=max(CHINESE_BYTES // once, 1)), []
        for workers in (1, 2):
            with _cluster(workers) as address:
                runs.append(bench.ingest(corpus, "--tokenizer", "jieba", "--cluster", address))
        yield faster("`jieba` on 100 MB of Chinese, two workers", runs[1], "one worker", runs[0], 1.6)
    local = bench.ingest(bench.corpora.wide, *WHITESPACE, name="local.db")
    with _cluster(2) as address:
        ours = bench.ingest(bench.corpora.wide, *WHITESPACE, "--cluster", address)
    must_have_same_counts(bench.folder / "local.db", bench.new)
    yield within(f"`wide`, two workers, with {ours.megabytes:.0f} MB in the client", ours, "no cluster", local, 2)


@contextmanager
def _cluster(workers: int) -> Iterator[str]:
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], ["worker", address, "--nworkers", str(workers), "--nthreads", "1"]]
    processes = [subprocess.Popen([*dask, *command, *quiet], stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, 60)
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
