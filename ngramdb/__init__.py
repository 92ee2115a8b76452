"""N-gram counts and language models in one SQLite file.

To read the code, start with `ingest.py`, which fills a store, and `query.py`, which asks it.
"""

from ngramdb.database import Database, classify, decode, load_frozen, open
from ngramdb.errors import InputError, ModelError, NgramdbError, StoreError, UsageError
from ngramdb.version import __version__

__all__ = [
    "Database",
    "InputError",
    "ModelError",
    "NgramdbError",
    "StoreError",
    "UsageError",
    "__version__",
    "classify",
    "decode",
    "load_frozen",
    "open",
]
