"""SQL that changes a store. A session holds the lock, a transaction is one change, and `upsert` fills it."""
