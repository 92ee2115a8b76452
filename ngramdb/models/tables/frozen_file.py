"""Write a frozen model. The file has four parts:

1. The preamble: bytes that mark the kind of file, the format's version, the header's size, and a CRC-32 of the rest.
2. The header, in JSON: the text settings, the model's settings, the size of each order, the bits in a probability,
   and the size of the last part.
3. The hash tables, as layout.py describes them.
4. The words, sorted, with a space between each two.
"""

import json
import struct
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from zlib import crc32

from ngramdb.models.backoff import BackoffModel
from ngramdb.models.tables.filling import table_bytes
from ngramdb.settings import FROZEN_MAGIC, Settings
from ngramdb.support.arrays import join, text_bytes
from ngramdb.support.budget import Budget

VERSION = 3
PREAMBLE = struct.Struct(f"<{len(FROZEN_MAGIC)}sIII")


def write_frozen(model: BackoffModel, text: Settings, bits: int, path: Path, budget: Budget) -> None:
    fields = {"text": asdict(replace(text, keep_text=False)), "model": model.settings, "has_unknown": model.has_unknown}
    words = text_bytes(join(model.words, " "))[:-1]
    header = json.dumps(fields | {"sizes": model.sizes, "bits": bits, "word_bytes": len(words)}).encode()
    with open(path, "wb") as file:
        file.seek(PREAMBLE.size)
        file.write(header)
        checksum = crc32(header)
        for piece in chain((piece.data for piece in table_bytes(model, bits, budget)), [words]):
            file.write(piece)
            checksum = crc32(piece, checksum)
        file.seek(0)
        file.write(PREAMBLE.pack(FROZEN_MAGIC, VERSION, len(header), checksum))
