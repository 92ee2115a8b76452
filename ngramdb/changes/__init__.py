"""Everything that changes a store: ingest, remove, merge and import."""
