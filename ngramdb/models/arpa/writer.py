"""Write a back-off model as ARPA text, in the form that every reader loads."""

from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from ngramdb.models.backoff import BackoffModel, Entries
from ngramdb.settings import Settings
from ngramdb.support.arrays import TEXT, Floats, Strings, join, text_bytes
from ngramdb.support.threads import parallel_map

_LEAST = -100  # not every reader takes -inf


def write_arpa(model: BackoffModel, text: Settings, stream: IO[bytes]) -> None:
    name, lowercase = " ".join(text.tokenizer_option.splitlines()), "yes" if text.lowercase else "no"
    stream.write(f"# ngramdb tokenizer: {name}\n# ngramdb lowercase: {lowercase}\n\n".encode(errors="replace"))
    orders = range(1, model.order + 1)
    stream.write(("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in zip(orders, model.sizes))).encode())
    for n in orders:
        stream.write(f"\n\\{n}-grams:\n".encode())
        for lines in parallel_map(partial(_lines, model.words), model.entries(n)):
            stream.write(lines)
    stream.write(b"\n\\end\\\n")


def _lines(words: Strings, entries: Entries) -> memoryview:
    ngrams = join(*(words.take(column) for column in entries.keys.T), separator=" ")
    backoffs = () if entries.backoffs is None else ("\t", _decimals(entries.backoffs))
    return text_bytes(join(_decimals(entries.log10), "\t", ngrams, *backoffs, "\n"))


def _decimals(values: Floats) -> Strings:
    """Six places, and never an exponent."""
    millionths = np.rint(np.maximum(values, _LEAST, dtype=float) * 1e6).astype(np.int64)
    # A decimal is stored as a whole number, so the same bytes can be read with the point six places to the left.
    return pa.array(millionths).cast(pa.decimal128(19, 0)).view(pa.decimal128(19, 6)).cast(TEXT)
