"""The commands that change a store, apart from `ingest`: remove, merge, import, prune, and check with its repair."""
