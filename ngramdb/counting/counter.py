"""Batches of tokens or of counted n-grams become sorted, summed counts, in which each n-gram stands once.

1. Batches gather until memory is full, and then form a segment (segments.py).
2. If the whole corpus is one segment, it is sorted and counted in memory.
3. Otherwise each segment is spilled, as its own sorted words and runs (spilled_segments.py).
4. The spilled segments are merged (merging.py).
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from ngramdb.counting.merging import merge_segments
from ngramdb.counting.segments import Batch, Segment, SortedCounts, Spillable, form_segments
from ngramdb.counting.spill import SpillFile
from ngramdb.counting.spilled_segments import spill_segments
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS
from ngramdb.tokens.padding import pad_stream
from ngramdb.tokens.token_ids import encode_stream
from ngramdb.tokens.tokenizers import Sentence, Tokenizer


def count(batches: Iterable[Batch], order: int, budget: Budget) -> Iterator[SortedCounts]:
    """Count the n-grams of every order up to `order`. All the batches are read before this returns."""
    return add_up(form_segments(batches, order, budget), order, budget)


def count_sentences(
    sentences: Iterable[Sentence], tokenizer: Tokenizer, order: int, budget: Budget
) -> Iterator[SortedCounts]:
    """Tokenize, pad and count sentences that come from a program, or from a store's kept text."""
    tokens = encode_stream(sentences, tokenizer, budget.batch_characters)
    return count(pad_stream(tokens, order), order, budget)


def add_up(segments: Iterable[Spillable], order: int, budget: Budget) -> Iterator[SortedCounts]:
    """The passes of the segments. Use up each pass before asking for the next."""
    segments = iter(segments)
    first = list(islice(segments, 1))
    if not first:
        return iter(())
    if isinstance(first[0], Segment) and first[0].is_whole_corpus:
        return iter([first[0]])
    files = [SpillFile(budget.temp_dir) for _ in range(THREADS)]
    spilled = spill_segments(first, order, files)
    del first  # the next segment needs its memory
    return merge_segments(spilled + spill_segments(segments, order, files), order, budget)
