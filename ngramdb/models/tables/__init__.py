"""A back-off model as hash tables, which is the fastest form to score with.

`hashing` says how an n-gram is known, `layout` where it is kept, `filling` writes the tables, and `scoring` reads them.
The first two are part of a frozen model's format: a change to either would make existing files unreadable.
"""
