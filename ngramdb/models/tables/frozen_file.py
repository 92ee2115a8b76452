"""Write a frozen model. The file has three parts:

1. The preamble: bytes that mark the kind of file, the format's version, the header's size, and a CRC-32 of the rest.
2. The header, in JSON: the text settings, the model's settings, the case of its words, the size of each order, and
   the bits in a probability.
3. The hash tables, as layout.py describes them.
"""

import json
import struct
from dataclasses import asdict, replace
from pathlib import Path
from zlib import crc32

import numpy as np

from ngramdb.models.backoff import BackoffModel
from ngramdb.models.letter_case import case_of
from ngramdb.models.tables.filling import table_bytes
from ngramdb.settings import FROZEN_MAGIC, Settings
from ngramdb.support.budget import Budget

VERSION = 2
PREAMBLE = struct.Struct(f"<{len(FROZEN_MAGIC)}sIII")


def write_frozen(model: BackoffModel, text: Settings, bits: int, path: Path, budget: Budget) -> None:
    fields = {"text": asdict(replace(text, keep_text=False)), "model": model.settings, "has_unknown": model.has_unknown}
    case = case_of(model.words.take(np.argsort(-model.layers[0].log10[:], kind="stable")[:1000]).to_pylist())
    header = json.dumps(fields | {"case": case, "sizes": model.sizes, "bits": bits}).encode()
    with open(path, "wb") as file:
        file.seek(PREAMBLE.size)
        file.write(header)
        checksum = crc32(header)
        for piece in table_bytes(model, bits, budget):
            file.write(piece.data)
            checksum = crc32(piece.data, checksum)
        file.seek(0)
        file.write(PREAMBLE.pack(FROZEN_MAGIC, VERSION, len(header), checksum))
