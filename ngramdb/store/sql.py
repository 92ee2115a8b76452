"""Pieces of SQLite's language that SQLAlchemy lacks, and a way to run a hot statement with less overhead."""

import json
import re
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any, cast

from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    Connection,
    Executable,
    Join,
    Select,
    UnaryExpression,
    func,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.operators import custom_op

from ngramdb.store.connect import DriverConnection
from ngramdb.store.faults import damaged, explain, explained

Expression = ColumnElement[Any]
AnyConnection = Connection | DriverConnection
_Types = list[tuple[int, type]]

_DIALECT = sqlite.dialect(paramstyle="named")
_ROWS_AT_A_TIME = 64

PAST_ALL = b"\xff"
"""No UTF-8 holds this byte. So a prefix followed by it sorts after every text that starts with that prefix."""


def driver_of(connection: AnyConnection) -> DriverConnection:
    if isinstance(connection, DriverConnection):
        return connection
    return cast(DriverConnection, connection.connection.dbapi_connection)


class Precompiled:
    """A statement that SQLAlchemy compiles once, and that then runs straight on the driver.

    Use it only on a measured hot path: SQLAlchemy's own `execute` takes several times as long as one look-up.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement

    @cached_property
    def compiled(self) -> tuple[str, dict[str, Any]]:
        """The SQL, and the values of the constants in it. Numbers are written out, since binding each takes time."""
        compiled = self._statement.compile(dialect=_DIALECT)
        constants = {name: value for name, value in (compiled.params or {}).items() if value is not None}
        numbers = {name: f"({constants.pop(name)})" for name in list(constants) if type(constants[name]) is int}
        return re.sub(r":(\w+)", lambda name: numbers.get(name[1], name[0]), str(compiled)), constants

    @cached_property
    def _types(self) -> _Types:
        return _declared_types(self._statement, self.compiled[0])

    def rows(self, connection: AnyConnection, parameters: Mapping[str, Any]) -> list[Any]:
        driver, (sql, constants) = driver_of(connection), self.compiled
        try:
            rows = driver.execute(sql, {**constants, **parameters} if constants else parameters).fetchall()
        except sqlite3.Error as error:
            raise explain(error, driver.path) from error
        return _checked(rows, self._types, driver) if self._types else rows

    def stream(self, connection: AnyConnection, parameters: Mapping[str, Any]) -> Generator[Any, None, None]:
        driver, (sql, constants) = driver_of(connection), self.compiled
        with explained(driver.path), closing(driver.execute(sql, {**constants, **parameters})) as cursor:
            while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
                yield from _checked(rows, self._types, driver)


def stream_rows(connection: Connection, statement: Executable) -> Iterator[Any]:
    """The driver's own tuples, which come several times as fast as SQLAlchemy's rows."""
    driver = driver_of(connection)
    with connection.execute(statement) as result, explained(driver.path):
        types = _declared_types(statement, result.context.statement)
        for row in cast(Any, result).cursor:  # one at a time, since a row of kept text can be very long
            yield from _checked([row], types, driver)


def _declared_types(statement: object, sql: str) -> _Types:
    """The place and type of each result that is a table's own column. An outer join may give NULL for any of them."""
    if not isinstance(statement, Select) or "OUTER JOIN" in sql:
        return []
    columns = enumerate(statement.selected_columns)
    return [(place, column.type.python_type) for place, column in columns if isinstance(column, Column)]


def _checked(rows: list[Any], types: _Types, driver: DriverConnection) -> list[Any]:
    """SQLite notices damage to the structure of a page, but hands on whatever values it finds there."""
    for place, kind in types:
        for row in rows:
            if type(row[place]) is not kind:
                raise damaged(driver.path, f"a row has a value of the wrong type: {row[place]!r:.40}")
    return rows


def unindexed(column: Expression) -> Expression:
    """The column with a plus sign before it, which stops SQLite from using the table's key for this test."""
    return UnaryExpression(column, operator=custom_op("+", precedence=100), type_=column.type)


def listed(values: Iterable[Any]) -> Select[Any]:
    """Any number of values, for `IN`."""
    return json_values(json.dumps(list(values), ensure_ascii=False))


def json_values(array: Expression | str) -> Select[Any]:
    """The values of a JSON array, for `IN`. A precompiled statement gives a parameter."""
    return select(func.json_each(array).table_valued("value"))


def glob(text: Expression, pattern: Expression | str) -> Expression:
    return text.op("GLOB", precedence=5, is_comparison=True)(pattern)


class CrossJoin(Join):
    """A join in which SQLite must take the left side as its outer loop."""

    inherit_cache = True


@compiles(CrossJoin)
def _write_cross_join(join: CrossJoin, compiler: Any, **options: Any) -> str:
    options["asfrom"] = True
    left, right = (compiler.process(side, **options) for side in (join.left, join.right))
    return f"{left} CROSS JOIN {right} ON {compiler.process(join.onclause, **options | {'asfrom': False})}"
