"""The API takes one path or several, and tables where it takes files. This puts those into one form."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ngramdb.errors import UsageError
from ngramdb.settings import AnyPath

if TYPE_CHECKING:
    from ngramdb.reading.files import File
    from ngramdb.reading.options import ReadOptions

PathOrPaths = AnyPath | Iterable[AnyPath]
Sources = PathOrPaths | Any  # or a table of pandas, Polars or Arrow, or several


def listed(paths: PathOrPaths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def paths_and_tables(sources: Sources) -> tuple[list[str], list[Any]]:
    from ngramdb.tokens.given_sentences import is_table

    given: list[Any] = [sources] if isinstance(sources, str | os.PathLike) or is_table(sources) else list(sources)
    return [os.fspath(each) for each in given if not is_table(each)], list(filter(is_table, given))


def table_files(tables: list[Any], options: "ReadOptions") -> list["File"]:
    from ngramdb.reading.formats.arrow import table_file

    if tables and options.format not in (None, "arrow"):
        raise UsageError("a table has no format. Leave that out")
    return [table_file(table, options.field or "text") for table in tables]
