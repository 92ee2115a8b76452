"""Run the stages of a stream side by side. Its items keep their order.

Threads help here because Arrow, NumPy and SQLite release Python's global lock (the GIL) while they work.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = 2  # each holds a batch in memory, and more would only wait for SQLite


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(function: Callable[[T], R], items: Iterable[T], threads: int = THREADS) -> Iterator[R]:
    """Like `map`, but other threads work on the next few items. `items` itself is read on the caller's thread."""
    items = iter(items)
    first = list(islice(items, 2))
    is_small = len(first) < 2  # such a job is done sooner than a thread starts
    items = chain(iter(first), items)
    del first  # or those two would stay in memory to the end
    if is_small or not threads:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
