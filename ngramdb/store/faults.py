"""Put SQLite's errors in the user's terms."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ngramdb.errors import NgramdbError, StoreError, TooSlowError

_WAYS_OUT = {
    "SQLITE_NOTADB": "this is not an ngramdb store. The store comes first, as in `ngramdb ingest corpus.db corpus.txt`",
    "SQLITE_CORRUPT": "the file is damaged ({error}). Restore it from a backup, or count the corpus again",
    "SQLITE_FULL": "the disk is full. Nothing is lost: free some space and run the command again",
    "SQLITE_IOERR": "the disk failed or is full ({error}). Nothing is lost: check it and run the command again",
    "SQLITE_BUSY": "another program is writing to it. Run the command again when that has finished",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that it is a file, its permissions, and that no program holds it",
    "SQLITE_READONLY": "it is read-only. Check the permissions of the file and its folder",
}


def error_name(error: BaseException | None) -> str:
    """SQLite's name for an error, without the details: SQLITE_IOERR for SQLITE_IOERR_WRITE."""
    return "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])


def explain(error: BaseException, path: Path) -> NgramdbError:
    if error_name(error) == "SQLITE_INTERRUPT":  # only the page's time limit interrupts our own statements
        return TooSlowError("this took too long. Ask for less, or serve with a longer --time-limit")
    way_out = _WAYS_OUT.get(error_name(error), "{error}. Run `ngramdb check` on it")
    return StoreError(f"{path}: {way_out.format(error=error)}")


def damaged(path: Path, symptom: object) -> StoreError:
    return StoreError(f"{path}: {_WAYS_OUT['SQLITE_CORRUPT'].format(error=symptom)}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Wrap only calls of the driver in this, never the user's code, whose errors must reach them unchanged."""
    try:
        yield
    except sqlite3.Error as error:
        raise explain(error, path) from error


@contextmanager
def impossible_values(path: Path) -> Iterator[None]:
    """Wrap the decoding of rows in this, and nothing more, since it takes any such error for damage.

    SQLite notices damage to the structure of a page, but not to the values in it. Those reach us as words that are not
    text or counts that are not numbers.
    """
    try:
        yield
    except (ValueError, TypeError) as error:
        raise damaged(path, f"its rows cannot be read: {error}") from error
