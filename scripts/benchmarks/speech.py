"""`CtcDecoder` beside ctc-beam-decoder and pyctcdecode, if they are installed. The times are CPU time, without loading.

The folder of --speech has `labels.json`, the model's text as `text.txt`, and `dev.npz` with three arrays: `log_probs`
has the frames of all the utterances, `lengths` how many each has, and `texts` what was said.
"""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

import numpy as np

import ngramdb
from benchmarks.harness import HAS_KENLM, NGRAMDB, Bench, Row, Run, faster, installed, run
from ngramdb.tasks.speech.tuning import word_errors

TO_TUNE_ON = 50
PEERS_WEIGHTS = {"alpha": 0.55, "beta": -1.5}  # tuned on the same utterances
PEERS_BEAM, WIDE_BEAM = 100, 200


def measure(bench: Bench) -> Iterator[Row]:
    if not (folder := bench.options.speech):
        return
    labels, arrays = json.loads((folder / "labels.json").read_text()), np.load(folder / "dev.npz")
    utterances = np.split(arrays["log_probs"].astype(np.float32), np.cumsum(arrays["lengths"])[:-1])
    said = [text.split() for text in arrays["texts"].tolist()]
    store, frozen = bench.store(folder / "text.txt"), bench.folder / "speech.lm"
    run(*NGRAMDB, "freeze", store, frozen)

    def race(*decoders: Callable[[], Callable[[np.ndarray], str]]) -> list[tuple[Run, float]]:
        """For each way to make a decoder: its best time, and its word error rate."""
        rates = {}

        def decode_all(make: Callable[[], Callable[[np.ndarray], str]]) -> Run:
            decode, started = make(), time.process_time()
            texts, seconds = list(map(decode, utterances)), time.process_time() - started
            rates[make] = sum(map(word_errors, map(str.split, texts), said)) / sum(map(len, said))
            return Run(seconds)

        runs = bench.best(*(partial(decode_all, make) for make in decoders))
        return [(best, rates[make]) for best, make in zip(runs, decoders)]

    tuned = ngramdb.CtcDecoder(frozen, labels)
    alpha, beta, _ = tuned.tune(utterances[:TO_TUNE_ON], arrays["texts"][:TO_TUNE_ON])

    def ours(model: object, **options: int) -> Callable[[], Callable[[np.ndarray], str]]:
        return lambda: ngramdb.CtcDecoder(model, labels, alpha, beta, **options).decode

    def theirs(module: str) -> Callable[[], Callable[[np.ndarray], str]]:
        binary, words = str(bench.folder / "kenlm.bin"), tuned.model.vocabulary()
        build = partial(import_module(module).build_ctcdecoder, labels, binary, words, **PEERS_WEIGHTS)
        return lambda: partial(build().decode, beam_width=PEERS_BEAM)

    if HAS_KENLM:
        bench.lmplz(folder / "text.txt")
        bench.build_binary()
    for what, model, peer, target in (("frozen", frozen, "ctc_beam_decoder", 2), ("a store", store, "pyctcdecode", 1)):
        if HAS_KENLM and installed(peer):
            (mine, my_rate), (other, rate) = race(ours(model), theirs(peer))
            yield faster(f"`decode`, {what}", mine, peer, other, target)
            weights = f"word errors, with alpha {alpha} and beta {beta}"
            yield Row(weights, f"{my_rate:.2%}", f"{peer} {rate:.2%}", "no more", my_rate <= rate)
    ((mine, rate),) = race(ours(frozen, beam=WIDE_BEAM))
    yield Row(f"frozen, at a beam of {WIDE_BEAM}", f"{rate:.2%}, in {mine}")
