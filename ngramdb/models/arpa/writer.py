"""Write a back-off model as ARPA text, in the form that every reader loads."""

from functools import partial
from itertools import accumulate
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.counting.columns import spans
from ngramdb.models.backoff import BackoffModel
from ngramdb.settings import Settings
from ngramdb.support.arrays import TEXT, Floats, Ints, Strings, join, text_bytes
from ngramdb.support.threads import parallel_map

_LARGEST = 100  # either way from 0, since not every reader takes -inf
_TAILS = 10_000  # a number has six places. Its tail is the last four, and its head is all that comes before
_HEADS = _LARGEST * 10**6 // _TAILS + 1  # with one sign


def write_arpa(model: BackoffModel, text: Settings, stream: IO[bytes]) -> None:
    name, lowercase = " ".join(text.tokenizer_option.splitlines()), "yes" if text.lowercase else "no"
    stream.write(f"# ngramdb tokenizer: {name}\n# ngramdb lowercase: {lowercase}\n\n".encode(errors="replace"))
    orders = range(1, model.order + 1)
    stream.write(("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in zip(orders, model.sizes))).encode())
    lines = _Lines(model)
    for n, size in zip(orders, model.sizes):
        stream.write(f"\n\\{n}-grams:\n".encode())
        for some in parallel_map(partial(lines.of, n), spans(size)):
            stream.write(some)
    stream.write(b"\n\\end\\\n")


class _Lines:
    r"""Puts lines together from a list of ready parts, as in `-1.23` `4567\t` `a ` `b\t` `-0.10` `0000\n`.

    Arrow stores the strings that it picks end to end, so one `take` writes a whole block of lines.
    """

    def __init__(self, model: BackoffModel) -> None:
        hundredths = np.arange(_HEADS, dtype=np.int64)
        heads = join(_digits(hundredths // 100, 1), ".", _digits(hundredths % 100, 2))
        tails = _digits(np.arange(_TAILS, dtype=np.int64), 4)
        kinds = {"head": heads, "negative head": join("-", heads)}
        kinds |= {f"tail{end}": join(tails, end) for end in "\t\n"}
        kinds |= {f"word{end}": join(model.words, end) for end in " \t\n"}
        self._model, self._parts = model, pa.concat_arrays(list(kinds.values()))
        self._first = dict(zip(kinds, accumulate(map(len, kinds.values()), initial=0)))

    def of(self, n: int, span: slice) -> memoryview:
        keys, log10, backoffs = self._model.entries_in(n, span)
        parts = np.empty((len(keys), n + (2 if backoffs is None else 4)), np.int32)  # a row for each line
        parts[:, 0], parts[:, 1] = self._number(log10, "\t")
        for column, end in enumerate(" " * (n - 1) + ("\n" if backoffs is None else "\t")):
            parts[:, 2 + column] = keys[:, column] + self._first[f"word{end}"]
        if backoffs is not None:
            parts[:, -2], parts[:, -1] = self._number(backoffs, "\n")
        return text_bytes(pc.take(self._parts, parts.ravel(), boundscheck=False))

    def _number(self, values: Floats, end: str) -> tuple[Ints, Ints]:
        millionths = np.rint(np.clip(values, -_LARGEST, _LARGEST, dtype=float) * 1e6).astype(np.int32)
        heads = (sizes := np.abs(millionths)) // _TAILS
        first_head = (millionths < 0) * self._first["negative head"]
        return first_head + heads, self._first[f"tail{end}"] + sizes - heads * _TAILS


def _digits(numbers: Ints, width: int) -> Strings:
    return pc.ascii_lpad(pa.array(numbers).cast(TEXT), width, "0")
