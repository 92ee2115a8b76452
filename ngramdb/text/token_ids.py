"""Chunks of text become arrays of token ids, each with a vocabulary of its own."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import TEXT, Ints, Strings, as_mask, distinct, strings, text_bytes
from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.errors import InputError
from ngramdb.settings import END, START, UNKNOWN
from ngramdb.text.markers import BOUNDARY_SIGNAL, LINE_END, UNKNOWN_SIGNAL, mark
from ngramdb.text.sentences import whole_tokens
from ngramdb.text.tokenizers import Sentence, Tokenizer
from ngramdb.threads import THREADS, parallel_map

# Every batch gives the signals and markers these ids. A line's end and a boundary inside a line both end a sentence.
LINE_END_ID, BOUNDARY_ID, START_ID = 0, 1, 3
_SIGNALS = strings([LINE_END, BOUNDARY_SIGNAL, UNKNOWN_SIGNAL, START])
_SIGNAL_WORDS = strings([END, END, UNKNOWN, START])


class TokenIds(NamedTuple):
    words: Strings  # by id; a word can stand twice
    ids: Ints


def _batch_characters(tokenizer: Tokenizer, most: int) -> int:
    """Large batches repeat more pieces. Without pieces, a batch costs several times the memory."""
    return min(most, Budget.most_batch_characters if tokenizer.piece_starts else Budget.most_batch_characters // 8)


def encode_chunks(
    chunks: Iterable[str], tokenizer: Tokenizer, characters: int = Budget.most_batch_characters, threads: int = THREADS
) -> Iterator[TokenIds]:
    batches = map("".join, batched(chunks, len, _batch_characters(tokenizer, characters)))
    return parallel_map(partial(encode_text, tokenizer=tokenizer), batches, threads)


def encode_stream(sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int) -> Iterator[TokenIds]:
    """Encode sentences of any number and length, where it does not matter which line each came from."""
    for batch in sentence_batches(sentences, tokenizer, 4 * characters):  # enough for threads to share
        if texts := [sentence.replace(LINE_END, " ") for sentence in batch if isinstance(sentence, str)]:
            yield from encode_chunks(whole_tokens([LINE_END.join(texts)], tokenizer, "the text"), tokenizer, characters)
        ready = (sentence for sentence in batch if not isinstance(sentence, str))
        yield from (encode_sentences(some, tokenizer) for some in sentence_batches(ready, tokenizer, characters))


def sentence_batches(
    sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int = Budget.most_batch_characters
) -> Iterator[list[str | list[str]]]:
    """Read sentences in one pass. A bare string is one sentence."""
    source = iter([sentences] if isinstance(sentences, str) else sentences)
    groups = iter(lambda: _settled(source), [])
    for batch in batched(groups, _characters, _batch_characters(tokenizer, characters)):
        yield list(chain.from_iterable(batch))


def _settled(source: Iterator[Sentence]) -> list[str | list[str]]:
    """The next few sentences, with any tokens in lists of our own."""
    return [sentence if isinstance(sentence, str) else _token_list(sentence) for sentence in islice(source, 32)]


def _token_list(sentence: object) -> list[str]:
    if not isinstance(sentence, Iterable):
        raise InputError(f"a sentence must be text or a list of tokens, not {sentence!r}")
    return list(sentence)


def _characters(sentences: list[str | list[str]]) -> int:
    """Ready tokens are Python objects, and take more room."""
    return (sum(map(len, sentences)) + len(sentences)) * (1 if isinstance(sentences[0], str) else 16)


def encode_sentences(sentences: Sequence[Sentence], tokenizer: Tokenizer) -> TokenIds:
    """Encode one batch, with exactly one line end after each sentence, even an empty one."""
    if all(issubclass(kind, str) for kind in set(map(type, sentences))):
        texts = cast(Sequence[str], sentences)
        text = LINE_END.join(["", *texts, ""])
        if text.count(LINE_END) > len(texts) + 1:
            text = LINE_END.join(["", *(line.replace(LINE_END, " ") for line in texts), ""])
        words, ids = encode_text(text, tokenizer)
        return TokenIds(words, ids[1:])
    tokens = chain.from_iterable([*tokenizer.tokens(sentence), LINE_END] for sentence in sentences)
    return _number(strings([BOUNDARY_SIGNAL if token == END else token for token in tokens]))


def encode_text(text: str, tokenizer: Tokenizer) -> TokenIds:
    pieces, piece_ids = distinct(_pieces(mark(text, tokenizer.settings.lowercase), tokenizer))
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(pieces)], pieces), pa.scalar("\0", TEXT))
    spaced = tokenizer.spaced(str(text_bytes(joined), "utf-8"))
    by_piece = pc.split_pattern(pc.split_pattern(strings([spaced]), "\0").values, " ")
    real = as_mask(pc.not_equal(by_piece.values, ""))
    words, ids = _number(by_piece.values.filter(real))
    offsets = np.concatenate([[0], np.cumsum(real)])[by_piece.offsets.to_numpy()]
    return TokenIds(words, pa.LargeListArray.from_arrays(offsets, ids).take(piece_ids).values.to_numpy())


def _pieces(data: bytes, tokenizer: Tokenizer) -> Strings:
    codes = np.frombuffer(data, np.uint8)
    starts = np.zeros(len(data) + 1, bool)
    for span in tokenizer.piece_starts:
        starts[:-1] |= codes - np.uint8(span.start) < len(span)
    starts[[0, -1]] = True
    offsets = np.flatnonzero(starts)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _number(tokens: Strings) -> TokenIds:
    words, ids = distinct(pa.concat_arrays([_SIGNALS, tokens]))
    return TokenIds(pa.concat_arrays([_SIGNAL_WORDS, words[len(_SIGNALS) :]]), ids[len(_SIGNALS) :])
