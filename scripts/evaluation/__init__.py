"""The measures of `evaluate.py`. Each takes a `Bench`, and yields lines of results."""
