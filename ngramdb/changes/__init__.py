"""The commands that change a store, apart from `ingest`: remove, merge, import, and check with its repair."""
