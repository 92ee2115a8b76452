"""Every error that ngramdb raises on purpose. Each message names the cause and the way out."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_NOTICES = 10


class NgramdbError(Exception):
    """The root of all ngramdb errors."""


class UsageError(NgramdbError, ValueError):
    """An option or argument that can never be right."""


class InputError(NgramdbError, ValueError):
    """Text, counts or a file that cannot be read."""


class NotTextError(InputError):
    """A model or a file of counts, such as ngramdb exports, where text was expected."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # as in "an ARPA model"


class MissingFieldError(InputError):
    """A file that has no field of the name that was asked for."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class StoreError(NgramdbError):
    """A store that is missing, damaged, or cannot take this change."""


class ModelError(NgramdbError):
    """A question that this model cannot answer."""


class EmptyStoreError(ModelError):
    """A question to the model of a store that has no counts yet."""


class TooSlowError(NgramdbError):
    """A read that ran past the page's time limit."""


class Faults:
    """Gathers the errors of many files, so that one run reports every file that cannot be used."""

    def __init__(self) -> None:
        self._errors: list[InputError] = []

    def each(self, action: Callable[[T], R | None], items: Iterable[T]) -> list[R]:
        """The results of the items that did not fail, apart from None."""
        results = []
        for item in items:
            try:
                if (result := action(item)) is not None:
                    results.append(result)
            except InputError as error:
                self._errors.append(error)
        return results

    def raise_any(self) -> None:
        if len(self._errors) > 1:
            heading = f"{len(self._errors)} files cannot be used, so nothing was changed:"
            raise InputError("\n  ".join([heading, *map(str, self._errors)]))
        if self._errors:
            raise self._errors[0]


def notify_of(names: Sequence[str], what_happened: str) -> None:
    """Give a notice for each of the first few files, and one for all the others."""
    log = logging.getLogger("ngramdb")
    for name in names[:_MOST_NOTICES]:
        log.warning("%s: %s", name, what_happened)
    if len(names) > _MOST_NOTICES:
        log.warning("The same goes for %s more files", f"{len(names) - _MOST_NOTICES:,}")


def cause_of(error: OSError) -> str:
    if sys.platform == "win32" and isinstance(error, PermissionError):  # Windows has one error for both
        return "it is open in this or another program, and must be closed there, or you lack the permission"
    return str(error.strerror or error)


@contextmanager
def disk_errors(path: object) -> Iterator[None]:
    """Explain a failure to write our own files. Keep the user's code out of this block, so its errors stay its own."""
    try:
        yield
    except OSError as error:
        what = "permissions" if isinstance(error, PermissionError) else "free space and permissions"
        raise StoreError(
            f"{error.filename2 or error.filename or path}: {cause_of(error)}. Nothing is lost: check the {what} of "
            "that folder and of any --temp-dir, then run the command again"
        ) from error


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise NgramdbError(
            f"this needs the '{extra}' extra ({error}). "
            f'Install it from the ngramdb checkout: pip install ".[{extra}]" (or name it as ngramdb[{extra}] @ URL)'
        ) from error


def at_least(minimum: int, **options: float) -> None:
    for name, value in options.items():
        if not value >= minimum:
            raise UsageError(f"{name.replace('_', '-')} must be at least {minimum}, not {value}")
