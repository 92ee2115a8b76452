"""Counting on `dask scheduler` and `dask worker` processes, all on this machine."""

import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.building import raw_chinese
from benchmarks.harness import (
    WHITESPACE,
    Bench,
    Row,
    at_most,
    faster,
    in_memory,
    installed,
    megabytes_of,
    must_have_same_counts,
    within,
)

CHINESE_BYTES = 100_000_000
WORKER_MEGABYTES = 1024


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
    yield from _cut(bench)


def _cut(bench: Bench) -> Iterator[Row]:
    large, options = bench.corpora.multiple(10), (*WHITESPACE, "--min-count", 5)
    local = bench.ingest(large, *options, name="local.db")
    with _cluster(2) as address:
        before = _cpu_seconds_of_children()
        ours = bench.ingest(large, *options, "--cluster", address)
        on_cluster = _cpu_seconds_of_children() - before
        largest = max(map(_peak_megabytes, _children()))
    must_have_same_counts(bench.folder / "local.db", bench.new)
    yield in_memory(f"`x10` with `--min-count 5`, into {megabytes_of(bench.new):.0f} MB, with no cluster", local)
    yield within("the same with two workers", ours, "no cluster", local)
    share = 100 * ours.cpu_seconds / (ours.cpu_seconds + on_cluster)
    yield at_most(
        f"the client's {ours.cpu_seconds:.1f} s of CPU, beside the cluster's {on_cluster:.1f} s", share, 25, "%"
    )
    yield at_most("the largest worker", largest, WORKER_MEGABYTES, "MB")


def _children() -> list[Any]:
    import psutil  # which Dask brings

    return psutil.Process().children(recursive=True)


def _cpu_seconds_of_children() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in _children())


def _peak_megabytes(process: Any) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) / 1024


@contextmanager
def _cluster(workers: int) -> Iterator[str]:
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [
        "worker",
        address,
        "--nworkers",
        str(workers),
        "--nthreads",
        "1",
        "--memory-limit",
        f"{WORKER_MEGABYTES}MiB",
    ]
    commands = [["scheduler", "--port", str(port)], worker]
    processes = [subprocess.Popen([*dask, *command, *quiet], stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, 60)
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
