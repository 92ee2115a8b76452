"""Have pyctcdecode decode made-up speech with `ngramdb.kenlm`, and with KenLM's own module if that is installed.

The speech is the text, a frame for each letter, with some letters made likelier to be another. The exit status is 1 if
the model mends nothing, or if the two modules give different text.
"""

import argparse
import importlib
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import ngramdb.kenlm

MISHEARD = 0.08  # of the letters


def speech(sentence: str, labels: list[str], random: np.random.Generator) -> np.ndarray:
    """Log probabilities, with the shape (frames, labels). Every second frame is the blank, which is label 0."""
    frames = np.full((2 * len(sentence), len(labels)), 1e-5)
    frames[1::2, 0] = 1
    for frame, letter in zip(frames[::2], sentence):
        frame[labels.index(letter)] = 0.4
        if letter != " " and random.random() < MISHEARD:
            frame[random.integers(2, len(labels))] += 0.6
    return np.log(frames / frames.sum(axis=1, keepdims=True))


def decode(module: object, arpa: Path | None, labels: list[str], utterances: list[np.ndarray]) -> list[str]:
    sys.modules["kenlm"] = module
    for name in [name for name in sys.modules if name.startswith("pyctcdecode")]:
        del sys.modules[name]
    decoder = importlib.import_module("pyctcdecode").build_ctcdecoder(labels, arpa and str(arpa))
    return [decoder.decode(utterance, beam_width=30) for utterance in utterances]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arpa", type=Path)
    parser.add_argument("text", type=Path, help="a sentence on each line; the first hundred are used")
    options = parser.parse_args()
    lines = options.text.read_text(encoding="utf-8").splitlines()[:100]
    sentences = [" ".join(filter(str.isalpha, line.replace(".", " ").split())) for line in lines]
    labels, random = ["", *sorted(set("".join(sentences)) | {" "})], np.random.default_rng(0)
    utterances = [speech(sentence, labels, random) for sentence in sentences if sentence]
    real = importlib.import_module("kenlm") if find_spec("kenlm") else None

    ours, plain = (decode(ngramdb.kenlm, arpa, labels, utterances) for arpa in (options.arpa, None))
    right, unaided = (sum(text in sentences for text in texts) for texts in (ours, plain))
    print(f"{right} of {len(ours)} sentences are right, and {unaided} without the model")
    theirs = decode(real, options.arpa, labels, utterances) if real else None
    if theirs:
        print(f"{sum(map(str.__eq__, ours, theirs))} are the same as with KenLM")
    sys.exit(right <= unaided or (theirs is not None and ours != theirs))


if __name__ == "__main__":
    main()
