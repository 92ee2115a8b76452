"""SQL that reads a store. The simplest questions are in `ngramdb/query.py`."""
