"""N-gram counts and language models in one SQLite file.

To read the code, start with `ingest.py`, which fills a store, and `query.py`, which asks it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ngramdb.errors import InputError, ModelError, NgramdbError, StoreError, UsageError
from ngramdb.version import __version__

__all__ = [
    "CtcDecoder",
    "Database",
    "InputError",
    "ModelError",
    "NgramdbError",
    "StoreError",
    "UsageError",
    "__version__",
    "classify",
    "decode",
    "export",
    "filter",
    "freeze",
    "load",
    "mix",
    "open",
    "score_documents",
    "train",
]

if TYPE_CHECKING:
    from ngramdb.database import Database, open
    from ngramdb.functions import classify, decode, export, filter, freeze, load, mix, score_documents, train
    from ngramdb.speech import CtcDecoder
else:

    def __getattr__(name: str) -> object:
        """Import the API at first use. It brings SQLAlchemy, which loads faster once `__main__` has prepared."""
        if name not in __all__:
            raise AttributeError(f"module 'ngramdb' has no attribute {name!r}")
        module = {"Database": "database", "open": "database", "CtcDecoder": "speech"}.get(name, "functions")
        return getattr(import_module(f"ngramdb.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
