"""Make a back-off model of n-grams that come in any order, and keep it closed."""

import numpy as np

from ngramdb.counting.columns import spans
from ngramdb.counting.packing import PackedKeys
from ngramdb.counting.rows import distinct_rows
from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.models.backoff import BackoffModel, Entries, Layer, paths_of
from ngramdb.support.arrays import MISSING, Floats, Ints, Strings, first_of_each
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map

_BYTES_PER_NGRAM, _BYTES_PER_ID = 24, 4  # as it is listed, and as it is sorted
_BYTES_TO_SORT = 28  # more for each n-gram of the order that is being sorted, besides a copy of its ids


def require_memory(sizes: list[int], name: str, budget: Budget) -> None:
    """To hold the entries of orders of these sizes, and to sort them."""
    listed = sum(size * (_BYTES_PER_NGRAM + _BYTES_PER_ID * n) for n, size in enumerate(sizes, 1))
    largest = max(size * (_BYTES_TO_SORT + _BYTES_PER_ID * n) for n, size in enumerate(sizes, 1))
    budget.require_for_model(listed + largest, f"{name} ({sum(sizes):,} n-grams)")


def sort_entries(words: Strings, orders: list[list[Entries]]) -> BackoffModel:
    """`words` are sorted. The unigrams are one block, by id. The list is emptied, to save memory."""
    ((_, log10, backoffs),) = orders.pop(0)
    unigrams = Layer(np.arange(len(words), dtype=np.int64), log10, _joined([] if backoffs is None else [backoffs]))
    model = BackoffModel(words, [unigrams], {}, has_unknown=True)
    while orders:
        _add_order(model, model.order + 1, orders.pop(0))
    return model


def renamed(model: BackoffModel, spellings: Strings) -> BackoffModel:
    """The model with a new spelling for each word, by id. No two may be the same."""
    if spellings.equals(model.words):
        return model
    words, (new_ids,) = unite_sorted([spellings])
    old_ids, (_, log10, backoffs) = new_ids.argsort(), model.layers[0]
    orders = [[Entries(new_ids[old_ids, None], log10[old_ids], backoffs[old_ids] if model.order > 1 else None)]]
    for n in range(2, model.order + 1):
        orders.append([block._replace(keys=new_ids[block.keys]) for block in model.entries(n)])
    return sort_entries(words, orders)


def _add_order(model: BackoffModel, n: int, blocks: list[Entries]) -> None:
    """Of an n-gram that comes twice, the first counts.

    Some tools prune a context or a suffix, and keep the longer n-gram. Such a gap is filled with the probability that
    backing off gives it, so no score changes.
    """
    keys = np.concatenate([np.zeros((0, n), np.int32), *(block.keys for block in blocks)])
    log10 = _joined([block.log10 for block in blocks])
    backoffs = _joined([block.backoffs for block in blocks if block.backoffs is not None])
    blocks.clear()
    bits = len(model.words).bit_length()
    numbers = PackedKeys([keys], bits).numbers
    origins = numbers.argsort()  # which is not stable, so of equal ones the least origin is taken below
    numbers.sort()
    if not (is_first := first_of_each(numbers)).all():
        origins = np.minimum.reduceat(origins, np.flatnonzero(is_first))
    del numbers

    def link(span: slice) -> tuple[Ints, Ints]:
        """The paths of some of the n-grams, and the keys of the contexts and suffixes that the model lacks."""
        some = keys.take(origins[span], axis=0)
        contexts, suffixes = model.contexts_and_suffixes(some)
        gaps = np.concatenate([some[contexts == MISSING, :-1], some[suffixes == MISSING, 1:]])
        return paths_of(contexts, some[:, -1]), gaps

    paths, gaps = zip((np.zeros(0, np.int64), np.zeros((0, n - 1), np.int32)), *parallel_map(link, spans(len(origins))))
    if len(missing := np.concatenate(gaps)):
        missing, _ = distinct_rows(missing, bits)
        filled = Entries(missing, np.minimum(model.log10_of(missing), 0), np.zeros(len(missing), np.float32))
        below = Entries(model.keys(n - 1, slice(None)), *model.layers.pop()[1:])
        _add_order(model, n - 1, [below, filled])
        paths = tuple(some for some, _ in parallel_map(link, spans(len(origins))))
    model.layers.append(Layer(np.concatenate(paths), log10[origins], backoffs[origins] if len(backoffs) else backoffs))


def _joined(columns: list[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *columns], dtype=np.float32)
