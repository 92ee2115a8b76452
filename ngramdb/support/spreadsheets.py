"""Keep text from being run as a formula when a CSV file is opened in a spreadsheet.

A spreadsheet runs a cell that starts with `=`, `+`, `-`, `@`, a tab or a carriage return. An apostrophe in front, the
*guard*, stops that. A cell that already has apostrophes before such a character gets one more, so that removing one
always gives back the original: `=1` is written as `'=1`, and `'=1` as `''=1`.
"""

import json
import re

# Each pair is a pattern and its replacement. They work in both `re` and Arrow.
NEEDS_GUARD, GUARD = r"^('*[=+\-@\t\r])", r"'\1"
GUARDED, UNGUARD = r"^'('*[=+\-@\t\r])", r"\1"

_NEEDS_GUARD = re.compile(NEEDS_GUARD)


def as_cell(value: object) -> object:
    """Text gets its guard, and a list or a dictionary becomes JSON."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return _NEEDS_GUARD.sub(GUARD, value) if isinstance(value, str) else value
