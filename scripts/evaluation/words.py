"""Tagging and similarity."""

import time
from collections.abc import Iterator
from itertools import chain

import ngramdb
from evaluation.bench import WHITESPACE, Bench, agreement, lines, run, table


def tag(bench: Bench) -> Iterator[str]:
    from nltk.tag.tnt import TnT

    train, test = (
        [[tuple(token.rsplit("/", 1)) for token in line.split()] for line in lines(bench.data / "tagging" / name)]
        for name in ("train.txt", "test.txt")
    )
    sentences, truth = [[word for word, _ in row] for row in test], [tag for row in test for _, tag in row]
    store, peer = bench.store("tagged", bench.data / "tagging/train.txt", *WHITESPACE), TnT()
    peer.train(train)
    with ngramdb.open(store) as database:
        database.tag([])  # training is not timed, on either side
        taggers = {
            "ngramdb": lambda: [row.tags for row in database.tag(sentences)],
            "NLTK's TnT": lambda: [[tag for _, tag in peer.tag(words)] for words in sentences],
        }
        for name, tagger in taggers.items():
            seconds = []
            for _ in range(5):
                start = time.perf_counter()
                tags = tagger()
                seconds.append(time.perf_counter() - start)
            yield f"{name}: {agreement(chain(*tags), truth)}; {len(truth) / min(seconds):,.0f} tokens a second"


def similar(bench: Bench) -> Iterator[str]:
    from scipy.stats import spearmanr

    store = bench.store("english-5", bench.train, *WHITESPACE, "--order", "5", "--lowercase")
    for path in sorted((bench.data / "similarity").glob("*.tsv")):
        result = run("similar", store, "--pairs", path)
        ratings, scores = [float(row[2]) for row in table(path)], result.column("score")
        known = [pair for pair in zip(ratings, scores, strict=True) if pair[1] is not None]
        yield (
            f"{path.name}: Spearman {spearmanr(*zip(*known))[0]:.3f} on {len(known)} known pairs, "
            f"{spearmanr(ratings, [score or 0 for score in scores])[0]:.3f} on all {len(scores)}; "
            f"{result.seconds:.1f} s"
        )
