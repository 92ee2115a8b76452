"""N-gram counts and language models in one SQLite file."""

from ngramdb.api.tasks import classify
from ngramdb.database import Database, load_frozen, open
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
    "load_frozen",
    "open",
]
