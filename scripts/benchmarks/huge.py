"""Forty times the wide corpus. Each command runs once, since each takes minutes."""

from collections.abc import Iterator

from benchmarks.building import beside_kenlm
from benchmarks.harness import Bench, Row


def measure(bench: Bench) -> Iterator[Row]:
    return beside_kenlm(bench, bench.corpora.multiple(40), order=3, rounds=1)
