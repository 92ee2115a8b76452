"""A read-only model in one memory-mapped file, for bulk scoring.

The file has three parts:

1. The preamble: bytes that mark the kind of file, the format's version, the header's size, and a CRC-32 of the rest.
2. The header, in JSON: the text settings, the model's settings, and where each hash table starts.
3. The hash tables, one for each order. `hash_tables.py` explains their slots, buckets and edges.
"""

import json
import mmap
import os
import struct
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pyarrow.compute as pc

from ngramdb.arrays import Ints, Strings, as_mask, strings
from ngramdb.errors import InputError
from ngramdb.models import hash_tables
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.model import Evaluation, Model
from ngramdb.settings import FROZEN_MAGIC, START, UNKNOWN, AnyPath, Settings
from ngramdb.store.engine import is_database
from ngramdb.text.tokenizers import Tokenizer, load_tokenizer

_VERSION = 1
_PREAMBLE = struct.Struct(f"<{len(FROZEN_MAGIC)}sIII")
_ALIGNMENT = 64  # the header is padded to a multiple of this, so that each bucket lies in one cache line
_ENTRIES_PER_BUCKET = 2  # on average, which leaves the tables half empty and the searches short


def write_frozen(model: BackoffModel, text: Settings, path: Path) -> None:
    orders = range(1, model.order + 1)
    edges = hash_tables.BUCKET * np.cumsum([0, *(model.size(n) // _ENTRIES_PER_BUCKET + 1 for n in orders)])
    slots = np.zeros(edges[-1], hash_tables.SLOT)
    hashes = hash_tables.hash_words(model.vocabulary.words)
    for n in orders:
        for keys, log10, backoffs in model.entries(n):
            backoffs = np.zeros(len(keys)) if backoffs is None else backoffs
            hash_tables.insert(slots, edges, hashes, np.ascontiguousarray(keys), log10, backoffs)
    fields = {"text": asdict(text), "model": model.settings, "has_unknown": model.has_unknown, "edges": edges.tolist()}
    header = json.dumps(fields).encode()
    header += b" " * (-(_PREAMBLE.size + len(header)) % _ALIGNMENT)
    with open(path, "wb") as file:
        file.write(_PREAMBLE.pack(FROZEN_MAGIC, _VERSION, len(header), crc32(slots.data, crc32(header))))
        file.write(header)
        file.write(slots.data)


class FrozenModel(Model):
    _batch_characters = 2**19

    def __init__(self, path: AnyPath) -> None:
        if is_database(os.fspath(path)):
            raise InputError(f"{path}: this is a store, not a frozen model. Open it with `ngramdb.open`")
        content = _map(path)
        magic, version, header_size, checksum = _PREAMBLE.unpack(content[: _PREAMBLE.size].ljust(_PREAMBLE.size))
        if magic != FROZEN_MAGIC:
            raise InputError(f"{path}: this is not a frozen model. Make one with `ngramdb freeze`")
        if version != _VERSION:
            raise InputError(
                f"{path}: it is damaged, or from a newer release (format {version}). Freeze the store again"
            )
        try:
            if crc32(memoryview(content)[_PREAMBLE.size :]) != checksum:
                raise ValueError("its checksum is wrong")
            header = json.loads(content[_PREAMBLE.size : _PREAMBLE.size + header_size])
            self._slots = np.frombuffer(content, hash_tables.SLOT, offset=_PREAMBLE.size + header_size)
            self._edges = np.array(header["edges"], np.int64)
            self._settings, self._has_unknown, text = (
                header["model"],
                header["has_unknown"],
                Settings(**{"rules": 1} | header["text"]),
            )
            # The compiled search does not check its indices, so wrong edges would make it read outside the file.
            if self._edges[0] != 0 or self._edges[-1] != len(self._slots) or not _are_buckets(np.diff(self._edges)):
                raise ValueError("its tables do not fit")
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path}: the frozen model is damaged ({error}). Freeze the store again") from None
        self._path, self._tokenizer = Path(path).absolute(), load_tokenizer(text)
        self._unknown_hash = hash_tables.hash_words(strings([UNKNOWN]))[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenModel, (self._path,)

    @property
    def order(self) -> int:
        return len(self._edges) - 1

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        keys = np.ascontiguousarray(keys[:, -self.order :], np.int32)
        if keys.size and not 0 <= keys.min() <= keys.max() < len(words):
            raise IndexError("a key is not a position in the words")
        result = Evaluation(np.empty(len(keys)), np.empty(len(keys), np.int64), np.empty(len(keys), bool))
        hash_tables.evaluate(self._slots, self._edges, hash_tables.hash_words(words), self._unknown_hash, keys, *result)
        # <s> has a slot, for its back-off weight, but it can never be the next word.
        result.log10[as_mask(pc.equal(words, START))[keys[:, -1]]] = -np.inf
        if not self._has_unknown:  # <unk> has a slot too, but `length` is only for n-grams that were counted
            result.length[result.unknown] = 0
        return result

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)


def _are_buckets(sizes: Ints) -> bool:
    """Whether each table's size, in slots, is a whole number of buckets, and at least one."""
    return bool(sizes.min() > 0 and not (sizes % hash_tables.BUCKET).any())


def _map(path: AnyPath) -> Any:
    """The file's bytes, mapped into memory. An empty file cannot be mapped, so it gives empty bytes."""
    try:
        with open(path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.peek() else b""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that `ngramdb freeze` wrote") from error
