"""Refuse a number of the wrong kind where the API is called, before it can fail in some obscure way."""

import inspect
from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from typing import Any, TypeVar, cast

from ngramdb.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

# By annotation. The plain types come first, since the abstract ones, which also cover NumPy's, are slow to test.
_KINDS: dict[str, tuple[type, ...]] = {"int": (int, Integral), "float": (float, int, Real)}
_KINDS |= {f"{name} | None": (type(None), *kinds) for name, kinds in _KINDS.items()}


def checks_numbers(function: F) -> F:
    """Check each argument that is annotated as `int` or `float`, perhaps with `None`."""
    parameters = inspect.signature(function).parameters
    annotations = {name: inspect.formatannotation(each.annotation).strip("'") for name, each in parameters.items()}
    kinds = {name: _KINDS[annotation] for name, annotation in annotations.items() if annotation in _KINDS}
    if not kinds:
        return function
    names = list(parameters)
    first = min(map(names.index, kinds))

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        given = options if len(arguments) <= first else dict(zip(names, arguments), **options)
        for name, value in given.items():
            if name in kinds and not isinstance(value, kinds[name]):
                wanted = "a number" if float in kinds[name] else "a whole number"
                raise UsageError(f"{name} must be {wanted}, not {value!r}")
        return function(*arguments, **options)

    return cast(F, checked)


def methods_check_numbers(cls: C) -> C:
    """`checks_numbers` for each public method."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, checks_numbers(member))
    return cls
