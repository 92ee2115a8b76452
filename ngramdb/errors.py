"""Every error that ngramdb raises on purpose. Each message names the cause and the way out."""

from importlib import import_module
from types import ModuleType


class NgramdbError(Exception):
    """The root of all ngramdb errors."""


class UsageError(NgramdbError, ValueError):
    """An option or argument that can never be right."""


class InputError(NgramdbError, ValueError):
    """Text, counts or a file that cannot be read."""


class StoreError(NgramdbError):
    """A store that is missing, damaged, or cannot take this change."""


class ModelError(NgramdbError):
    """A question that this model cannot answer."""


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
