"""Tokens become sorted counts, in bounded memory. No SQL."""
