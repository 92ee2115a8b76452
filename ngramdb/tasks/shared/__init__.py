"""Helpers that several applications use: the search through alternatives, ragged arrays and word shapes."""
