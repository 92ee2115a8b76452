"""Print the median time of single calls, as the name, a tab and the seconds. It adds some text to the store.

Usage: one_call.py STORE TEXT. It uses only the API of release 0.1.0, so that any installation can run it.
"""

import sys
import time
from pathlib import Path
from statistics import median

import ngramdb

CALLS = {
    "count": lambda db, words: db.count(" ".join(words[:3])),
    "probability": lambda db, words: db.probability(words[2], " ".join(words[:2])),
    "probability, Kneser-Ney": lambda db, words: db.probability(words[2], words[:2], smoothing="kneser-ney"),
    "score": lambda db, words: db.model().score(" ".join(words)),
    "predict": lambda db, words: db.model().predict(words[:2]),
    "top after a context": lambda db, words: db.top(context=words[:2]),
    "search": lambda db, words: db.search(f"{words[0]} {words[1]} *"),
    "add": lambda db, words: db.add(" ".join(words)),
    "subtract, no scrub": lambda db, words: db.subtract(" ".join(words), scrub=False),
}

store, text = sys.argv[1:]
sentences = [words for words in map(str.split, Path(text).read_text(encoding="utf-8").splitlines()) if len(words) > 2]
with ngramdb.open(store) as database:
    for name, call in CALLS.items():
        times = []
        for words in sentences[: 20 if name.startswith(("add", "subtract")) else 500]:
            started = time.perf_counter()
            call(database, words)
            times.append(time.perf_counter() - started)
        print(name, median(times), sep="\t")
