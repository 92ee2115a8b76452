"""Score whole records, and write out those that pass. `text/records.py` says what a record is."""
