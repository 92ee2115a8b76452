"""The sections of `benchmark.py`, and what they share."""
