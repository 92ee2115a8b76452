"""Keep text from being run as a formula when a CSV file is opened in a spreadsheet.

Such a cell gets an apostrophe in front. So does one that already looks guarded, which makes the step reversible.
The patterns suit both `re` and Arrow.
"""

NEEDS_GUARD, GUARD = r"^('*[=+\-@\t\r])", r"'\1"
GUARDED, UNGUARD = r"^'('*[=+\-@\t\r])", r"\1"
