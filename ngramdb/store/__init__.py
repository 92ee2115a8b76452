"""The SQLite file: its tables, the connections to it, and the SQL that reads and writes it."""
