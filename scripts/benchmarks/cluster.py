"""Counting on `dask scheduler` and `dask worker` processes, all on this machine."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness import WHITESPACE, Bench, Row, at_most, faster, installed, must_be_same_store, within

CHINESE_BYTES = 100_000_000


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    if not installed("distributed"):
        return
    if options.chinese and installed("rjieba"):
        text, corpus = options.chinese.read_bytes().rstrip(b"\n") + b"\n", bench.scratch / "much-chinese.txt"
        corpus.write_bytes(text * max(CHINESE_BYTES // len(text), 1))
        runs = []
        for workers in (1, 2):
            with _cluster(workers) as address:
                runs.append(bench.ingest(corpus, "--tokenizer", "jieba", "--cluster", address))
        yield faster("`jieba` on 100 MB of Chinese, two workers", runs[1], "one worker", runs[0], 1.6)
    corpus = options.large or options.corpus
    local = bench.ingest(corpus, *WHITESPACE, name="local.db")
    with _cluster(2) as address:
        ours = bench.ingest(corpus, *WHITESPACE, "--cluster", address)
    must_be_same_store(bench.scratch / "local.db", bench.scratch / "new.db")
    yield within(
        f"`whitespace` on the {'large ' * bool(options.large)}corpus, two workers", ours, "no cluster", local, 2
    )
    yield at_most("the client's peak memory", ours.megabytes, 1024, "MB")


@contextmanager
def _cluster(workers: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], ["worker", address, "--nworkers", str(workers), "--nthreads", "1"]]
    processes = [subprocess.Popen([*dask, *command, *quiet], stderr=subprocess.DEVNULL) for command in commands]
    try:
        wait = f"from distributed import Client; Client({address!r}).wait_for_workers({workers}, 60)"
        # Importing Dask here would swell the children's memory.
        subprocess.run([sys.executable, "-c", wait], check=True)
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
