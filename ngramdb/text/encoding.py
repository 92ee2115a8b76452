"""Chunks of text become arrays of token ids, each with a vocabulary of its own."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import TEXT, Ints, Strings, as_mask, distinct, strings, text_bytes
from ngramdb.errors import InputError
from ngramdb.settings import BATCH_CHARACTERS, END, START, UNKNOWN
from ngramdb.text.markers import BOUNDARY_SIGNAL, LINE_END, UNKNOWN_SIGNAL, mark
from ngramdb.text.sentences import batched, whole_tokens
from ngramdb.text.tokenizers import Sentence, Tokenizer
from ngramdb.threads import THREADS, parallel_map

# Every batch gives the signals and markers these ids. A line's end and a boundary inside a line both end a sentence.
LINE_END_ID, BOUNDARY_ID, START_ID = 0, 1, 3
_SIGNALS = strings([LINE_END, BOUNDARY_SIGNAL, UNKNOWN_SIGNAL, START])
_SIGNAL_WORDS = strings([END, END, UNKNOWN, START])


class Tokens(NamedTuple):
    words: Strings  # by id; a word can stand twice
    ids: Ints


def _batch_characters(tokenizer: Tokenizer, most: int) -> int:
    """Large batches repeat more pieces. Without pieces, a batch costs several times the memory."""
    return most if tokenizer.piece_starts else min(most, 2**18)


def encode_chunks(
    chunks: Iterable[str], tokenizer: Tokenizer, characters: int = BATCH_CHARACTERS, threads: int = THREADS
) -> Iterator[Tokens]:
    batches = map("".join, batched(chunks, len, _batch_characters(tokenizer, characters)))
    return parallel_map(partial(encode_text, tokenizer=tokenizer), batches, threads)


def encode_stream(sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int) -> Iterator[Tokens]:
    """Encode sentences of any number and length, where it does not matter which line each came from."""
    for batch in sentence_batches(sentences, tokenizer, 4 * characters):  # enough for threads to share
        if texts := [sentence.replace(LINE_END, " ") for sentence in batch if isinstance(sentence, str)]:
            yield from encode_chunks(whole_tokens([LINE_END.join(texts)], tokenizer, "the text"), tokenizer, characters)
        ready = (sentence for sentence in batch if not isinstance(sentence, str))
        yield from (encode_sentences(some, tokenizer) for some in sentence_batches(ready, tokenizer, characters))


def sentence_batches(
    sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int = BATCH_CHARACTERS
) -> Iterator[list[str | list[str]]]:
    """Read sentences in one pass. A bare string is one sentence."""
    batch: list[str | list[str]] = []
    filled, limit = 0, _batch_characters(tokenizer, characters)
    for sentence in [sentences] if isinstance(sentences, str) else sentences:
        if isinstance(sentence, str):
            batch.append(sentence)
            filled += len(sentence) + 1
        elif isinstance(sentence, Iterable):
            batch.append(list(sentence))
            filled += 16 * len(batch[-1]) + 16  # ready tokens are Python objects, and take more room
        else:
            raise InputError(f"a sentence must be text or a list of tokens, not {sentence!r}")
        if filled >= limit:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def encode_sentences(sentences: Sequence[Sentence], tokenizer: Tokenizer) -> Tokens:
    """Encode one batch, with exactly one line end after each sentence, even an empty one."""
    texts = [sentence.replace(LINE_END, " ") for sentence in sentences if isinstance(sentence, str)]
    if len(texts) == len(sentences):
        words, ids = encode_text(LINE_END.join(["", *texts, ""]), tokenizer)
        return Tokens(words, ids[1:])
    tokens = chain.from_iterable([*tokenizer.tokens(sentence), LINE_END] for sentence in sentences)
    return _number(strings([BOUNDARY_SIGNAL if token == END else token for token in tokens]))


def encode_text(text: str, tokenizer: Tokenizer) -> Tokens:
    pieces, piece_ids = distinct(_pieces(mark(text, tokenizer.settings.lowercase), tokenizer))
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(pieces)], pieces), pa.scalar("\0", TEXT))
    spaced = tokenizer.spaced(str(text_bytes(joined), "utf-8"))
    by_piece = pc.split_pattern(pc.split_pattern(strings([spaced]), "\0").values, " ")
    real = as_mask(pc.not_equal(by_piece.values, ""))
    words, ids = _number(by_piece.values.filter(real))
    offsets = np.concatenate([[0], np.cumsum(real)])[by_piece.offsets.to_numpy()]
    return Tokens(words, pa.LargeListArray.from_arrays(offsets, ids).take(piece_ids).values.to_numpy())


def _pieces(data: bytes, tokenizer: Tokenizer) -> Strings:
    codes = np.frombuffer(data, np.uint8)
    starts = np.zeros(len(data) + 1, bool)
    for span in tokenizer.piece_starts:
        starts[:-1] |= codes - np.uint8(span.start) < len(span)
    starts[[0, -1]] = True
    offsets = np.flatnonzero(starts)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _number(tokens: Strings) -> Tokens:
    words, ids = distinct(pa.concat_arrays([_SIGNALS, tokens]))
    return Tokens(pa.concat_arrays([_SIGNAL_WORDS, words[len(_SIGNALS) :]]), ids[len(_SIGNALS) :])
