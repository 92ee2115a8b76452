"""The cache of what is slow to work out."""

import numpy as np
import pytest

from ngramdb.store import cache


@pytest.mark.parametrize(
    "make", [lambda: np.zeros(12_000), lambda: (["word"] * 1500, 1), lambda: {str(n): n for n in range(600)}]
)
def test_the_least_recently_used_go_when_the_bytes_are_too_many(monkeypatch, make):
    monkeypatch.setattr(cache, "_MOST_BYTES", 10**6)
    kept, made = cache.Cache(), []
    for key in range(20):
        kept.get("small", lambda: made.append("small"))
        kept.get(key, make)
    assert made == ["small"]
    assert [isinstance(kept.get(key, str), str) for key in (19, 15, 0)] == [False, False, True]
