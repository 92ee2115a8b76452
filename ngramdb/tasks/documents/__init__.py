"""Score whole records, and write out those that pass. `reading/records.py` says what a record is."""
