"""Measure the applications, through the command line, beside their peers.

    python scripts/evaluate.py --data EVAL --train english.txt --test english-test.txt --chinese chinese.txt

The three texts are tokenized, with a sentence or paragraph a line. docs/performance.md names the public sets in EVAL:

    spelling/test.tsv                                            a sentence as typed, a tab, and the right one
    {authorship,genre,sentiment,subjectivity}/{train,test*}.tsv  a label, a tab, and a text
    tagging/{train,test}.txt                                     a sentence of word/TAG on each line
    similarity/*.tsv                                             two words and a rating, with tabs between them

The peers need `pip install nltk scikit-learn symspellpy`, and Debian's presage.
"""

import argparse
from pathlib import Path

from evaluation import chinese, classification, keystrokes, sentences, words
from evaluation.bench import Bench

MEASURES = {
    "correct": sentences.correct,
    "rerank": sentences.rerank,
    "decode": sentences.decode,
    "classify": classification.classify,
    "tag": words.tag,
    "similar": words.similar,
    "pinyin": chinese.pinyin,
    "homophones": chinese.homophones,
    "chinese-topics": chinese.topics,
    "keystrokes": keystrokes.keystrokes,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(MEASURES)}; by default, all")
    for name in ("data", "train", "test", "chinese"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("evaluation-work"), help="keeps the stores between runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"there is no measure {', '.join(unknown)}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.data, arguments.train, arguments.test, arguments.chinese, arguments.work.resolve())
    for name in arguments.measures or MEASURES:
        for result in MEASURES[name](bench):
            print(f"{name}: {result}", flush=True)


if __name__ == "__main__":
    main()
