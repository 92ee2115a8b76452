"""A read-only model in one memory-mapped file, whose parts tables/frozen_file.py describes."""

import json
from typing import Any
from zlib import crc32

import numpy as np

from ngramdb.errors import InputError, ModelError
from ngramdb.models.letter_case import Case
from ngramdb.models.model import Storage
from ngramdb.models.table_model import TableModel, mapped
from ngramdb.models.tables.filling import Listed, fill
from ngramdb.models.tables.frozen_file import PREAMBLE, VERSION
from ngramdb.models.tables.layout import lay_out
from ngramdb.settings import FROZEN_BITS, AnyPath, Settings
from ngramdb.support.arrays import Ints, Strings, split_at
from ngramdb.tokens.tokenizers import Tokenizer, load_tokenizer

_SLOT_OF_FORMAT_1 = np.dtype([("hash", "<u8"), ("log10", "<f4"), ("backoff", "<f4")])


class FrozenModel(TableModel):
    def __init__(self, path: AnyPath) -> None:
        content = mapped(path)
        _, version, header_size, checksum = PREAMBLE.unpack(content[: PREAMBLE.size].ljust(PREAMBLE.size))
        if not 1 <= version <= VERSION:
            raise InputError(
                f"{path}: it is damaged, or from a newer release (format {version}). Freeze the store again"
            )
        try:
            if crc32(memoryview(content)[PREAMBLE.size :]) != checksum:
                raise ValueError("its checksum is wrong")
            header = json.loads(content[PREAMBLE.size : PREAMBLE.size + header_size])
            data = np.frombuffer(content, np.uint8, offset=PREAMBLE.size + header_size)
            data, self._word_bytes = np.split(data, [len(data) - (header["word_bytes"] if version >= 3 else 0)])
            data, tables = _from_format_1(data, header["edges"]) if version == 1 else (data, _layout(header, len(data)))
            text = Settings(**{"rules": 1} | header["text"])
            super().__init__(path, tables["size"].tolist(), dict(header["model"]), header["has_unknown"])
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise InputError(f"{path}: the frozen model is damaged ({error}). Freeze the store again") from None
        data.flags.writeable = False
        self._storage, self._tokenizer = Storage(data, tables), load_tokenizer(text)

    def storage(self) -> Storage:
        return self._storage

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def all_words(self) -> Strings:
        if not len(self._word_bytes):
            raise ModelError(
                f"{self.name}: an earlier release froze it, so it cannot list its words. "
                "Freeze the store or ARPA file that it came from again"
            )
        return self._cache.get(FrozenModel, lambda: split_at(self._word_bytes.tobytes()))

    def letter_case(self) -> Case | None:
        return super().letter_case() if len(self._word_bytes) else None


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

    def listed(slots: Any) -> Listed:
        used, has_backoffs = slots[slots["hash"] != 0], slots is not by_order[-1]
        return Listed(used["hash"].__getitem__, [used["log10"], used["backoff"]][: 1 + has_backoffs])

    pieces = (piece for table, slots in zip(tables, by_order) for piece in fill(table, listed(slots)))
    return np.concatenate(list(pieces)), tables
