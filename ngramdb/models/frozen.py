"""A read-only model in one memory-mapped file.

The file has three parts:

1. The preamble: bytes that mark the kind of file, the format's version, the header's size, and a CRC-32 of the rest.
2. The header, in JSON: the text settings, the model's settings, the case of its words, the size of each order, and
   the bits in a probability.
3. The hash tables, as tables/layout.py describes them.
"""

import json
import mmap
import struct
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn
from zlib import crc32

import numpy as np

from ngramdb.errors import InputError, ModelError
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.hashed import HashedModel
from ngramdb.models.letter_case import Case
from ngramdb.models.tables.filling import Hashed, fill, table_bytes
from ngramdb.models.tables.layout import lay_out
from ngramdb.settings import FROZEN_BITS, FROZEN_MAGIC, AnyPath, Settings
from ngramdb.support.arrays import Ints
from ngramdb.tokens.tokenizers import Tokenizer, load_tokenizer

_VERSION = 2
_PREAMBLE = struct.Struct(f"<{len(FROZEN_MAGIC)}sIII")
_SLOT_OF_FORMAT_1 = np.dtype([("hash", "<u8"), ("log10", "<f4"), ("backoff", "<f4")])


def write_frozen(model: BackoffModel, text: Settings, case: Case | None, bits: int, path: Path, memory: int) -> None:
    """`memory` is for the part of a table that is being filled."""
    fields = {"text": asdict(replace(text, keep_text=False)), "model": model.settings, "has_unknown": model.has_unknown}
    header = json.dumps(fields | {"case": case, "sizes": model.sizes, "bits": bits}).encode()
    with open(path, "wb") as file:
        file.seek(_PREAMBLE.size)
        file.write(header)
        checksum = crc32(header)
        for piece in table_bytes(model, bits, memory):
            file.write(piece.data)
            checksum = crc32(piece.data, checksum)
            del piece  # the next one needs its memory
        file.seek(0)
        file.write(_PREAMBLE.pack(FROZEN_MAGIC, _VERSION, len(header), checksum))


class FrozenModel(HashedModel):
    def __init__(self, path: AnyPath) -> None:
        try:
            with open(path, "rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise InputError(f"{path}: it cannot be mapped ({error.strerror}). Copy it to a local disk") from error
        _, version, header_size, checksum = _PREAMBLE.unpack(content[: _PREAMBLE.size].ljust(_PREAMBLE.size))
        if not 1 <= version <= _VERSION:
            raise InputError(
                f"{path}: it is damaged, or from a newer release (format {version}). Freeze the store again"
            )
        try:
            if crc32(memoryview(content)[_PREAMBLE.size :]) != checksum:
                raise ValueError("its checksum is wrong")
            header = json.loads(content[_PREAMBLE.size : _PREAMBLE.size + header_size])
            data = np.frombuffer(content, np.uint8, offset=_PREAMBLE.size + header_size)
            data, tables = _from_format_1(data, header["edges"]) if version == 1 else (data, _layout(header, len(data)))
            text = Settings(**{"rules": 1} | header["text"])
            super().__init__(path, tables["size"].tolist(), dict(header["model"]), header["has_unknown"])
            self._case: Case | None = header.get("case")
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise InputError(f"{path}: the frozen model is damaged ({error}). Freeze the store again") from None
        data.flags.writeable = False
        self._mapped, self._tokenizer = (data, tables), load_tokenizer(text)

    def _tables(self) -> tuple[Ints, Any]:
        return self._mapped

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def letter_case(self) -> Case | None:
        return self._case

    def _keeps_no_words(self, *arguments: object, **options: object) -> NoReturn:
        raise ModelError(f"{self.name}: a frozen model cannot list words. Use the store or ARPA file that it came from")

    likeliest = _distributions = as_backoff = _keeps_no_words


def _layout(header: dict[str, Any], size: int) -> Any:
    """Kernels do not check their indices, so a wrong layout would make them read outside the file."""
    tables = lay_out(header["sizes"], header["bits"])
    if header["bits"] not in FROZEN_BITS or tables["size"].min() < 0 or tables["end"][-1] != size:
        raise ValueError("its tables do not fit")
    return tables


def _from_format_1(data: Ints, edges: list[int]) -> tuple[Ints, Any]:
    """Make today's tables in memory. Format 1 has the same hashes, whole, in slots where 0 marks a free one.

    The slots of order n run from `edges[n - 1]` to `edges[n]`.
    """
    by_order = np.split(data.view(_SLOT_OF_FORMAT_1), edges[1:-1])
    tables = lay_out([int(np.count_nonzero(slots["hash"])) for slots in by_order], FROZEN_BITS[0])

    def read(slots: Any) -> list[Hashed]:
        used, has_backoffs = slots[slots["hash"] != 0], slots is not by_order[-1]
        return [Hashed(used["hash"], [used["log10"], used["backoff"]][: 1 + has_backoffs])] if len(used) else []

    pieces = (piece for table, slots in zip(tables, by_order) for piece in fill(table, partial(read, slots), len(data)))
    return np.concatenate(list(pieces)), tables
