"""Choose documents by their kept fields, as `--where` does.

Conditions are tested in Python. All that reaches SQL is a parameter that lists the ids of the documents.
"""

import json
import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, true

from ngramdb.errors import UsageError
from ngramdb.kept.sentences import require_text
from ngramdb.kept.tables import documents
from ngramdb.reading.fields import find_field
from ngramdb.store.read.sources import kept_fields, read_sources
from ngramdb.store.sql import Expression, json_values, stream_rows
from ngramdb.store.store import Store
from ngramdb.support.batching import batched
from ngramdb.support.stamps import place_of

Where = str | Sequence[str] | Mapping[str, Any] | None
"""Conditions such as `year>=1900`, or a mapping of fields to the values that they must have."""

PLACES: dict[str, Callable[[str], str]] = {"file": str, "folder": os.path.dirname}
"""The fields that every document has, and how each comes from the path of its source."""

_CONDITION = re.compile(r"([^<>=!]+)(==?|!=|>=|<=)(?![<>=])(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_TESTS = {"=": operator.eq, "!=": operator.eq, ">=": operator.ge, "<=": operator.le}  # `!=` is negated afterwards
_IDS_AT_A_TIME = 10_000


class Condition(NamedTuple):
    field: str
    operator: str
    value: str

    def holds(self, value: Any) -> bool:
        """Whether a field's value meets this. A list stands for any of its items."""
        items = value if isinstance(value, list) else [value]
        return any(map(self._compares, map(_as_text, items))) != (self.operator == "!=")

    def _compares(self, text: str) -> bool:
        if _NUMBER.fullmatch(text) and _NUMBER.fullmatch(self.value):
            return _TESTS[self.operator](Decimal(text), Decimal(self.value))
        return bool(text) and _TESTS[self.operator](text, self.value)


class Selection(NamedTuple):
    """The documents that meet all the conditions, or with `inverse` the others."""

    conditions: tuple[Condition, ...] = ()
    inverse: bool = False

    @classmethod
    def of(cls, store: Store, where: Where) -> "Selection":
        if isinstance(where, Mapping):
            conditions = tuple(Condition(field, "=", _as_text(value)) for field, value in where.items())
        elif isinstance(where, list | tuple | None):
            conditions = tuple(map(_condition, where or ()))
        else:
            conditions = (_condition(where),)
        if conditions:
            require_text(store, "--where")
        return cls(conditions)

    def __str__(self) -> str:
        return "the rest" if self.inverse else ", ".join(map("".join, self.conditions))

    def title_in(self, store: Store) -> str:
        return f"{store.title} ({self})" if self.conditions else store.title

    def test(self, connection: Connection, document: Expression) -> Expression:
        """In SQL, whether the document with this id is selected."""
        if not self.conditions:
            return true()
        tests = [_document_test(connection, condition) for condition in self.conditions]

        @lru_cache(2**12)
        def is_selected(source: int, fields: str) -> bool:
            values = json.loads(fields)
            return all(test(source, values) for test in tests) != self.inverse

        rows = stream_rows(connection, select(*documents.c["id", "source", "fields"]))
        ids = (str(id_) for id_, source, fields in rows if is_selected(source, fields))
        return document.in_(json_values(f"[{','.join(map(','.join, batched(ids, len, _IDS_AT_A_TIME)))}]"))


def kept_name(connection: Connection, field: str) -> str | None:
    """How the store spells the name of a kept field. It is None for one of `PLACES`."""
    names = kept_fields(connection)
    if (place := find_field(field, names)) is not None:
        return names[place]
    if field not in PLACES:
        choices = ", ".join([*names, *PLACES])
        raise UsageError(f"the store keeps no field {field!r}. Choose from {choices}, or ingest with --keep {field}")
    return None


def _condition(text: object) -> Condition:
    if not (isinstance(text, str) and (parts := _CONDITION.fullmatch(text)) and parts[3].strip()):
        raise UsageError(
            f"cannot read the condition {text!r}. Write a field, then =, !=, >= or <=, then a value, as in "
            '"year>=1900". In a shell, put it in quotes'
        )
    return Condition(parts[1].strip(), parts[2].replace("==", "="), parts[3].strip())


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | dict) else str(value).strip()


def _document_test(connection: Connection, condition: Condition) -> Callable[[int, dict[str, Any]], bool]:
    """A test of a document's source and fields."""
    if (name := kept_name(connection, condition.field)) is not None:
        return lambda _, values: condition.holds(_value_of(name, values))
    paths = {source.id: PLACES[condition.field](source.path) for source in read_sources(connection)}
    named = os.path.realpath(condition.value)  # a user types a relative path, and the store has absolute ones

    @cache
    def holds(path: str) -> bool:
        if path == condition.value or not os.path.isabs(path):
            return condition.holds(path)
        return condition._replace(value=named).holds(named if place_of(path) == place_of(named) else path)

    return lambda source, _: holds(paths[source])


def _value_of(name: str, values: dict[str, Any]) -> Any:
    """Files that were ingested apart may spell a field's name in different cases."""
    names = list(values)
    return None if (place := find_field(name, names)) is None else values[names[place]]
