"""Tell a frozen model from a store, without loading either."""

import os

from ngramdb.settings import FROZEN_MAGIC, AnyPath
from ngramdb.store.engine import is_database


def is_frozen(path: AnyPath) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or is_database(os.fspath(path)):
        return False
    with open(path, "rb") as file:
        return file.read(len(FROZEN_MAGIC)) == FROZEN_MAGIC
