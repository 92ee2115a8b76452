"""Write a mixture down as one back-off model.

Every n-gram that any part lists gets exactly the mixture's probability. Other words back off, with weights that make
each context sum to 1, which comes close to the mixture but is not the same.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc

from ngramdb.counting.rows import NgramArray, merge
from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.models.backoff import BackoffModel, Layer, paths_of
from ngramdb.models.edit import Editor
from ngramdb.settings import START, UNKNOWN
from ngramdb.support.arrays import MISSING, Floats, Ints
from ngramdb.support.threads import parallel_map

BYTES_PER_NGRAM = BackoffModel.BYTES_PER_NGRAM + 60  # in its part, and to mix it


def mix_backoffs(parts: Sequence[BackoffModel], weights: Sequence[float]) -> BackoffModel:
    words, new_ids = unite_sorted([part.words for part in parts])
    own_ids = [np.full(len(words), MISSING, np.int32) for _ in parts]  # for each part, by the mixture's ids
    for own, new in zip(own_ids, new_ids):
        own[new] = np.arange(len(new), dtype=np.int64)
    mixed = BackoffModel(words, [], {}, any(part.has_unknown for part in parts))
    unknown, order = pc.index(words, UNKNOWN).as_py(), max(part.order for part in parts)

    def listed_in(n: int, part: BackoffModel, ids: Ints) -> Iterator[NgramArray]:
        return (NgramArray(ids[keys], np.zeros(len(keys), np.int8)) for keys, _, _ in part.entries(n))

    def estimate(n: int, block: NgramArray) -> tuple[Ints, Floats]:
        probabilities = np.zeros(block.size)
        for weight, part, own in zip(weights, parts, own_ids):
            keys = own[block.keys[:, -part.order :]]
            rows = np.flatnonzero(keys[:, -1] != MISSING)
            probabilities[rows] += weight * 10.0 ** part.log10_of(np.where(keys == MISSING, own[unknown], keys)[rows])
        contexts = mixed.find(block.keys[:, :-1]) if n > 1 else np.zeros(block.size, np.int64)
        with np.errstate(divide="ignore"):
            return paths_of(contexts, block.keys[:, -1]), np.log10(probabilities).astype(np.float32)

    for n in range(1, order + 1):
        runs = [listed_in(n, part, ids) for part, ids in zip(parts, new_ids) if n <= part.order]
        blocks = parallel_map(partial(estimate, n), merge(runs, len(words).bit_length()))
        paths, log10 = map(np.concatenate, zip((np.zeros(0, np.int64), np.zeros(0, np.float32)), *blocks))
        mixed.layers.append(Layer(paths, log10, np.zeros(len(paths) if n < order else 0, np.float32)))
    mixed.layers[0].log10[pc.index(words, START).as_py()] = 0  # it is never predicted; KenLM writes this too
    return Editor(mixed).normalize()
