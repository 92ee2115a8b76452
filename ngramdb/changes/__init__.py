"""The ledger of what a store has counted, and the changes other than an ingest: remove, merge, import and check."""
