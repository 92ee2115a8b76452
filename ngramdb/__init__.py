"""N-gram counts and language models in one SQLite file.

To read the code, start with `ingest.py`, which fills a store, and `query.py`, which asks it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from ngramdb.database import Database, classify, decode, load_frozen, open
else:

    def __getattr__(name: str) -> object:
        """Import `database` at first use. It brings SQLAlchemy, which loads faster once `__main__` has prepared."""
        if name not in __all__:
            raise AttributeError(f"module 'ngramdb' has no attribute {name!r}")
        return getattr(import_module("ngramdb.database"), name)

    def __dir__() -> list[str]:
        return __all__
