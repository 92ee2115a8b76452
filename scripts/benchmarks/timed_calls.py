"""`timed_calls.py NAME STORE FROZEN TEXT` times one kind of call, with whichever ngramdb its Python has.

For each line of standard input, it calls on the next batch of the text's sentences, and prints the mean seconds of a
call. Each batch goes on where the last one ended, so that not every answer comes from a cache.
"""

import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import ngramdb


class Call(NamedTuple):
    action: Callable[..., object]  # takes the subject, and a sentence's words or, in bulk, all the batch's sentences
    subject: str = "store"  # or the store's "live" or "frozen" model
    batch: int = 300
    bulk: bool = False


CALLS = {
    "`count`": Call(lambda db, words: db.count(" ".join(words[:3]))),
    "MLE `probability`": Call(lambda db, words: db.probability(words[2], " ".join(words[:2]))),
    "live `probability`": Call(lambda model, words: model.probability(words[2], " ".join(words[:2])), "live"),
    "frozen `probability`": Call(lambda model, words: model.probability(words[2], " ".join(words[:2])), "frozen", 3000),
    "live `score`": Call(lambda model, words: model.score(" ".join(words)), "live", 100),
    "frozen `score`": Call(lambda model, words: model.score(" ".join(words)), "frozen", 3000),
    "`predict`": Call(lambda model, words: model.predict(" ".join(words[:2])), "live", 100),
    "`top`": Call(lambda db, words: db.top(), batch=10),
    "`top` after a context": Call(lambda db, words: db.top(context=" ".join(words[:2]))),
    "`search`": Call(lambda db, words: db.search(f"{words[0]} {words[1]} *")),
    "`followers`": Call(lambda db, words: db.followers(" ".join(words[:2]))),
    "live `score_many`": Call(lambda model, lines: model.score_many(lines), "live", 1000, bulk=True),
    "frozen `score_many`": Call(lambda model, lines: model.score_many(lines), "frozen", 20_000, bulk=True),
    "`add`": Call(lambda db, words: db.add(" ".join(words)), batch=3),  # last, since it changes the store
}


def main(name: str, store: str, frozen: str, text: str) -> None:
    call = CALLS[name]
    lines = map(str.split, Path(text).read_text(encoding="utf-8").splitlines())
    # A mark among the first words could be read as a part of a search pattern.
    sentences = cycle([words for words in lines if len(words) > 2 and "".join(words[:3]).isalnum()])
    with ngramdb.open(store) as db:
        subject = {"store": lambda: db, "live": db.model, "frozen": lambda: ngramdb.load(frozen)}[call.subject]()
        for _ in sys.stdin:
            batch = list(islice(sentences, call.batch))
            arguments = [list(map(" ".join, batch))] if call.bulk else batch
            started = time.perf_counter()
            for argument in arguments:
                call.action(subject, argument)
            print((time.perf_counter() - started) / len(arguments), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
