"""Text becomes arrays of token ids, a batch at a time.

Each batch numbers its own words. Batches therefore share nothing, and threads can encode them side by side.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.settings import END, MAX_TOKEN, START, UNKNOWN
from ngramdb.support.arrays import TEXT, Ints, Mask, Strings, as_mask, distinct, strings, text_bytes
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS, parallel_map
from ngramdb.tokens.chunks import whole_tokens
from ngramdb.tokens.escape_codes import ESCAPE
from ngramdb.tokens.given_sentences import checked_sentences
from ngramdb.tokens.markers import BOUNDARY_SIGNAL, LINE_END, UNKNOWN_SIGNAL, mark
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

# Every batch gives its first ids to the signals (see `markers`) and to <s>, in this order.
_RESERVED_TOKENS = strings([LINE_END, BOUNDARY_SIGNAL, UNKNOWN_SIGNAL, START])
_RESERVED_WORDS = strings([END, END, UNKNOWN, START])  # what each of them stands for
LINE_END_ID, BOUNDARY_ID, UNKNOWN_ID, START_ID = range(len(_RESERVED_TOKENS))

_BETWEEN_PIECES = "\0"  # marked text has no NULs of its own, and tokenizers pass these on
_COST_OF_READY_TOKEN = 16  # each is a Python object, which takes as much room as this many characters of text
_SENTENCES_MEASURED_TOGETHER = 32  # measuring each sentence alone would be slow
_BATCHES_READ_TOGETHER = 4  # enough to keep the threads busy


class TokenIds(NamedTuple):
    """A batch of text. Its tokens, in order, are `words.take(ids)`."""

    words: Strings  # by id, unsorted; a word may have two ids, as </s> always has
    ids: Ints  # shape (tokens,)


def ends_sentence(ids: Ints) -> Mask:
    """True at each line end, and at each boundary inside a line. They are the two lowest ids."""
    return ids <= BOUNDARY_ID


def encode_chunks(
    chunks: Iterable[str], tokenizer: Tokenizer, characters: int = Budget.most_batch_characters, threads: int = THREADS
) -> Iterator[TokenIds]:
    """Chunks of text (see chunks.py) become batches of about `characters` each, in the same order."""
    batches = map("".join, batched(chunks, len, tokenizer.batch_characters(characters)))
    return parallel_map(partial(encode_text, tokenizer=tokenizer), batches, threads)


def encode_stream(sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int) -> Iterator[TokenIds]:
    """Encode sentences of any number and length. Text is read as the lines of a file are.

    Their order is not kept, since those given as text are encoded apart from those given as tokens.
    """
    for batch in sentence_batches(sentences, tokenizer, _BATCHES_READ_TOGETHER * characters):
        if texts := [sentence for sentence in batch if isinstance(sentence, str)]:
            text = LINE_END.join(texts).replace("\r", LINE_END)  # the empty sentence that CRLF leaves is never counted
            yield from encode_chunks(whole_tokens([text], tokenizer, "the text"), tokenizer, characters)
        ready = (sentence for sentence in batch if not isinstance(sentence, str))
        yield from (encode_sentences(some, tokenizer) for some in sentence_batches(ready, tokenizer, characters))


def sentence_batches(
    sentences: Iterable[Sentence], tokenizer: Tokenizer, characters: int = Budget.most_batch_characters
) -> Iterator[list[str | list[str]]]:
    """A program's sentences, checked, in order, in lists of about `characters` each. A bare string is one sentence."""
    source = checked_sentences(sentences)
    groups = iter(lambda: list(islice(source, _SENTENCES_MEASURED_TOGETHER)), [])
    for batch in batched(groups, _size_in_characters, tokenizer.batch_characters(characters)):
        yield list(chain.from_iterable(batch))


def _size_in_characters(sentences: list[str | list[str]]) -> int:
    """An estimate, which takes all the sentences to be of the first one's kind."""
    cost = 1 if isinstance(sentences[0], str) else _COST_OF_READY_TOKEN
    return cost * (sum(map(len, sentences)) + len(sentences))


def encode_sentences(sentences: Sequence[Sentence], tokenizer: Tokenizer) -> TokenIds:
    """Encode one batch in order, with exactly one line end after each sentence, even an empty one.

    Where one of them holds several, parted by line breaks or markers, a boundary stands between each two.
    """
    if all(issubclass(kind, str) for kind in set(map(type, sentences))):
        return _encode_texts(cast(Sequence[str], sentences), tokenizer)
    tokens = chain.from_iterable([*tokenizer.tokens(sentence), LINE_END] for sentence in sentences)
    return _number(strings([BOUNDARY_SIGNAL if token == END else token for token in tokens]))


def _encode_texts(texts: Sequence[str], tokenizer: Tokenizer) -> TokenIds:
    text, line_counts = LINE_END.join(["", *texts, ""]), list[int]()
    has_breaks = text.count(LINE_END) > len(texts) + 1 or "\r" in text
    has_long_text = len(text) > MAX_TOKEN and max(map(len, texts)) > MAX_TOKEN
    if has_breaks or ESCAPE in text or has_long_text:
        lines = list(map(tokenizer.lines, texts))
        text, line_counts = LINE_END.join(["", *chain.from_iterable(lines), ""]), list(map(len, lines))
    words, ids = (_encode_in_chunks if has_long_text else encode_text)(text, tokenizer)
    ids = ids[1:]  # without the line end before the first sentence
    return TokenIds(words, _with_boundaries(ids, line_counts) if has_breaks else ids)


def _encode_in_chunks(text: str, tokenizer: Tokenizer) -> TokenIds:
    """`encode_text` for text that starts and ends with a line end, and that would take too much memory at once."""
    step, stop = Budget.read_bytes, len(text) - 1
    chunks = whole_tokens((text[start : min(start + step, stop)] for start in range(1, stop, step)), tokenizer, "")
    batches = [(encode_text(chunk, tokenizer), chunk.startswith(LINE_END)) for chunk in chunks]
    reserved = len(_RESERVED_TOKENS)
    words, united = _number(pa.concat_arrays([batch.words[reserved:] for batch, _ in batches]))
    ids = [np.array([LINE_END_ID], united.dtype)]
    for batch, repeats_line_end in batches:
        own, united = np.split(united, [len(batch.words) - reserved])
        new_ids = np.concatenate([np.arange(reserved, dtype=own.dtype), own])  # by the batch's ids
        ids.append(new_ids[batch.ids[int(repeats_line_end) :]])
    return TokenIds(words, np.concatenate(ids))


def _with_boundaries(ids: Ints, line_counts: Sequence[int]) -> Ints:
    r"""Keep only each text's last line end. The others become boundaries, where they have tokens on both sides.

    Here a line end is 0, a boundary is 1, and the texts are "a\n\nb\n" and "\nc":

    >>> _with_boundaries(np.array([7, 0, 0, 8, 0, 0, 0, 9, 0]), line_counts=[4, 2]).tolist()
    [7, 1, 8, 0, 9, 0]
    """
    last_line_ends = np.flatnonzero(ids == LINE_END_ID)[np.cumsum(line_counts, dtype=np.int64) - 1]
    ids = np.where(ids == LINE_END_ID, BOUNDARY_ID, ids)
    ids[last_line_ends] = LINE_END_ID
    # The last id is a line end, so rolling it round to the front also drops a boundary at the very start.
    ids = ids[(ids != BOUNDARY_ID) | ~ends_sentence(np.roll(ids, 1))]
    return ids[(ids != BOUNDARY_ID) | ~ends_sentence(np.roll(ids, -1))]


def encode_text(text: str, tokenizer: Tokenizer) -> TokenIds:
    """The ids of the tokens and signals of a text, in order.

    Tokenizing is slow, and text repeats itself. So the text is first cut cheaply into *pieces*, each roughly a word
    with the space before it, and only the distinct pieces are tokenized. For the text "a b, b,":

        piece   its tokens   their ids
        "a"     a            4
        " b,"   b ,          5 6
        " b,"   (a repeat)   5 6

    >>> from ngramdb.settings import Settings
    >>> from ngramdb.tokens.tokenizers import load_tokenizer
    >>> words, ids = encode_text("a b, b,", load_tokenizer(Settings()))
    >>> words[4:].to_pylist(), ids.tolist()
    (['a', 'b', ','], [4, 5, 6, 5, 6])
    """
    marked = mark(text, tokenizer.settings.lowercase)
    pieces, piece_ids = distinct(_cut_into_pieces(marked, tokenizer.piece_starts))
    tokens, offsets = _tokenize_pieces(pieces, tokenizer)
    words, ids = _number(tokens)
    ids_by_piece = pa.LargeListArray.from_arrays(offsets, ids)  # a list of ids for each distinct piece
    return TokenIds(words, ids_by_piece.take(piece_ids).values.to_numpy())


def _cut_into_pieces(marked: bytes, piece_starts: Sequence[range]) -> Strings:
    """Cut before each byte that lies in one of the ranges. The pieces share the memory of `marked`."""
    codes = np.frombuffer(marked, np.uint8)
    is_cut = np.zeros(len(marked) + 1, bool)  # for the place before each byte, and the place after the last
    for span in piece_starts:
        # A byte below the range wraps round to a large number, so one comparison tests both ends of the range.
        is_cut[:-1] |= codes - np.uint8(span.start) < len(span)
    is_cut[[0, -1]] = True
    offsets = np.flatnonzero(is_cut)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(marked)])


def _tokenize_pieces(pieces: Strings, tokenizer: Tokenizer) -> tuple[Strings, Ints]:
    """The tokens of all the pieces, end to end. Piece i has `tokens[offsets[i] : offsets[i + 1]]`."""
    # The pieces go through the tokenizer as one string, since a call for each would be slow.
    one_list = pa.LargeListArray.from_arrays([0, len(pieces)], pieces)
    joined = pc.binary_join(one_list, pa.scalar(_BETWEEN_PIECES, TEXT))
    spaced = tokenizer.spaced(str(text_bytes(joined), "utf-8"))
    spaced_pieces = pc.split_pattern(strings([spaced]), _BETWEEN_PIECES).values

    # Splitting at spaces leaves empty strings among the tokens. Drop them, and move the offsets to match.
    parts_by_piece = pc.split_pattern(spaced_pieces, " ")
    is_token = as_mask(pc.not_equal(parts_by_piece.values, ""))
    tokens_before_part = np.concatenate([[0], np.cumsum(is_token, dtype=np.int64)])
    return parts_by_piece.values.filter(is_token), tokens_before_part[parts_by_piece.offsets.to_numpy()]


def _number(tokens: Strings) -> TokenIds:
    """Give the tokens ids: the reserved ones first, and the others in order of first appearance."""
    reserved = len(_RESERVED_TOKENS)
    words, ids = distinct(pa.concat_arrays([_RESERVED_TOKENS, tokens]))
    return TokenIds(pa.concat_arrays([_RESERVED_WORDS, words[reserved:]]), ids[reserved:])
